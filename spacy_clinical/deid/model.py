"""The tagger's Thinc model: windows of tokens in, a CRF's scores out."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy
import torch
from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import ArgsKwargs, Model, torch2xp, xp2torch
from thinc.types import Floats2d
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..base.shim import build_network, device_of, wrap_torch
from ..nn.tagger import TaggerNetwork
from ..text.tokenizer import plain
from .contextual import MAX_TOKEN_PIECES, ContextualEmbedding
from .windows import TokenizedNote, Window, cut_windows
from .words import bucket, look_up, spell


class CrfScores(NamedTuple):
    """Also the form of its own gradient."""

    emissions: Tensor  # (windows, tokens, tags)
    transitions: Tensor  # (tags, tags)


class TaggerModel(Model[list[Window], CrfScores]):
    # The component sets it. It holds the pretrained vectors.
    vocab: Vocab

    def __init__(
        self, network: Model, contextual: Model | None, *, window: int, margin: int, buckets: int, pretrained: bool
    ) -> None:
        layers = [network] if contextual is None else [network, contextual]
        super().__init__("deid_tagger", _forward, layers=layers, attrs={"word_ids": {}})
        self._window = window
        self._margin = margin
        self._buckets = buckets
        self._pretrained = pretrained

    @property
    def contextual(self) -> ContextualEmbedding | None:
        return next((layer for layer in self.layers if isinstance(layer, ContextualEmbedding)), None)

    def build(self, *, n_labels: int, words: list[str]) -> None:
        """Make fresh weights. Word id 0 stands for every unknown word."""
        self.attrs["word_ids"] = {} if self._buckets else {word: index for index, word in enumerate(words, start=1)}
        build_network(
            self,
            n_tags=1 + 2 * n_labels,
            n_words=1 + (self._buckets or len(words)),
            contextual_width=self.contextual.initialize().get_dim("nO") if self.contextual else 0,
            **({"vector_width": self.vocab.vectors_length} if self._pretrained else {}),
        )

    def windows(self, note: TokenizedNote, stretch: range | None = None) -> list[Window]:
        stretch = stretch or range(len(note.words))
        costs = self.contextual.count_pieces(note, stretch) if self.contextual else [1] * len(stretch)
        return cut_windows(note, costs, size=self._window, margin=self._margin, offset=stretch.start)

    def describe(self, written_words: list[str]) -> dict[str, Tensor]:
        """The network's inputs that have a row for each distinct word."""
        words, known = [plain(word) for word in written_words], self.attrs["word_ids"]
        ids = [bucket(word, self._buckets) if self._buckets else known.get(word.lower(), 0) for word in words]
        tensors = {"spellings": torch.from_numpy(spell(words)), "word_ids": torch.tensor(ids)}
        if width := self.layers[0].shims[0].cfg.get("vector_width"):
            if width != self.vocab.vectors_length:
                raise ValueError(f"The tagger was trained with word vectors of width {width}, which the vocab lacks.")
            tensors["vectors"] = look_up(written_words, self.vocab.vectors)
        return tensors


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
    word_buckets: int = 0,
    word_dropout: float | None = None,
    pretrained_vectors: bool = False,
    mixed_precision: bool = True,
    bfloat16: bool = False,
) -> Model:
    """Character, word and contextual embeddings under a BiRNN and a CRF.

    contextual: a `ContextualEmbedding` or `FrozenEmbedding`, or null. A width of 0 drops the other embeddings.
    cell: "lstm", "gru" or "mogrifier".
    window: the most word pieces read at once (tokens, with no contextual embedding).
    margin: pieces at each end of a window that serve only as context.
    word_buckets: hash every word to one of this many vectors. With 0, only common words outside identifiers have one.
    word_dropout: the share of words that pass as unknown in training. The default is `dropout`.
    pretrained_vectors: add a projection of the vocab's vectors, if it has any, to the word embedding.
    mixed_precision: train in 16 bits on a GPU.
    bfloat16: train in 16 bits on a CPU that has the instructions.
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
        word_dropout=dropout if word_dropout is None else word_dropout,
    )
    network = wrap_torch(build, _convert_inputs, convert_scores, mixed_precision=mixed_precision, bfloat16=bfloat16)
    pretrained = pretrained_vectors and word_width > 0
    return TaggerModel(network, contextual, window=window, margin=margin, buckets=word_buckets, pretrained=pretrained)


def _forward(model: TaggerModel, windows: list[Window], is_train: bool) -> tuple[CrfScores, Callable[..., Any]]:
    if model.contextual is None:
        return model.layers[0]((model, windows, []), is_train)
    vectors, backprop_vectors = model.contextual(windows, is_train)
    scores, backprop_scores = model.layers[0]((model, windows, vectors), is_train)
    return scores, lambda d_scores: backprop_vectors(backprop_scores(d_scores))


def index_words(windows: list[Window], words: list[list[str]]) -> tuple[list[str], dict[str, Tensor]]:
    """The distinct ones of the windows' words, and the inputs that have a row for each window."""
    rows: dict[str, int] = {}
    types, gaps = numpy.zeros((2, len(windows), max(map(len, windows))), dtype="int64")
    for number, window in enumerate(windows):
        types[number, : len(window)] = [rows.setdefault(word, len(rows)) for word in words[number]]
        gaps[number, : len(window)] = window.gaps
    lengths = torch.tensor([len(window) for window in windows])
    return list(rows), {"types": torch.from_numpy(types), "gaps": torch.from_numpy(gaps), "lengths": lengths}


def _convert_inputs(
    model: Model, inputs: tuple[TaggerModel, list[Window], list[Floats2d]], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], list[Floats2d]]]:
    tagger, windows, vectors = inputs
    words, tensors = index_words(windows, [window.written_words for window in windows])
    contextual = [xp2torch(each) for each in vectors] or [torch.empty(len(window), 0) for window in windows]
    tensors |= {**tagger.describe(words), "contextual": pad_sequence(contextual, batch_first=True)}
    device = device_of(model)
    tensors = {name: tensor.to(device) for name, tensor in tensors.items()}
    tunes_encoder = is_train and tagger.contextual is not None and tagger.contextual.is_trained
    tensors["contextual"].requires_grad_(tunes_encoder)

    def backprop(d_inputs: ArgsKwargs) -> list[Any]:
        if not tunes_encoder:
            return []
        d_padded = d_inputs.kwargs["contextual"]
        return [torch2xp(d_padded[row, : len(window)].contiguous()) for row, window in enumerate(windows)]

    return ArgsKwargs(args=(), kwargs=tensors), backprop


def convert_scores(
    model: Model, inputs_outputs: tuple[Any, tuple[Tensor, Tensor]], is_train: bool
) -> tuple[CrfScores, Callable[[CrfScores], ArgsKwargs]]:
    _, outputs = inputs_outputs
    scores = CrfScores(*(tensor.detach() for tensor in outputs))
    return scores, lambda d_scores: ArgsKwargs(args=(outputs,), kwargs={"grad_tensors": list(d_scores)})
