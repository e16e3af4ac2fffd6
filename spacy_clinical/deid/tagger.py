"""The `deid_tagger` component."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Config, Model, Optimizer
from torch.nn.utils.rnn import pad_sequence

from ..base.pipe import ClinicalPipe, Corpus, Scorer, gold_docs
from ..base.vocabulary import safe_words
from ..nn import crf
from ..text.context import read_context
from ..text.extensions import PHI, context_of
from ..text.spans import Identifier, get_gold_identifiers, get_identifiers, set_identifiers
from .calibration import blended, calibrated
from .doubts import find_doubts, judged
from .exemptions import set_exempt
from .findings import Named, find_known, with_safety_net
from .frozen import cache_frozen_vectors
from .labels import I2B2_LABELS
from .model import CrfScores, TaggerModel
from .profiles import MODEL_FILES, profile_models, require_profile
from .scorer import score_identifiers
from .site.known import KnownIdentifiers
from .site.settings import SiteSettings, require_labels
from .tags import allowed_tags, decode
from .windows import TokenizedNote, Window

_DEFAULT_CONFIG = """
[deid_tagger]
sensitivity = 0.95
safety_net = true
decoding = "marginals"
profile = "accurate"
fast_model = null
settings = null
cascade = true

[deid_tagger.scorer]
@scorers = "spacy_clinical.deid_scorer.v1"

[deid_tagger.model]
@architectures = "spacy_clinical.BiRnnCrfTagger.v1"

