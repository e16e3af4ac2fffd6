"""The terminology-grounded Thinc model: masked notes in, scores for their proposed codes out."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model
from torch import Tensor

from ..base.shim import build_network, device_of, wrap_torch
from ..base.vocabulary import safe_words
from ..nn.grounded import CodeInputs, CodeOutputs, GroundedHan
from ..nn.han import NoteInputs
from . import features
from .note import MASK, MaskedNote
from .proposals import Mention, propose
from .scored import CodingModel, ScoredNote
from .terminology import Terminology, public_words
from .terms import TermIndex, index_terms

_COMMON_CODES = 150


def warn_of_unknown_codes(codes: Iterable[str], terminology: Terminology) -> None:
    if unknown := sorted(set(codes)):
        warnings.warn(
            f"{len(unknown)} codes are not billable in {terminology.system} {terminology.edition}, so "
            f"the coder will never assign them: {', '.join(unknown[:10])}",
            stacklevel=4,
        )


class GroundedModel(CodingModel):
    def __init__(self, network: Model, terminology: Terminology, always_scored: int) -> None:
        attrs: dict[str, Any] = {"word_ids": {}, "code_ids": {}, "phrasings": {}}
        super().__init__("icd_coder", _forward, layers=[network], attrs=attrs)
        self.terminology = terminology
        self._always_scored = always_scored

    @cached_property
    def index(self) -> TermIndex:
        return TermIndex(index_terms(self.terminology, self.attrs["phrasings"]))

    def build(
        self,
        read_gold: Callable[[], Iterable[Doc]],
        *,
        codes_of: Callable[[Doc], set[str]],
        labels: Sequence[str],
        phrasings: dict[str, list[str]],
    ) -> list[str]:
        """The labels are the commonest codes, which get vectors of their own. Any billable code can be predicted."""
        counts = Counter(code for doc in read_gold() for code in sorted(codes_of(doc)))
        codes = list(dict.fromkeys([*(code for code, _ in counts.most_common()), *labels]))
        terminology = self.terminology
        warn_of_unknown_codes({*codes, *phrasings} - terminology.descriptions.keys(), terminology)
        common = [code for code in codes if code in terminology.descriptions][:_COMMON_CODES]
        words = safe_words(read_gold(), public_words(terminology))
        vars(self).pop("index", None)
        self.attrs["phrasings"] = phrasings
        self.attrs["word_ids"] = {word: index for index, word in enumerate([MASK, *words], start=1)}
        self.attrs["code_ids"] = {code: index for index, code in enumerate(common, start=1)}
        build_network(self, n_words=len(words) + 2, n_codes=len(common) + 1)
        return common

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
    mixed_precision: bool = True,
) -> Model:
    """A hierarchical attention network that scores the codes whose terms occur in a note.

    terminology: the code system, such as `spacy_clinical.ICD10CM.v1`.
    always_scored: this many of the commonest training codes are scored even when no term for them occurs.
    mixed_precision: train in 16 bits on a GPU.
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
    network = wrap_torch(build, _convert_inputs, convert_outputs, mixed_precision=mixed_precision)
    return GroundedModel(network, terminology, always_scored)


def _forward(
    model: GroundedModel, notes: list[MaskedNote], is_train: bool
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
    device = device_of(model)
    notes = [note for note, _ in inputs]
    codes = [CodeInputs(*(tensor.to(device) for tensor in each)) for _, each in inputs]
    return ArgsKwargs(args=(notes, codes), kwargs={}), lambda d_inputs: []


def convert_outputs(
    model: Model, inputs_outputs: tuple[Any, list[CodeOutputs]], is_train: bool
) -> tuple[list[CodeOutputs], Callable[[list[Tensor]], ArgsKwargs]]:
    _, outputs = inputs_outputs
    logits = [output.logits for output in outputs]
    detached = [CodeOutputs(*(tensor.detach() for tensor in output)) for output in outputs]
    return detached, lambda d_logits: ArgsKwargs(args=(logits,), kwargs={"grad_tensors": d_logits})
