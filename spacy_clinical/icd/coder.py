"""The `icd_coder` component."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Config, Model

from ..base.pipe import ClinicalPipe, Corpus, Scorer, gold_docs
from ..text.extensions import context_of
from .assignment import describe, distinct, find, likeliest, reconcile
from .loss import CodingLoss
from .note import MaskedNote, mask_identifiers
from .scored import CodingModel, ScoredNote
from .scorer import gold_codes, normalise_code, score_codes
from .shorthand import Shorthand
from .terminology import Icd10Cm, tabular_of
from .visit import read_visit

# Keys of a training Doc's `user_data`: the mode that its codes are of, and whether its text was made for one use.
MODE = "spacy_clinical.mode"
SYNTHESISED = "spacy_clinical.synthesised"

_DEFAULT_CONFIG = """
[icd_coder]
threshold = 0.35
mode = "billing"
top_k = null
rules = true

[icd_coder.scorer]
@scorers = "spacy_clinical.icd_scorer.v1"

[icd_coder.loss]
@misc = "spacy_clinical.CodingLoss.v1"

[icd_coder.model]
@architectures = "spacy_clinical.GroundedHAN.v1"

[icd_coder.model.terminology]
@misc = "spacy_clinical.ICD10CM.v1"
"""


class IcdCoder(ClinicalPipe):
    """Writes `doc.cats` and `doc._.icd_codes`. It reads a note with its identifiers masked."""

    model: CodingModel

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "icd_coder",
        *,
        threshold: float,
        scorer: Scorer | None = score_codes,
        loss: CodingLoss | None = None,
        mode: str = "billing",
        top_k: int | None = None,
        rules: bool = True,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {threshold}.")
        if top_k is not None and top_k < 1:
            raise ValueError(f"top_k must be at least 1, not {top_k}.")
        super().__init__(vocab, model, name, scorer=scorer)
        if mode not in self.model.modes:
            raise ValueError(f"This coder has no mode {mode!r}. Choose from: {', '.join(self.model.modes)}.")
        self.mode = mode
        self._top_k = top_k
        self._rules = rules
        self._shorthand = Shorthand({})
        self._threshold = threshold
        self._loss = loss or CodingLoss()
        # Only where every code is ICD-10-CM does "B020" have to mean "B02.0".
        self.adds_dots = self.model.terminology.system == Icd10Cm.system

    @property
    def shorthand(self) -> Shorthand:
        """What `adapt` learned of a site's own words."""
        if self._shorthand.meanings != (meanings := self.cfg.get("shorthand", {})):
            self._shorthand = Shorthand(meanings)
        return self._shorthand

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        phrasings: dict[str, list[str]] | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        """Make fresh weights. The model chooses the labels.

        phrasings: how clinicians write each code. A grounded model uses and saves them.
        corpus: the notes to read instead of `get_examples`, when that is a stream or holds copies of notes.
        """
        normalise = partial(normalise_code, add_dot=self.adds_dots)
        self.cfg.pop("calibration", None)
        self.cfg.pop("shorthand", None)
        self.cfg["labels"] = self.model.build(
            partial(gold_docs, get_examples, nlp, corpus),
            codes_of=partial(gold_codes, add_dots=self.adds_dots),
            labels=[normalise(label) for label in self.labels],
            phrasings={normalise(code): phrases for code, phrases in (phrasings or {}).items()},
        )

    def read(self, *versions: Doc) -> MaskedNote:
        """What the model reads of a note. versions: a Doc, or an example's reference and then its prediction."""
        note, doc = mask_identifiers(*versions, shorthand=self.shorthand), versions[0]
        if self.model.reads_visit:
            note.visit = read_visit(context_of(doc), note.text, doc.user_data.get(MODE) or self.mode)
            note.recurs = not doc.user_data.get(SYNTHESISED)
        return note

    def predict(self, docs: Iterable[Doc]) -> list[ScoredNote | None]:
        self._start_predicting()
        groups = ([self.read(doc) for doc in group] for group in self._groups(docs))
        return [scored for notes in groups for scored in self.model.predict(notes)]

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        return super().score(examples, **{"add_dots": self.adds_dots, "threshold": self._threshold, **settings})

    def set_annotations(self, docs: Iterable[Doc], scores: list[ScoredNote | None]) -> None:
        """Other components' categories stay in `doc.cats`."""
        for doc, scored in zip(docs, scores, strict=True):
            doc._.icd_codes = []
            if scored:
                slope, shift = self.cfg.get("calibration", {}).get(scored.note.visit.mode, (1.0, 0.0))
                chances = (slope * scored.outputs.logits + shift).sigmoid().tolist()
                cats = {
                    code: round(each, self.model.decimals) for code, each in zip(scored.codes, chances, strict=True)
                }
                doc._.icd_codes = self._assign(scored, cats)
                doc.cats.update(cats)

    def _assign(self, scored: ScoredNote, cats: dict[str, float]) -> list[dict[str, Any]]:
        """In `cats`, a code that the rules refuse gets 0, and one that they add gets its score."""
        note, terminology = scored.note, scored.concepts.terminology if scored.concepts else self.model.terminology
        edition = tabular_of(terminology) if scored.concepts else None
        found = find(scored, cats, self._threshold)
        if edition and self._rules and note.visit.mode == "billing":
            kept = reconcile(found, note, edition)
            cats |= {finding.code: 0.0 for finding in found} | {finding.code: finding.score for finding in kept}
        else:
            kept = distinct(found)
        if edition and note.visit.day and not edition.first_day <= note.visit.day <= edition.last_day:
            for finding in kept:
                finding.flags.append("date-outside-edition")
        return [describe(finding, note, terminology) for finding in likeliest(kept, self._top_k)]

    def _training_inputs(self, examples: list[Example]) -> list[MaskedNote]:
        # It fitted the weights as they were.
        self.cfg.pop("calibration", None)
        return [self.read(example.reference, example.predicted) for example in examples]

    def get_loss(
        self, examples: Iterable[Example], scores: list[ScoredNote | None]
    ) -> tuple[float, list[torch.Tensor]]:
        """The loss for each note, and its gradient. A code absent from the gold is a negative."""
        pairs = [(example, scored) for example, scored in zip(examples, scores, strict=True) if scored]
        if not pairs:
            return 0.0, []
        logits = [scored.outputs.logits.detach().requires_grad_() for _, scored in pairs]
        golds = ((scored, gold_codes(example.reference, add_dots=self.adds_dots)) for example, scored in pairs)
        gold = [self.model.positives(*each) for each in golds]
        loss = self._loss(logits, [scored.codes for _, scored in pairs], gold)
        return loss.item(), list(torch.autograd.grad(loss, logits))


@Language.factory(
    "icd_coder",
    assigns=["doc.cats", "doc._.icd_codes"],
    default_config=Config().from_str(_DEFAULT_CONFIG)["icd_coder"],
    default_score_weights={
        "icd_micro_f": 0.7,
        "icd_micro_p": 0.0,
        "icd_micro_r": 0.0,
        "icd_category_f": 0.3,
        "icd_candidate_r": 0.0,
    },
)
def make_icd_coder(
    nlp: Language,
    name: str,
    model: Model,
    threshold: float,
    scorer: Scorer | None,
    loss: Any = None,
    mode: str = "billing",
    top_k: int | None = None,
    rules: bool = True,
) -> IcdCoder:
    """Create the coder.

    threshold: the lowest score at which a code is assigned.
    mode: "billing" for what a US coder would report, or "mentions" for every condition named.
    top_k: the most codes for a note.
    rules: whether billing codes must also pass ICD-10-CM's conventions and guidelines.
    """
    return IcdCoder(
        nlp.vocab, model, name, threshold=threshold, scorer=scorer, loss=loss, mode=mode, top_k=top_k, rules=rules
    )
