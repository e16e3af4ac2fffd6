"""The `icd_coder` component."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable

import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Config, Model

from ..base.pipe import ClinicalPipe, Corpus, Scorer, gold_docs
from ..base.vocabulary import safe_words
from ..nn.losses import coding_loss
from ..text.spans import get_identifiers
from .assignment import assign_codes
from .model import CoderModel, ScoredNote
from .note import MaskedNote
from .scorer import gold_codes, normalise_code, score_codes
from .stems import lower_words

_DEFAULT_CONFIG = """
[icd_coder]
threshold = 0.35

[icd_coder.scorer]
@scorers = "spacy_clinical.icd_scorer.v1"

[icd_coder.model]
@architectures = "spacy_clinical.GroundedHAN.v1"

[icd_coder.model.terminology]
@misc = "spacy_clinical.ICD10CM.v1"
"""
_COMMON_CODES = 150


class IcdCoder(ClinicalPipe):
    """Writes `doc.cats` and `doc._.icd_codes`. It reads a note with its identifiers masked."""

    model: CoderModel

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "icd_coder",
        *,
        threshold: float,
        scorer: Scorer | None = score_codes,
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {threshold}.")
        super().__init__(vocab, model, name, scorer=scorer)
        self._threshold = threshold

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        phrasings: dict[str, list[str]] | None = None,
        corpus: Corpus | None = None,
    ) -> None:
        """Make fresh weights. `labels` become the commonest codes, but any billable code can be predicted.

        phrasings: how clinicians write each code. They are saved with the model.
        corpus: the notes to read instead of `get_examples`, when that is a stream or holds copies of notes.
        """
        gold = gold_docs(get_examples, nlp, corpus)
        phrasings = {normalise_code(code): phrases for code, phrases in (phrasings or {}).items()}
        counts = Counter(code for doc in gold for code in sorted(gold_codes(doc)))
        codes = list(dict.fromkeys([*(code for code, _ in counts.most_common()), *map(normalise_code, self.labels)]))
        terminology = self.model.terminology
        if unknown := sorted({*codes, *phrasings} - terminology.descriptions.keys()):
            warnings.warn(
                f"{len(unknown)} codes are not billable in {terminology.system} {terminology.edition}, so "
                f"'{self.name}' will never assign them: {', '.join(unknown[:10])}",
                stacklevel=2,
            )
        self.cfg["labels"] = [code for code in codes if code in terminology.descriptions][:_COMMON_CODES]
        public = set(lower_words(" ".join(set(" ".join(terminology.descriptions.values()).split()))))
        self.model.build(
            words=safe_words(gold, public.__contains__), common_codes=list(self.labels), phrasings=phrasings
        )

    def predict(self, docs: Iterable[Doc]) -> list[ScoredNote | None]:
        self._start_predicting()
        # Notes never share a batch, so a note's result does not depend on its neighbours.
        return [self.model.predict([_mask(doc)])[0] for doc in docs]

    def set_annotations(self, docs: Iterable[Doc], scores: list[ScoredNote | None]) -> None:
        """Other components' categories stay in `doc.cats`."""
        for doc, scored in zip(docs, scores, strict=True):
            doc._.icd_codes = []
            if scored:
                chances = (round(chance, 4) for chance in scored.outputs.logits.sigmoid().tolist())
                cats = dict(zip(scored.codes, chances, strict=True))
                doc.cats.update(cats)
                doc._.icd_codes = assign_codes(scored, cats, self._threshold, self.model.terminology)

    def _training_inputs(self, examples: list[Example]) -> list[MaskedNote]:
        return [_mask(example.reference, example.predicted) for example in examples]

    def get_loss(
        self, examples: Iterable[Example], scores: list[ScoredNote | None]
    ) -> tuple[float, list[torch.Tensor]]:
        """The loss for each note, and its gradient. A code absent from the gold is a negative."""
        losses, all_logits = [], []
        for example, scored in zip(examples, scores, strict=True):
            if scored:
                gold = gold_codes(example.reference)
                logits = scored.outputs.logits.detach().requires_grad_()
                losses.append(coding_loss(logits, logits.new_tensor([code in gold for code in scored.codes])))
                all_logits.append(logits)
        if not losses:
            return 0.0, []
        loss = torch.stack(losses).mean()
        return loss.item(), list(torch.autograd.grad(loss, all_logits))


def _mask(*versions: Doc) -> MaskedNote:
    """Hide what any of these versions of one note marks as an identifier."""
    return MaskedNote(versions[0].text, [identifier for doc in versions for identifier in get_identifiers(doc)])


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
def make_icd_coder(nlp: Language, name: str, model: Model, threshold: float, scorer: Scorer | None) -> IcdCoder:
    """Create the coder. `threshold` is the lowest score at which a code is assigned."""
    return IcdCoder(nlp.vocab, model, name, threshold=threshold, scorer=scorer)
