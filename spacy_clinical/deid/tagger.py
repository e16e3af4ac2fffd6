"""The `deid_tagger` component."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Config, Model
from torch.nn.utils.rnn import pad_sequence

from ..base.pipe import ClinicalPipe, Corpus, Scorer, gold_docs
from ..base.vocabulary import safe_words
from ..nn import crf
from ..text.extensions import PHI
from ..text.spans import Identifier, coverage, get_gold_identifiers, get_identifiers, set_identifiers
from .frozen import cache_frozen_vectors
from .labels import I2B2_LABELS
from .model import CrfScores, TaggerModel
from .patterns import find_patterns
from .repeats import find_repeats
from .scorer import score_identifiers
from .tags import allowed_tags, decode
from .windows import TokenizedNote, Window

_DEFAULT_CONFIG = """
[deid_tagger]
sensitivity = 0.95
safety_net = true
decoding = "marginals"

[deid_tagger.scorer]
@scorers = "spacy_clinical.deid_scorer.v1"

[deid_tagger.model]
@architectures = "spacy_clinical.BiRnnCrfTagger.v1"

[deid_tagger.model.contextual]
@architectures = "spacy_clinical.ContextualEmbedding.v1"
name = "sentence-transformers/all-MiniLM-L6-v2"
"""
_WINDOWS_AT_ONCE = 64
_DECODINGS = {"marginals": crf.marginals, "viterbi": crf.best_path_indicators}


class DeidTagger(ClinicalPipe):
    """Finds identifiers, and writes them to `doc.spans["phi"]` and `doc.ents`."""

    model: TaggerModel

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "deid_tagger",
        *,
        sensitivity: float,
        safety_net: bool,
        scorer: Scorer | None = score_identifiers,
        decoding: str = "marginals",
    ) -> None:
        if not 0 < sensitivity < 1:
            raise ValueError(f"sensitivity must be above 0 and below 1, not {sensitivity}.")
        if decoding not in _DECODINGS:
            raise ValueError(f"Unknown decoding {decoding!r}. Choose from: {', '.join(_DECODINGS)}.")
        super().__init__(vocab, model, name, scorer=scorer)
        for layer in model.walk():
            if isinstance(layer, TaggerModel):
                layer.vocab = vocab
        self._decoding = decoding
        self._threshold = 1 - sensitivity
        self._safety_net = safety_net

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        corpus: Corpus | None = None,
        cache: Path | None = None,
        i2b2_labels: bool = True,
    ) -> None:
        """Make fresh weights.

        labels: used instead of the 28 i2b2 labels. Any other label in the data is added.
        corpus: the notes to read instead of `get_examples`, when that is a stream or holds copies of notes.
        cache: a folder in which a frozen encoder keeps its vectors. A loaded pipeline never uses it.
        i2b2_labels: with false and no `labels`, the labels are those of the data alone.
        """
        gold = list(gold_docs(get_examples, nlp, corpus))
        in_data = sorted({identifier.label for doc in gold for identifier in get_gold_identifiers(doc)})
        given = labels or (I2B2_LABELS if i2b2_labels else ())
        self.cfg["labels"] = list(dict.fromkeys([*given, *self.labels, *in_data]))
        self.model.build(n_labels=len(self.labels), words=safe_words(gold))
        if cache:
            cache_frozen_vectors(self.model, cache)

    def predict(self, docs: Iterable[Doc]) -> list[list[Identifier]]:
        self._start_predicting()
        return [found for group in self._groups(docs) for found in self._find_together(doc.text for doc in group)]

    def _find_together(self, texts: Iterable[str]) -> list[list[Identifier]]:
        notes = [TokenizedNote(text) for text in texts]
        return list(map(self._find, notes, self._tag_chances(notes)))

    def _find(self, note: TokenizedNote, chances: numpy.ndarray) -> list[Identifier]:
        if not note.tokens:
            return []
        found = decode(note, chances, self.labels, self._threshold)
        if self._safety_net:
            covered = coverage(found, len(note.text))
            extra = [*find_patterns(note.text), *find_repeats(note, found, (1 - chances[:, 0]).tolist())]
            found += [identifier for identifier in extra if not all(covered[identifier.start : identifier.end])]
        return found

    def _tag_chances(self, notes: list[TokenizedNote]) -> list[numpy.ndarray]:
        """(tokens, tags) for each note."""
        chances = {note: numpy.zeros((len(note.tokens), 1 + 2 * len(self.labels)), "float32") for note in notes}
        by_length = sorted((window for note in notes for window in self.model.windows(note)), key=len)
        for windows in minibatch(by_length, _WINDOWS_AT_ONCE):
            for window, rows in zip(windows, self._decode_windows(windows), strict=True):
                chances[window.note][window.start : window.end][window.core] = rows[window.core]
        return list(chances.values())

    def _decode_windows(self, windows: list[Window]) -> numpy.ndarray:
        emissions, transitions = (tensor.cpu() for tensor in self.model.predict(windows))
        chances = _DECODINGS[self._decoding](emissions, transitions, _lengths(windows))
        # Finite scores can still overflow in the CRF, and Viterbi's path hides scores that are not.
        if not all(tensor.isfinite().all() for tensor in (emissions, transitions, chances)):
            # NaN is below no threshold and above none, so every identifier would stay.
            raise ValueError(f"'{self.name}' computed scores that are not numbers. Its weights are damaged.")
        return chances.numpy()

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Identifier]]) -> None:
        """Spans already in the group stay. So do earlier entities, which win an overlap in `doc.ents` alone."""
        for doc, found in zip(docs, scores, strict=True):
            set_identifiers(doc, [*get_identifiers(doc), *found])
            free = [span for span in doc.spans[PHI] if not any(token.ent_type for token in span)]
            doc.set_ents([*doc.ents, *free], default="outside")

    def _training_inputs(self, examples: list[Example]) -> list[Window]:
        return [window for example in examples for window in self._gold_windows(example)]

    def _gold_windows(self, example: Example) -> list[Window]:
        return self.model.windows(TokenizedNote(example.reference.text))

    def get_loss(self, examples: Iterable[Example], scores: CrfScores) -> tuple[float, CrfScores]:
        """The CRF's negative log-likelihood for each window, and its gradient."""
        allowed = []
        for example in examples:
            if windows := self._gold_windows(example):
                tags = torch.from_numpy(allowed_tags(windows[0].note, example.reference, self.labels))
                allowed += [tags[window.start : window.end] for window in windows]
        emissions, transitions = (tensor.detach().requires_grad_() for tensor in scores)
        padded = pad_sequence(allowed, batch_first=True, padding_value=True).to(emissions.device)
        if padded.all():
            warnings.warn(
                f"A batch teaches '{self.name}' nothing: it has no doc.spans['{PHI}'] or doc.ents.", stacklevel=2
            )
        lengths = _lengths(allowed).to(emissions.device)
        loss = crf.negative_log_likelihood(emissions, transitions, lengths, padded) / len(allowed)
        return loss.item(), CrfScores(*torch.autograd.grad(loss, (emissions, transitions), materialize_grads=True))


def _lengths(sequences: Iterable[Window | torch.Tensor]) -> torch.Tensor:
    return torch.tensor([len(sequence) for sequence in sequences])


@Language.factory(
    "deid_tagger",
    assigns=["doc.spans", "doc.ents", "token.ent_iob", "token.ent_type"],
    default_config=Config().from_str(_DEFAULT_CONFIG)["deid_tagger"],
    default_score_weights={"phi_word_f": 0.5, "phi_word_p": 0.0, "phi_word_r": 0.0, "phi_strict_f": 0.5},
)
def make_deid_tagger(
    nlp: Language,
    name: str,
    model: Model,
    sensitivity: float,
    safety_net: bool,
    scorer: Scorer | None,
    decoding: str = "marginals",
) -> DeidTagger:
    """Create the tagger.

    sensitivity: a word goes when its chance of being an identifier is at least 1 - sensitivity.
    safety_net: also remove what the patterns match, and other mentions of the names and numbers found.
    decoding: "viterbi" takes the one likeliest tagging, as the paper does. It ignores `sensitivity`, and leaks more.
    """
    return DeidTagger(
        nlp.vocab, model, name, sensitivity=sensitivity, safety_net=safety_net, scorer=scorer, decoding=decoding
    )
