"""Multiplies labelled notes: new identifiers, new clinical words, new damage."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..corpora.gazetteers import read_drug_names, read_gazetteers
from ..corpora.notes import LabelledNote, Segment, read_notes
from ..corpora.phrasings import read_phrasings
from ..icd.terminology import Icd10Cm
from ..text.tokenizer import find_tokens
from .damage import damage, edit_outside
from .dates import match_case
from .diagnoses import DiagnosisSwapper
from .identifiers import IdentifierSource

_SWAP_RATE = 0.85
_DIAGNOSIS_SWAP_RATE = 0.6
_LONG_WORD = r"\b[A-Za-z]{7,}\b"


class Synthesiser:
    """Makes training text for the tagger."""

    def __init__(self, notes: list[LabelledNote], corpora: Path, seed: int) -> None:
        self._notes = notes
        self._rng = Random(seed)
        self._identifiers = IdentifierSource(notes, read_gazetteers(corpora), self._rng)
        self._counts = Counter(word.lower() for note in notes for word in re.findall(_LONG_WORD, note.text))
        terminology = Icd10Cm()
        # Chapters V to Z name places and jobs.
        codes = [code for code in terminology.descriptions if code < "S"]
        terms = {synonym.term for code in codes for synonym in terminology.synonyms(code)}
        terms |= {terminology.descriptions[code] for code in codes}
        self._diagnoses = sorted(
            {term.removesuffix(" NOS") for term in terms if re.fullmatch(r"[A-Za-z' -]{8,32}", term)}
        )
        words = sorted({word for term in terms for word in re.findall(r"\b[a-z]{8,}\b", term)})
        self._lexicons = [lexicon for lexicon in (words, read_drug_names(corpora)) if lexicon]

    def epoch(self) -> list[LabelledNote]:
        """A new version of every note, shuffled. Clinical words change too, so the codes go."""
        notes = []
        for note in self._rng.sample(self._notes, len(self._notes)):
            segments = self._vary_clinical_words(self._swap_identifiers(note.segments))
            notes.append(replace(note, segments=tuple(damage(segments, self._rng)), codes=()))
        return notes

    def _swap_identifiers(self, segments: tuple[Segment, ...]) -> list[Segment]:
        chosen: dict[str, str] = {}
        swapped: list[Segment] = []
        for text, label in segments:
            if label and self._rng.random() < _SWAP_RATE:
                text = self._identifiers.replace(text, label, swapped[-1][0][-10:] if swapped else "", chosen)
            swapped.append((text, label))
        return swapped

    def _vary_clinical_words(self, segments: list[Segment]) -> list[Segment]:
        """Otherwise the identifiers would be the only unfamiliar words, and the tagger would learn just that."""
        rng = self._rng

        def rare_word(word: str) -> str:
            return match_case(rng.choice(rng.choice(self._lexicons)), word) if self._counts[word.lower()] < 4 else word

        def last_digit(number: str) -> str:
            return number[:-1] + str(rng.randrange(10))

        segments = edit_outside(segments, _LONG_WORD, rare_word, 0.2, rng)
        segments = edit_outside(segments, r"(?<![\w/])\d{2,}(?![\w/])|(?<=\d\.)\d\b", last_digit, 0.5, rng)
        return edit_outside(
            segments, r"(?<=[a-z]{4})[,.] (?=\w)", lambda s: s + rng.choice(self._diagnoses) + s, 0.03, rng
        )

    def excerpts(self, *, tokens: int) -> list[LabelledNote]:
        """An epoch cut into shuffled excerpts of at most about `tokens`, so that a batch mixes many notes."""
        excerpts = [excerpt for note in self.epoch() for excerpt in self._cut(note, tokens)]
        self._rng.shuffle(excerpts)
        return excerpts

    def _cut(self, note: LabelledNote, most: int) -> Iterator[LabelledNote]:
        """Cuts fall after a line or a sentence where they can, and never inside an identifier."""
        taken: list[Segment] = []
        count, wanted = 0, self._rng.randint(most // 8, most)
        for text, label in note.segments:
            for part in [text] if label else re.findall(r"\s*\S+\s*|\s+", text):
                taken.append((part, label))
                count += len(find_tokens(part))
                at_break = count >= wanted and re.search(r"\n|[a-z]{3}\. ", part)
                if not label and part[-1].isspace() and (at_break or count >= most):
                    yield replace(note, segments=tuple(taken))
                    taken, count, wanted = [], 0, self._rng.randint(most // 2, most)
        if count:
            yield replace(note, segments=tuple(taken))


@registry.readers("spacy_clinical.SynthesisedExcerpts.v1")
def make_excerpt_reader(path: Path, corpora: Path, split: str = "train", tokens: int = 110, seed: int = 0) -> Corpus:
    """For the tagger: an endless stream of excerpts of new versions of the notes, for `max_epochs = -1`.

    corpora: the folder of optional outside corpora.
    """

    def stream(nlp: Language) -> Iterator[Example]:
        synthesiser = Synthesiser(read_notes(Path(path), split), Path(corpora), seed)
        while True:
            yield from (note.to_example(nlp) for note in synthesiser.excerpts(tokens=tokens))

    return stream


@registry.readers("spacy_clinical.SynthesisedNotes.v1")
def make_note_reader(path: Path, phrasings: Path, split: str = "train", seed: int = 0) -> Corpus:
    """For the coder: an endless stream of whole notes with new diagnoses and damage, for `max_epochs = -1`."""

    def stream(nlp: Language) -> Iterator[Example]:
        rng = Random(seed)
        notes = read_notes(Path(path), split)
        swapper = DiagnosisSwapper(notes, read_phrasings(phrasings), rng)
        while True:
            for note in rng.sample(notes, len(notes)):
                note = swapper.swap(note) if rng.random() < _DIAGNOSIS_SWAP_RATE else note
                yield replace(note, segments=tuple(damage(list(note.segments), rng))).to_example(nlp)

    return stream
