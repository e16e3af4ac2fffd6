"""The Thinc model of the tagger's fast profile. It borrows the encoder's piece vectors, and never runs the encoder."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from zlib import crc32

import numpy
import torch
from spacy.util import registry
from thinc.api import ArgsKwargs, Model
from torch import Tensor

from ..base.shim import build_network, device_of, wrap_torch
from ..nn.fast_tagger import FastTaggerNetwork
from .contextual import MAX_TOKEN_PIECES, ContextualEmbedding
from .model import CrfScores, convert_scores, index_words
from .windows import Gap, TokenizedNote, Window, cut_windows

_N_FEATURES = 20
_N_SHAPES = 3
_MAX_CACHED_WORDS = 50_000


def _spelling(word: str) -> list[str]:
    word = word.lower()
    if word.isdigit():
        return [f"#{len(word)} {word[:2]}", f"#{len(word)} {word[-2:]}#"]
    marked = f"<{word}>"
    runs = [marked[start : start + 3] for start in range(len(word))]
    return [f"={word}", marked[:4], marked[:5], marked[-4:], marked[-5:], *runs][:_N_FEATURES]


def _shape(word: str) -> list[str]:
    if word.isdecimal():
        size = sum(int(word) > bound for bound in (0, 12, 31, 105, 1899, 2199))
        return [f"digits {min(len(word), 12)}", f"size {size}", f"zero {word[0] == '0'}"]
    if not word[0].isalpha():
        return ["sign", word[0], f"run {min(len(word), 3)}"]
    cases = re.sub(r"(.)\1+", r"\1", "".join("X" if letter.isupper() else "x" for letter in word))[:3]
    return [cases, f"{cases} {min(len(word), 7)}", f"latin {word.isascii()}"]


class FastTaggerModel(Model[list[Window], CrfScores]):
    # The component sets it. It is no layer of this model, so it is neither trained nor saved here.
    encoder: ContextualEmbedding

    def __init__(self, network: Model, *, buckets: int, window: int, margin: int) -> None:
        super().__init__("fast_tagger", _forward, layers=[network])
        self._buckets = buckets
        self._window = window
        self._margin = margin
        self._rows: dict[str, numpy.ndarray] = {}

    def _piece_vectors(self) -> Tensor:
        return self.encoder.encoder.transformer.get_input_embeddings().weight.detach()

    def build(self, *, n_labels: int, words: list[str]) -> None:
        build_network(self, n_tags=1 + 2 * n_labels, piece_width=self._piece_vectors().shape[1])

    def windows(self, note: TokenizedNote) -> list[Window]:
        return cut_windows(note, [1] * len(note.words), size=self._window, margin=self._margin)

    def _row(self, word: str) -> numpy.ndarray:
        """The word's shapes, features and pieces. Pieces are counted from 1, so that 0 is padding."""
        if (row := self._rows.get(word)) is None:
            if len(self._rows) >= _MAX_CACHED_WORDS:
                self._rows = {}
            features = [1 + crc32(each.encode(errors="replace")) % (self._buckets - 1) for each in _spelling(word)]
            pieces = [1 + piece for piece in self.encoder.pieces(word, Gap.SPACE)]
            shapes = [crc32(each.encode(errors="replace")) % (self._buckets // 16) for each in _shape(word)]
            padding = [0] * (_N_FEATURES - len(features)), [0] * (MAX_TOKEN_PIECES - len(pieces))
            row = self._rows[word] = numpy.array([*shapes, *features, *padding[0], *pieces, *padding[1]], "int32")
        return row

    def describe(self, words: list[str]) -> dict[str, Tensor]:
        """The network's inputs that have a row for each distinct word."""
        table = self._piece_vectors()
        rows = torch.from_numpy(numpy.stack([self._row(word) for word in words])).long().to(table.device)
        shapes, features, pieces = rows.split([_N_SHAPES, _N_FEATURES, MAX_TOKEN_PIECES], dim=1)
        shares = (pieces > 0) / (pieces > 0).sum(dim=1, keepdim=True)
        pieces = (pieces - 1).clamp(min=0)
        means = torch.nn.functional.embedding_bag(pieces, table, mode="sum", per_sample_weights=shares)
        return {"pieces": torch.stack([table[pieces[:, 0]], means], dim=1), "features": features, "shapes": shapes}


@registry.architectures("spacy_clinical.FastTagger.v1")
def build_fast_tagger_model(
    buckets: int = 32768,
    width: int = 128,
    hidden_width: int = 128,
    depth: int = 2,
    dropout: float = 0.15,
    word_dropout: float = 0.04,
    window: int = 192,
    margin: int = 16,
    mixed_precision: bool = True,
    bfloat16: bool = True,
) -> Model:
    """Piece vectors and hashed spellings under stacked BiLSTMs and a CRF, stored in 8 bits. For `fast_model`.

    buckets: the vectors to which words and their runs of letters are hashed.
    word_dropout: the share of words of which training sees only the form.
    window, margin: as in `BiRnnCrfTagger`, but in tokens. So are `mixed_precision` and `bfloat16`.
    """
    if margin < 0 or window <= 2 * margin:
        raise ValueError(f"window ({window}) must exceed twice the margin ({margin}).")
    build = partial(
        FastTaggerNetwork,
        buckets=buckets,
        width=width,
        hidden_width=hidden_width,
        depth=depth,
        dropout=dropout,
        word_dropout=word_dropout,
    )
    network = wrap_torch(
        build, _convert_inputs, convert_scores, mixed_precision=mixed_precision, bfloat16=bfloat16, int8=True
    )
    return FastTaggerModel(network, buckets=buckets, window=window, margin=margin)


def _forward(model: FastTaggerModel, windows: list[Window], is_train: bool) -> tuple[CrfScores, Callable[..., Any]]:
    return model.layers[0]((model, windows), is_train)


def _convert_inputs(
    model: Model, inputs: tuple[FastTaggerModel, list[Window]], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], list[Window]]]:
    tagger, windows = inputs
    words, tensors = index_words(windows, [window.words for window in windows])
    device = device_of(model)
    tensors = {name: tensor.to(device) for name, tensor in (tensors | tagger.describe(words)).items()}
    return ArgsKwargs(args=(), kwargs=tensors), lambda _: []
