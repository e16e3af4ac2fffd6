"""The tagger's Thinc model: windows of tokens in, a CRF's scores out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy
import torch
from spacy.util import registry
from thinc.api import ArgsKwargs, Model, get_torch_default_device, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..base.shim import build_network, wrap_torch
from ..nn.tagger import TaggerNetwork
from .contextual import MAX_TOKEN_PIECES, ContextualEmbedding
from .windows import TokenizedNote, Window, cut_windows

_MAX_SPELLING = 16


class CrfScores(NamedTuple):
    """Also the form of its own gradient."""

    emissions: Tensor  # (windows, tokens, tags)
    transitions: Tensor  # (tags, tags)


class TaggerModel(Model[list[Window], CrfScores]):
    def __init__(self, network: Model, contextual: Model | None, *, window: int, margin: int) -> None:
        layers = [network] if contextual is None else [network, contextual]
        super().__init__("deid_tagger", _forward, layers=layers, attrs={"word_ids": {}})
        self._window = window
        self._margin = margin

    @property
    def contextual(self) -> ContextualEmbedding | None:
        return next((layer for layer in self.layers if isinstance(layer, ContextualEmbedding)), None)

    def build(self, *, n_labels: int, words: list[str]) -> None:
        """Make fresh weights. Word id 0 stands for every unknown word."""
        self.attrs["word_ids"] = {word: index for index, word in enumerate(words, start=1)}
        width = self.contextual.initialize().get_dim("nO") if self.contextual else 0
        build_network(self, n_tags=1 + 2 * n_labels, n_words=len(words) + 1, contextual_width=width)

    def windows(self, note: TokenizedNote) -> list[Window]:
        costs = self.contextual.count_pieces(note) if self.contextual else [1] * len(note.words)
        return cut_windows(note, costs, size=self._window, margin=self._margin)


@registry.architectures("spacy_clinical.BiRnnCrfTagger.v1")
def build_tagger_model(
    contextual: Model | None,
    cell: str = "lstm",
    character_width: int = 32,
    word_width: int = 48,
    hidden_width: int = 128,
    dropout: float = 0.2,
    window: int = 192,
    margin: int = 16,
) -> Model:
    """Character, word and contextual embeddings under a BiRNN and a CRF.

    contextual: a `spacy_clinical.ContextualEmbedding`, or null for none. A width of 0 drops the other embeddings.
    cell: "lstm" or "gru".
    window: the most word pieces read at once (tokens, with no contextual embedding).
    margin: pieces at each end of a window that serve only as context.
    """
    if margin < 0 or window - 2 * margin <= MAX_TOKEN_PIECES:
        raise ValueError(f"window ({window}) must exceed twice the margin ({margin}) by more than {MAX_TOKEN_PIECES}.")
    build = partial(
        TaggerNetwork,
        cell=cell,
        character_width=character_width,
        word_width=word_width,
        hidden_width=hidden_width,
        dropout=dropout,
    )
    return TaggerModel(wrap_torch(build, _convert_inputs, _convert_outputs), contextual, window=window, margin=margin)


def _forward(model: TaggerModel, windows: list[Window], is_train: bool) -> tuple[CrfScores, Callable[..., Any]]:
    if model.contextual is None:
        vectors = [model.ops.alloc2f(len(window), 0) for window in windows]
        return model.layers[0]((windows, vectors, model.attrs["word_ids"]), is_train)
    vectors, backprop_vectors = model.contextual(windows, is_train)
    scores, backprop_scores = model.layers[0]((windows, vectors, model.attrs["word_ids"]), is_train)
    return scores, lambda d_scores: backprop_vectors(backprop_scores(d_scores))


def _spell(words: list[str]) -> numpy.ndarray:
    """Character ids of both ends of each word. Letters outside Latin-1 share ids, which keeps the table fixed."""
    half = _MAX_SPELLING // 2
    spellings = numpy.zeros((len(words), _MAX_SPELLING), dtype="int64")
    for row, word in enumerate(words):
        ends = word if len(word) <= _MAX_SPELLING else word[:half] + word[-half:]
        spellings[row, : len(ends)] = [ord(c) if "\0" < c <= "\xff" else 1 + c.isalpha() + c.isupper() for c in ends]
    return spellings


def _convert_inputs(
    model: Model, inputs: tuple[list[Window], list[Floats2d], dict[str, int]], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], list[Floats2d]]]:
    windows, vectors, word_ids = inputs
    rows: dict[str, int] = {}
    types = [torch.tensor([rows.setdefault(word, len(rows)) for word in window.words]) for window in windows]
    tensors = {
        "spellings": torch.from_numpy(_spell(list(rows))),
        "word_ids": torch.tensor([word_ids.get(word.lower(), 0) for word in rows]),
        "types": pad_sequence(types, batch_first=True),
        "gaps": pad_sequence([torch.tensor(window.gaps) for window in windows], batch_first=True),
        "contextual": pad_sequence([xp2torch(vector) for vector in vectors], batch_first=True),
        "lengths": torch.tensor([len(window) for window in windows]),
    }
    tensors = {name: tensor.to(get_torch_default_device()) for name, tensor in tensors.items()}
    tensors["contextual"].requires_grad_(is_train)

    def backprop(d_inputs: ArgsKwargs) -> list[Any]:
        d_padded = d_inputs.kwargs["contextual"]
        return [torch2xp(d_padded[row, : len(window)].contiguous()) for row, window in enumerate(windows)]

    return ArgsKwargs(args=(), kwargs=tensors), backprop


def _convert_outputs(
    model: Model, inputs_outputs: tuple[Any, tuple[Tensor, Tensor]], is_train: bool
) -> tuple[CrfScores, Callable[[CrfScores], ArgsKwargs]]:
    _, outputs = inputs_outputs
    scores = CrfScores(*(tensor.detach() for tensor in outputs))
    return scores, lambda d_scores: ArgsKwargs(args=(outputs,), kwargs={"grad_tensors": list(d_scores)})
