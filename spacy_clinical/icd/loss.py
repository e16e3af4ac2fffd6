"""The coder's training objective."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
from spacy.util import registry
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..nn.losses import cross_entropy, log_cosh_tversky
from ..nn.rnn import length_mask
from .codes import category

# A closed output asks for the category of each of its codes with every note.
_category = lru_cache(maxsize=2**17)(category)


@dataclass(frozen=True)
class CodingLoss:
    smoothing: float = 0.0
    bce_weight: float = 1.0
    bce_over_codes: str = "sum"
    tversky_weight: float = 1.0
    beta: float = 0.5
    gamma: float = 1.0

    def targets(self, codes: Sequence[str], gold: set[str]) -> list[float]:
        near = dict.fromkeys(map(_category, gold), self.smoothing)
        return [1.0 if code in gold else near.get(_category(code), 0.0) for code in codes]

    def __call__(self, logits: Sequence[Tensor], codes: Sequence[Sequence[str]], gold: Sequence[set[str]]) -> Tensor:
        """The mean over notes. Each has the logits of the codes that were scored, those codes, and its gold."""
        padded = pad_sequence(list(logits), batch_first=True)
        targets = [torch.tensor(self.targets(*note)) for note in zip(codes, gold, strict=True)]
        counts = torch.tensor([len(each) for each in codes], device=padded.device)
        inputs = padded, pad_sequence(targets, batch_first=True).to(padded.device), length_mask(counts, padded.shape[1])
        bce = cross_entropy(*inputs) / (counts if self.bce_over_codes == "mean" else 1)
        tversky = log_cosh_tversky(*inputs, beta=self.beta, gamma=self.gamma)
        return (self.bce_weight * bce + self.tversky_weight * tversky).mean()


@registry.misc("spacy_clinical.CodingLoss.v1")
def make_coding_loss(
    smoothing: float = 0.0,
    bce_weight: float = 1.0,
    bce_over_codes: str = "sum",
    tversky_weight: float = 1.0,
    beta: float = 0.5,
    gamma: float = 1.0,
) -> CodingLoss:
    """Binary cross-entropy plus the log-cosh Tversky loss.

    smoothing: the target of a wrong code that shares its category with a right one.
    bce_over_codes: "sum" or "mean".
    beta: the weight of false positives in the Tversky index. False negatives get 1 - beta.
    gamma: added to both sides of that index's fraction.
    """
    if bce_over_codes not in ("sum", "mean"):
        raise ValueError(f'bce_over_codes must be "sum" or "mean", not {bce_over_codes!r}.')
    if not (0 <= smoothing < 1 and 0 <= beta <= 1 and gamma > 0):
        raise ValueError(f"smoothing ({smoothing}) and beta ({beta}) must be from 0 to 1, and gamma ({gamma}) above 0.")
    return CodingLoss(smoothing, bce_weight, bce_over_codes, tversky_weight, beta, gamma)
