"""Starting weights from co-occurrence: of codes for the output layer, and of words for the embedding."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy
import torch
from spacy.util import registry
from torch import Tensor

from ..base.device import current_device

# Each note's ids, the number of ids, and a width -> (ids, width).
Initialiser = Callable[[Sequence[numpy.ndarray], int, int], Tensor]


def _seed() -> int:
    """Follows the config's seed."""
    return int(torch.randint(2**31, ()))


def log_cooccurrence(notes: Sequence[numpy.ndarray], n_items: int) -> numpy.ndarray:
    """log2(1 + the notes that have both). The diagonal counts an item's own notes."""
    counts = numpy.zeros((n_items, n_items), dtype="float32")
    for items in notes:
        counts[numpy.ix_(items, items)] += 1
    return numpy.log2(1 + counts)


def _factorise(notes: Sequence[numpy.ndarray], n_items: int, width: int, *, iterations: int) -> Tensor:
    from scipy.sparse import csr_array
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factors = NMF(width, init="random", solver="mu", max_iter=iterations, random_state=_seed())
        return torch.from_numpy(factors.fit(csr_array(log_cooccurrence(notes, n_items))).components_.T.copy())


@registry.misc("spacy_clinical.NMF.v1")
def make_nmf(iterations: int = 200) -> Initialiser:
    """The second factor of a non-negative factorisation of the codes' co-occurrence."""
    return partial(_factorise, iterations=iterations)


def _glove(
    notes: Sequence[numpy.ndarray], n_items: int, width: int, *, epochs: int, window: int | None, non_negative: bool
) -> Tensor:
    # It needs SciPy, which loading a trained model does not.
    from ..nn.glove import train_glove

    vectors = train_glove(notes, n_items, width, window=window, epochs=epochs, seed=_seed(), device=current_device())
    return vectors - vectors.min() if non_negative else vectors


@registry.misc("spacy_clinical.GloVe.v1")
def make_glove(epochs: int, window: int | None, non_negative: bool = False) -> Initialiser:
    """GloVe vectors trained on the training notes' words or codes.

    window: the neighbours on each side that count, or null for the whole note, as suits codes.
    non_negative: shift the vectors so that their lowest value is 0.
    """
    return partial(_glove, epochs=epochs, window=window, non_negative=non_negative)