[deid_tagger.model.contextual]
@architectures = "spacy_clinical.ContextualEmbedding.v1"
name = "sentence-transformers/all-MiniLM-L6-v2"
"""
_SENSITIVITY = 0.95
_WINDOWS_AT_ONCE = 64
_DECODINGS = {"marginals": crf.marginals, "viterbi": crf.best_path_indicators}


class Reading(NamedTuple):
    found: list[Identifier]
    note: TokenizedNote
    chances: numpy.ndarray  # that each token is in an identifier


class DeidTagger(ClinicalPipe):
    """Finds identifiers, and writes them to `doc.spans["phi"]` and `doc.ents`."""

    model: TaggerModel
    format_version = 2

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str = "deid_tagger",
        *,
        sensitivity: float | None,
        safety_net: bool,
        scorer: Scorer | None = score_identifiers,
        decoding: str = "marginals",
        profile: str = "accurate",
        fast_model: Model | None = None,
        settings: str | None = None,
        cascade: bool = True,
    ) -> None:
        if sensitivity is not None and not 0 < sensitivity < 1:
            raise ValueError(f"sensitivity must be above 0 and below 1, not {sensitivity}.")
        if decoding not in _DECODINGS:
            raise ValueError(f"Unknown decoding {decoding!r}. Choose from: {', '.join(_DECODINGS)}.")
        self._models = profile_models(model, fast_model)
        require_profile(profile, self._models)
        super().__init__(vocab, self._models[profile], name, scorer=scorer)
        # The profiles that have weights, each with what was fitted after its training.
        self.cfg["profiles"] = {"accurate": {}}
        self.profile = profile
        for layer in model.walk():
            if isinstance(layer, TaggerModel):
                layer.vocab = vocab
        self._decoding = decoding
        self._cascade = cascade
        self._sensitivity = sensitivity
        self._safety_net = safety_net
        self._site = SiteSettings(Path(settings) if settings else None)

    @property
    def sensitivity(self) -> float:
        return self._sensitivity or self.cfg["profiles"][self.profile].get("sensitivity", _SENSITIVITY)

    def use_profile(self, profile: str) -> None:
        self.profile, self.model = profile, self._models[profile]

    @property
    def exempts_labels(self) -> bool:
        return self._site.labels is not None

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        corpus: Corpus | None = None,
        cache: Path | None = None,
        i2b2_labels: bool = True,
        start_from: Path | None = None,
    ) -> None:
        """Make fresh weights.

        labels: used instead of the 28 i2b2 labels. Any other label in the data is added.
        corpus: the notes to read instead of `get_examples`, when that is a stream or holds copies of notes.
        cache: a folder in which a frozen encoder keeps its vectors. A loaded pipeline never uses it.
        i2b2_labels: with false and no `labels`, the labels are those of the data alone.
        start_from: a pipeline's folder. Its tagger's labels and accurate weights are kept. The fast profile needs
            one, and itself starts fresh.
        """
        if start_from:
            self.from_disk(Path(start_from, self.name))
            if self.profile == "fast":
                self.model.build(n_labels=len(self.labels), words=[])
            self._forget_fit()
            return
        if self.profile != "accurate":
            raise ValueError("The fast profile shares the accurate one's piece vectors. Name that with `start_from`.")
        self.cfg["profiles"] = {"accurate": {}}
        gold = list(gold_docs(get_examples, nlp, corpus))
        in_data = sorted({identifier.label for doc in gold for identifier in get_gold_identifiers(doc)})
        given = labels or (I2B2_LABELS if i2b2_labels else ())
        self.cfg["labels"] = list(dict.fromkeys([*given, *self.labels, *in_data]))
        self._site.check_labels(self.labels)
        self.model.build(n_labels=len(self.labels), words=safe_words(gold))
        if cache:
            cache_frozen_vectors(self.model, cache)

    def _forget_fit(self) -> None:
        """What was fitted to other weights no longer holds. The accurate profile's fit rests on both networks."""
        self.cfg["profiles"] |= {"accurate": {}, self.profile: {}}

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        self._forget_fit()

    def _stored_models(self) -> dict[str, Model]:
        return {MODEL_FILES[name]: model for name, model in self._models.items() if name in self.cfg["profiles"]}

    def _migrated(self, cfg: dict[str, Any]) -> dict[str, Any]:
        stored = cfg.get("profiles", {"accurate": {}})
        profiles = {name: fitted for name, fitted in stored.items() if name in self._models}
        if profiles.keys() != stored.keys():
            profiles["accurate"] = {}
        return {**cfg, "format_version": self.format_version, "profiles": profiles}

    def _restore(self, cfg: dict[str, Any], read: Callable[[str], bytes]) -> Self:
        super()._restore(cfg, read)
        if self.labels:
            self._site.check_labels(self.labels)
        return self

    def _require_weights(self) -> None:
        require_profile(self.profile, self.cfg["profiles"])
        super()._require_weights()

    def predict(self, docs: Iterable[Doc]) -> list[list[Identifier]]:
        self._start_predicting()
        return [reading.found for group in self._groups(docs) for reading in self._read_together(group)]

    def read(self, doc: Doc) -> Reading:
        """What `predict` gives, and the chances behind it."""
        self._start_predicting()
        return self._read_together([doc])[0]

    def _read_together(self, docs: list[Doc]) -> list[Reading]:
        known = [read_context(context_of(doc)).known for doc in docs]
        labels = {value.label for values in known for value in values}
        require_labels(labels, self.labels, 'The context\'s "known"', quote=False)
        notes = [TokenizedNote(doc.text) for doc in docs]
        return list(map(self._find, notes, self.tag_chances(notes), map(KnownIdentifiers, known)))

    def _find(self, note: TokenizedNote, by_tag: numpy.ndarray, known: KnownIdentifiers) -> Reading:
        """What the user named comes first, so that its label wins a tie."""
        found, chances = self.identify(note, by_tag, self.sensitivity), 1 - by_tag[:, 0]
        named = [*find_known(note, (known, self._site.known), found, chances), *self._site.find_patterns(note)]
        return Reading([*map(Named._make, named), *self._site.allowed.filter(note, found)], note, chances)

    def identify(self, note: TokenizedNote, by_tag: numpy.ndarray, sensitivity: float) -> list[Identifier]:
        """What the network and the safety net find, given `tag_chances`."""
        found = decode(note, by_tag, self.labels, 1 - sensitivity)
        return with_safety_net(note, found, 1 - by_tag[:, 0]) if self._safety_net else found

    def tag_chances(self, notes: list[TokenizedNote]) -> list[numpy.ndarray]:
        """(tokens, tags) for each note."""
        fitted = self.cfg["profiles"][self.profile] if self._decoding == "marginals" else {}
        share = fitted.get("fast_share")
        chances = self._blended_chances(notes, share) if share else self._network_chances(self.model, notes)
        return [calibrated(rows, *line) for rows in chances] if (line := fitted.get("calibration")) else chances

    def _blended_chances(self, notes: list[TokenizedNote], share: float) -> list[numpy.ndarray]:
        fast = self._network_chances(self._models["fast"], notes)
        threshold = 1 - self.sensitivity
        doubts = [find_doubts(rows, threshold) if self._cascade else [range(len(rows))] for rows in fast]
        windows = [w for note, its in zip(notes, doubts, strict=True) for d in its for w in self.model.windows(note, d)]
        for rows, accurate, its in zip(fast, self._network_chances(self.model, notes, windows), doubts, strict=True):
            for part in (judged(doubt, len(rows)) for doubt in its):
                rows[part] = blended(accurate[part], rows[part], share)
        return fast

    def _network_chances(
        self, model: TaggerModel, notes: list[TokenizedNote], only: list[Window] | None = None
    ) -> list[numpy.ndarray]:
        chances = {note: numpy.zeros((len(note.tokens), 1 + 2 * len(self.labels)), "float32") for note in notes}
        by_length = sorted((w for note in notes for w in model.windows(note)) if only is None else only, key=len)
        for windows in minibatch(by_length, _WINDOWS_AT_ONCE):
            for window, rows in zip(windows, self._decode_windows(model, windows), strict=True):
                chances[window.note][window.start : window.end][window.core] = rows[window.core]
        return list(chances.values())

    def _decode_windows(self, model: TaggerModel, windows: list[Window]) -> numpy.ndarray:
        emissions, transitions = (tensor.cpu() for tensor in model.predict(windows))
        chances = _DECODINGS[self._decoding](emissions, transitions, _lengths(windows))
        # Finite scores can still overflow in the CRF, and Viterbi's path hides scores that are not.
        if not all(tensor.isfinite().all() for tensor in (emissions, transitions, chances)):
            # NaN is below no threshold and above none, so every identifier would stay.
            raise ValueError(f"'{self.name}' computed scores that are not numbers. Its weights are damaged.")
        return chances.numpy()

    def set_annotations(self, docs: Iterable[Doc], scores: list[list[Identifier]]) -> None:
        """Spans already in the group stay. So do earlier entities, which win an overlap in `doc.ents` alone."""
        for doc, found in zip(docs, scores, strict=True):
            earlier = get_identifiers(doc)
            set_identifiers(doc, [*earlier, *found])
            if labels := self._site.labels:
                set_exempt(
                    doc, (each for each in [*earlier, *found] if each.label in labels or isinstance(each, Named))
                )
            free = [span for span in doc.spans[PHI] if not any(token.ent_type for token in span)]
            doc.set_ents([*doc.ents, *free], default="outside")

    def _training_inputs(self, examples: list[Example]) -> list[Window]:
        return [window for example in examples for window in self._gold_windows(example.reference)]

    def _gold_windows(self, gold: Doc) -> list[Window]:
        note = TokenizedNote(gold.text)
        note.allowed = allowed_tags(note, gold, self.labels)
        return self.model.windows(note)

    def get_loss(self, examples: Iterable[Example], scores: CrfScores) -> tuple[float, CrfScores]:
        """The CRF's negative log-likelihood for each window, and its gradient."""
        examples = list(examples)
        return self._batch_loss(examples, self._training_inputs(examples), scores)

    def _batch_loss(self, examples: list[Example], inputs: list[Window], scores: CrfScores) -> tuple[float, CrfScores]:
        allowed = [torch.from_numpy(window.note.allowed[window.start : window.end]) for window in inputs]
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
    sensitivity: float | None,
    safety_net: bool,
    scorer: Scorer | None,
    decoding: str = "marginals",
    profile: str = "accurate",
    fast_model: Model | None = None,
    settings: str | None = None,
    cascade: bool = True,
) -> DeidTagger:
    """Create the tagger.

    sensitivity: a word goes when its chance of being an identifier is at least 1 - sensitivity. With null,
        the value that was fitted for the profile.
    safety_net: also remove what the patterns match, and other mentions of the names and numbers found.
    decoding: "viterbi" takes the one likeliest tagging, as the paper does. It ignores `sensitivity`, and leaks more.
    profile: "accurate" trains `model`, and "fast" `fast_model`. Once calibrated, "accurate" runs both.
    settings: a TOML file of known identifiers, allowed words, patterns and the labels to replace.
    cascade: where "accurate" runs both, run `model` only around the words of which `fast_model` is unsure.
    """
    return DeidTagger(
        nlp.vocab,
        model,
        name,
        sensitivity=sensitivity,
        safety_net=safety_net,
        scorer=scorer,
        decoding=decoding,
        profile=profile,
        fast_model=fast_model,
        settings=settings,
        cascade=cascade,
    )
