"""The coder's Thinc model: masked notes in, scores for their proposed codes out."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

from spacy.util import registry
from thinc.api import ArgsKwargs, Model, get_torch_default_device
from torch import Tensor

from ..base.shim import build_network, wrap_torch
from ..nn.grounded import CodeInputs, CodeOutputs, GroundedHan
from ..nn.han import NoteInputs
from . import features
from .note import MASK, MaskedNote
from .proposals import Mention, propose
from .terminology import Terminology
from .terms import TermIndex


class ScoredNote(NamedTuple):
    note: MaskedNote
    codes: list[str]
    mentions: dict[str, list[Mention]]
    outputs: CodeOutputs


class CoderModel(Model[list[MaskedNote], list[ScoredNote | None]]):
    """Gives None for a note with nothing to score. Its gradient is a list: that of each other note's logits."""

    def __init__(self, network: Model, terminology: Terminology, always_scored: int) -> None:
        attrs: dict[str, Any] = {"word_ids": {}, "code_ids": {}, "phrasings": {}}
        super().__init__("icd_coder", _forward, layers=[network], attrs=attrs)
        self.terminology = terminology
        self._always_scored = always_scored

    @cached_property
    def index(self) -> TermIndex:
        return TermIndex(self.terminology, self.attrs["phrasings"])

    def build(self, *, words: list[str], common_codes: list[str], phrasings: dict[str, list[str]]) -> None:
        """Make fresh weights. `common_codes`, commonest first, get vectors of their own."""
        vars(self).pop("index", None)
        self.attrs["phrasings"] = phrasings
        self.attrs["word_ids"] = {word: index for index, word in enumerate([MASK, *words], start=1)}
        self.attrs["code_ids"] = {code: index for index, code in enumerate(common_codes, start=1)}
        build_network(self, n_words=len(words) + 2, n_codes=len(common_codes) + 1)

    def from_dict(self, msg: dict[str, Any]) -> Model:
        vars(self).pop("index", None)
        return super().from_dict(msg)

    def prepare(self, note: MaskedNote) -> tuple[list[str], dict[str, list[Mention]], CodeInputs] | None:
        if not any(word.isalpha() for word in note.words):
            return None
        word_ids, code_ids = self.attrs["word_ids"], self.attrs["code_ids"]
        proposals = propose(note, self.index, word_ids)
        descriptions = self.terminology.descriptions
        codes = [*proposals.mentions, *list(code_ids)[: self._always_scored]]
        titles = {code: descriptions[code] for code in codes if code in descriptions}
        if not titles:
            return None
        inputs = features.code_inputs(
            note, proposals, titles, word_ids=word_ids, code_ids=code_ids, phrased_codes=self.index.phrased_codes
        )
        return list(titles), proposals.mentions, inputs


@registry.architectures("spacy_clinical.GroundedHAN.v1")
def build_coder_model(
    terminology: Any,
    cell: str = "gru",
    word_width: int = 48,
    hidden_width: int = 32,
    dropout: float = 0.3,
    always_scored: int = 50,
) -> Model:
    """A hierarchical attention network that scores the codes whose terms occur in a note.

    terminology: the code system, such as `spacy_clinical.ICD10CM.v1`.
    always_scored: this many of the commonest training codes are scored even when no term for them occurs.
    """
    build = partial(
        GroundedHan,
        cell=cell,
        word_width=word_width,
        hidden_width=hidden_width,
        dropout=dropout,
        n_word_features=features.N_WORD_FEATURES,
        n_sentence_features=features.N_SENTENCE_FEATURES,
        n_mention_features=features.N_MENTION_FEATURES,
        n_code_features=features.N_CODE_FEATURES,
    )
    return CoderModel(wrap_torch(build, _convert_inputs, _convert_outputs), terminology, always_scored)


def _forward(
    model: CoderModel, notes: list[MaskedNote], is_train: bool
) -> tuple[list[ScoredNote | None], Callable[[list[Tensor]], Any]]:
    prepared = {number: each for number, note in enumerate(notes) if (each := model.prepare(note))}
    scored: list[ScoredNote | None] = [None] * len(notes)
    if not prepared:
        return scored, lambda d_logits: []
    inputs = [
        (features.note_inputs(notes[number], model.attrs["word_ids"]), each[2]) for number, each in prepared.items()
    ]
    outputs, backprop = model.layers[0](inputs, is_train)
    for (number, (codes, mentions, _)), output in zip(prepared.items(), outputs, strict=True):
        scored[number] = ScoredNote(notes[number], codes, mentions, output)
    return scored, backprop


def _convert_inputs(
    model: Model, inputs: list[tuple[NoteInputs, CodeInputs]], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], list[Any]]]:
    device = get_torch_default_device()
    notes = [NoteInputs(*(tensor.to(device) for tensor in note)) for note, _ in inputs]
    codes = [CodeInputs(*(tensor.to(device) for tensor in each)) for _, each in inputs]
    return ArgsKwargs(args=(notes, codes), kwargs={}), lambda d_inputs: []


def _convert_outputs(
    model: Model, inputs_outputs: tuple[Any, list[CodeOutputs]], is_train: bool
) -> tuple[list[CodeOutputs], Callable[[list[Tensor]], ArgsKwargs]]:
    _, outputs = inputs_outputs
    logits = [output.logits for output in outputs]
    detached = [CodeOutputs(*(tensor.detach() for tensor in output)) for output in outputs]
    return detached, lambda d_logits: ArgsKwargs(args=(logits,), kwargs={"grad_tensors": d_logits})
