"""The shipped coder's Thinc model: it proposes concepts by matching and by retrieval, and scores them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model
from torch import Tensor

from ..base.shim import build_network, device_of, wrap_torch
from ..base.vocabulary import safe_words
from ..nn.grounded import CodeInputs, CodeOutputs, PretrainedGroundedHan, PretrainedInputs
from ..nn.han import NoteInputs
from ..nn.phrases import unit
from . import features, likeness
from .catalogue import Catalogue
from .editions import Edition, choose_edition, installed_editions
from .encoders import Encoders, read_encoders
from .grounded import convert_outputs, warn_of_unknown_codes
from .note import MASK, MaskedNote
from .proposals import Limits, Mention, Proposals, gather, match_terms, respell
from .retrieval import embed_note, merge, retrieve
from .rules.combinations import parts_of
from .scored import CodingModel, ScoredNote
from .specifics import specify
from .stems import stem_words
from .terminology import Terminology, public_words, tabular_of, with_edition
from .visit import MODES

_LIMITS = Limits(whole_terms=24, partial_terms=8, codes=3, least_share=0.3)
_MOST_LABELS = 4000
_LEAST_NOTES_A_LABEL = 3
# Training reads some notes many times unchanged. This many tokens of them stay prepared, at about 4 kB each.
_TOKENS_KEPT = 500_000


class Prepared(NamedTuple):
    catalogue: Catalogue
    concepts: list[str]
    proposals: Proposals
    note: NoteInputs
    codes: CodeInputs
    pretrained: PretrainedInputs


class PretrainedModel(CodingModel):
    modes = MODES
    reads_visit = True

    def __init__(
        self, network: Model, terminology: Terminology, encoders: Path | None, always_scored: int, own_labels: bool
    ) -> None:
        attrs: dict[str, Any] = {"word_ids": {}, "code_ids": {}, "phrasings": {}, "encoders": b"", "labels": {}}
        super().__init__("icd_coder", _forward, layers=[network], attrs=attrs)
        self.terminology = terminology
        self._encoders_path = encoders
        self._always_scored = always_scored
        self._own_labels = own_labels
        self._forget()

    def _forget(self) -> None:
        """Drop all that was derived from the stored values."""
        vars(self).pop("encoders", None)
        self._catalogues: dict[str, Catalogue] = {}
        self._kept: dict[tuple[Any, ...], Prepared | None] = {}
        self._tokens_kept = 0

    @cached_property
    def encoders(self) -> Encoders:
        return Encoders.from_bytes(self.attrs["encoders"])

    @cached_property
    def editions(self) -> list[Edition]:
        return installed_editions() if tabular_of(self.terminology) else []

    def catalogue(self, edition: Edition | None = None) -> Catalogue:
        """edition: by default, the one that the model trains on."""
        terminology = with_edition(self.terminology, edition) if edition else self.terminology
        if terminology.edition not in self._catalogues:
            self._catalogues[terminology.edition] = Catalogue(terminology, self.attrs["phrasings"], self.encoders)
        return self._catalogues[terminology.edition]

    def build(
        self,
        read_gold: Callable[[], Iterable[Doc]],
        *,
        codes_of: Callable[[Doc], set[str]],
        labels: Sequence[str],
        phrasings: dict[str, list[str]],
    ) -> list[str]:
        """The labels are the commoner concepts, which get vectors of their own. Any billable code can be predicted."""
        self._forget()
        self.attrs["phrasings"] = phrasings
        self.attrs["encoders"] = read_encoders(self._encoders_path)
        concepts = self.catalogue().concepts
        gold = Counter(code for doc in read_gold() for code in sorted(codes_of(doc)))
        warn_of_unknown_codes(
            [code for code in (*gold, *labels, *phrasings) if not concepts.concept_of(code)], concepts
        )
        counts: Counter[str] = Counter()
        usage: dict[str, Counter[str]] = defaultdict(Counter)
        for code, count in (gold + Counter(dict.fromkeys(labels, _LEAST_NOTES_A_LABEL))).items():
            if concept := concepts.concept_of(code):
                counts[concept] += count
                usage[code if code in self.terminology.descriptions else concept][code] += count
        ranked = enumerate(counts.most_common(_MOST_LABELS))
        common = [code for rank, (code, count) in ranked if count >= _LEAST_NOTES_A_LABEL or rank < self._always_scored]
        usual = {code: used.most_common(1)[0][0] for code, used in usage.items() if self._own_labels}
        words = safe_words(read_gold(), public_words(self.terminology))
        self.attrs["labels"] = {code: label for code, label in usual.items() if label != code}
        self.attrs["word_ids"] = {word: index for index, word in enumerate([MASK, *words], start=1)}
        self.attrs["code_ids"] = {code: index for index, code in enumerate(common, start=1)}
        build_network(self, n_words=len(words) + 2, n_codes=len(common) + 1, pretrained_width=self.encoders.width)
        return common

    def from_dict(self, msg: dict[str, Any]) -> Model:
        self._forget()
        return super().from_dict(msg)

    def positives(self, scored: ScoredNote, gold: set[str]) -> set[str]:
        """Rules add sides and encounters and join combinations, so any code of a right concept or part is right."""
        assert scored.concepts
        concept_of, billable = scored.concepts.concept_of, scored.concepts.terminology.descriptions
        rows = {concept_of(code): code for code in reversed(scored.codes)}
        right = set(gold)
        for code in gold:
            parts = parts_of(code) if scored.note.visit.mode == "billing" else ()
            right |= {rows[concept] for each in (code, *parts) if (concept := concept_of(each)) in rows}
            if code not in billable and concept_of(code) not in rows:
                right |= set([each for each in scored.codes if each.startswith(code) and each in scored.mentions][:1])
        return right

    def prepare_for_training(self, note: MaskedNote) -> Prepared | None:
        key = note.text, note.visit, tuple(note.words)
        if key in self._kept:
            return self._kept[key]
        prepared = self.prepare(note, self.catalogue())
        if note.recurs and self._tokens_kept < _TOKENS_KEPT:
            self._kept[key] = prepared
            self._tokens_kept += len(note.words)
        return prepared

    def prepare_for_its_date(self, note: MaskedNote) -> Prepared | None:
        return self.prepare(
            note, self.catalogue(choose_edition(self.editions, note.visit.day)[0] if self.editions else None)
        )

    @torch.no_grad()
    def prepare(self, note: MaskedNote, catalogue: Catalogue) -> Prepared | None:
        if not any(word.isalpha() for word in note.words):
            return None
        word_ids, code_ids, index = self.attrs["word_ids"], self.attrs["code_ids"], catalogue.index
        words = respell(note, index, word_ids)
        stems = stem_words(words)
        vectors = embed_note(words, stems, catalogue)
        matched, hits = match_terms(note, stems, index, _LIMITS), retrieve(note, stems, vectors, catalogue)
        merge(matched, hits, vectors)
        proposals = gather(note, stems, matched)
        common = (code for code in list(code_ids)[: self._always_scored] if code in catalogue.rows)
        titles = {code: catalogue.concepts.title(code) for code in (*proposals.mentions, *common)}
        if not titles:
            return None
        codes = list(titles)
        inputs = features.code_inputs(
            note, proposals, titles, word_ids=word_ids, code_ids=code_ids, phrased_codes=index.phrased_codes
        )
        of_codes, of_mentions = likeness.likeness_features(note, proposals, codes, hits, vectors, catalogue)
        inputs = inputs._replace(
            features=torch.cat([inputs.features, of_codes], dim=1),
            mention_features=torch.cat([inputs.mention_features, of_mentions], dim=1),
        )
        pretrained = PretrainedInputs(
            unit(vectors.words)[vectors.rows], catalogue.vectors[[catalogue.rows[code] for code in codes]]
        )
        return Prepared(catalogue, codes, proposals, features.note_inputs(note, word_ids, words), inputs, pretrained)


@registry.architectures("spacy_clinical.GroundedHAN.v2")
def build_pretrained_model(
    terminology: Any,
    encoders: Path | None = None,
    cell: str = "gru",
    word_width: int = 48,
    hidden_width: int = 48,
    projected_width: int = 32,
    dropout: float = 0.25,
    always_scored: int = 30,
    own_labels: bool = False,
    reads_context: bool = True,
    mixed_precision: bool = True,
) -> Model:
    """A hierarchical attention network that scores the codes which matching and retrieval propose.

    terminology: the code system, such as `spacy_clinical.ICD10CM.v1`.
    encoders: the file that pretraining wrote, or null for the shipped encoders. A new model keeps a copy.
    always_scored: this many of the commonest training codes are scored even when nothing proposes them.
    own_labels: write a code as the training notes mostly do, even where that is a heading and not billable.
    reads_context: false leaves out the hierarchical encoder, to measure what it adds.
    mixed_precision: train in 16 bits on a GPU.
    """
    build = partial(
        PretrainedGroundedHan,
        cell=cell,
        word_width=word_width,
        hidden_width=hidden_width,
        projected_width=projected_width,
        dropout=dropout,
        reads_context=reads_context,
        n_word_features=features.N_WORD_FEATURES,
        n_sentence_features=features.N_SENTENCE_FEATURES,
        n_mention_features=features.N_MENTION_FEATURES + likeness.N_MENTION_FEATURES,
        n_code_features=features.N_CODE_FEATURES + likeness.N_CODE_FEATURES,
    )
    network = wrap_torch(build, _convert_inputs, convert_outputs, mixed_precision=mixed_precision)
    return PretrainedModel(network, terminology, encoders, always_scored, own_labels)


def _as_scored(
    model: PretrainedModel, note: MaskedNote, prepared: Prepared, outputs: CodeOutputs, is_train: bool
) -> ScoredNote:
    concepts, mentions = prepared.catalogue.concepts, prepared.proposals.mentions
    if is_train:
        return ScoredNote(note, prepared.concepts, mentions, outputs, concepts)
    scored = specify(ScoredNote(note, prepared.concepts, mentions, outputs, concepts), prepared.proposals.stems)
    if labels := model.attrs["labels"]:
        relabelled: dict[str, list[Mention]] = {labels.get(code, code): each for code, each in scored.mentions.items()}
        return scored._replace(codes=[labels.get(code, code) for code in scored.codes], mentions=relabelled)
    return scored


def _forward(
    model: PretrainedModel, notes: list[MaskedNote], is_train: bool
) -> tuple[list[ScoredNote | None], Callable[[list[Tensor]], Any]]:
    prepare = model.prepare_for_training if is_train else model.prepare_for_its_date
    prepared = {number: each for number, note in enumerate(notes) if (each := prepare(note))}
    scored: list[ScoredNote | None] = [None] * len(notes)
    if not prepared:
        return scored, lambda d_logits: []
    outputs, backprop = model.layers[0](list(prepared.values()), is_train)
    for (number, each), output in zip(prepared.items(), outputs, strict=True):
        scored[number] = _as_scored(model, notes[number], each, output, is_train)
    return scored, backprop


def _convert_inputs(
    model: Model, inputs: list[Prepared], is_train: bool
) -> tuple[ArgsKwargs, Callable[[ArgsKwargs], list[Any]]]:
    device = device_of(model)
    codes = [CodeInputs(*(tensor.to(device) for tensor in each.codes)) for each in inputs]
    pretrained = [PretrainedInputs(*(tensor.to(device) for tensor in each.pretrained)) for each in inputs]
    return ArgsKwargs(args=([each.note for each in inputs], codes, pretrained), kwargs={}), lambda d_inputs: []
