"""Multiplies labelled notes: new identifiers, new clinical words, new damage."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..base.pipe import Corpus
from ..corpora.gazetteers import read_drug_names, read_gazetteers
from ..corpora.notes import LabelledNote, Segment, read_notes
from ..corpora.optional import is_present
from ..corpora.phrasings import read_phrasings
from ..corpora.word_lists import read_names, read_terms
from ..icd.terminology import Icd10Cm
from ..text.case import match_case
from ..text.spans import UNSURE
from ..text.tokenizer import find_tokens
from .damage import damage, edit_outside
from .diagnoses import DiagnosisSwapper
from .identifiers import IdentifierSource

_SWAP_RATE = 0.85
_DIAGNOSIS_SWAP_RATE = 0.6
_LONG_WORD = r"\b[A-Za-z]{7,}\b"


def cut_excerpts(note: LabelledNote, most: int, rng: Random) -> Iterator[LabelledNote]:
    """Cuts fall after a line or a sentence where they can, and never inside an identifier."""
    taken: list[Segment] = []
    count, wanted = 0, rng.randint(most // 8, most)
    for text, label in note.segments:
        for part in [text] if label else re.findall(r"\s*\S+\s*|\s+", text):
            taken.append((part, label))
            count += 1 if part.rstrip().isalpha() else len(find_tokens(part))
            at_break = count >= wanted and re.search(r"\n|[a-z]{3}\. ", part)
            if not label and part[-1].isspace() and (at_break or count >= most):
                yield replace(note, segments=tuple(taken))
                taken, count, wanted = [], 0, rng.randint(most // 2, most)
    if count:
        yield replace(note, segments=tuple(taken))


class Synthesiser:
    """Makes training text for the tagger."""

    def __init__(
        self,
        notes: list[LabelledNote],
        corpora: Path | None,
        seed: int,
        *,
        share: float = 1.0,
        names: Path | None = None,
        terms: Path | None = None,
        open_text: Iterable[tuple[list[LabelledNote], float]] = (),
    ) -> None:
        """share: of the notes, that an epoch draws. open_text: more notes, in groups, each with its share."""
        self._groups = [(notes, share), *open_text]
        self._rng = Random(seed)
        origins = read_names(names, "train").values() if names else ()
        self._terms = read_terms(terms) if terms else {}
        self._identifiers = IdentifierSource(notes, read_gazetteers(corpora), self._rng, origins, self._terms)
        self._counts = Counter(word.lower() for note in notes for word in re.findall(r"[A-Za-z]+", note.text))
        terminology = Icd10Cm()
        # Chapters V to Z name places and jobs.
        codes = [code for code in terminology.descriptions if code < "S"]
        phrases = {synonym.term for code in codes for synonym in terminology.synonyms(code)}
        phrases |= {terminology.descriptions[code] for code in codes}
        self._diagnoses = sorted(
            {term.removesuffix(" NOS") for term in phrases if re.fullmatch(r"[A-Za-z' -]{8,32}", term)}
        )
        words = sorted({word for term in phrases for word in re.findall(r"\b[a-z]{8,}\b", term)})
        self._lexicons = [lexicon for lexicon in (words, read_drug_names(corpora) if corpora else []) if lexicon]

    def epoch(self) -> list[LabelledNote]:
        """A new version of every note, shuffled. Clinical words change too, so the codes go."""
        drawn = [note for group, share in self._groups for note in self._rng.sample(group, round(share * len(group)))]
        notes = []
        for note in self._rng.sample(drawn, len(drawn)):
            segments = self._vary_clinical_words(self._swap_identifiers(note.segments))
            notes.append(replace(note, segments=tuple(damage(segments, self._rng)), codes=()))
        return notes

    def _swap_identifiers(self, segments: tuple[Segment, ...]) -> list[Segment]:
        chosen: dict[str, str] = {}
        swapped: list[Segment] = []
        for text, label in segments:
            if label and label != UNSURE and self._rng.random() < _SWAP_RATE:
                text = self._identifiers.replace(text, label, swapped[-1][0][-10:] if swapped else "", chosen)
            swapped.append((text, label))
        return swapped

    def _vary_clinical_words(self, segments: list[Segment]) -> list[Segment]:
        """Otherwise the identifiers would be the only unfamiliar words, and the tagger would learn just that."""
        rng = self._rng

        def rare_word(word: str) -> str:
            return match_case(rng.choice(rng.choice(self._lexicons)), word) if self._counts[word.lower()] < 4 else word

        def listed(kind: str, word: str) -> str:
            return rng.choice(self._terms.get(kind) or [word]) if self._counts[word.lower()] < 6 else word

        def with_phrase(sign: str) -> str:
            kind = rng.choice(["diagnosis", "eponym", "eponym", "product", "drug"])
            return sign + rng.choice(self._terms.get(kind) or self._diagnoses) + sign

        def last_digit(number: str) -> str:
            return number[:-1] + str(rng.randrange(10))

        segments = edit_outside(segments, r"\b[A-Z][a-z]{4,}\b(?! [a-z]{4}|')", partial(listed, "drug"), 0.3, rng)
        if any(re.search("[a-z]", text) for text, _ in segments):
            segments = edit_outside(segments, r"\b[A-Z]{2,6}\b", partial(listed, "abbreviation"), 0.3, rng)
        segments = edit_outside(segments, _LONG_WORD, rare_word, 0.2, rng)
        segments = edit_outside(segments, r"(?<![\w/])\d{2,}(?![\w/])|(?<=\d\.)\d\b", last_digit, 0.5, rng)
        return edit_outside(segments, r"(?<=[A-Za-z]{4})[,.] (?=\w)", with_phrase, 0.06, rng)

    def excerpts(self, *, tokens: int) -> list[LabelledNote]:
        """An epoch cut into shuffled excerpts of at most about `tokens`, so that a batch mixes many notes."""
        excerpts = [excerpt for note in self.epoch() for excerpt in cut_excerpts(note, tokens, self._rng)]
        self._rng.shuffle(excerpts)
        return excerpts


@registry.readers("spacy_clinical.SynthesisedExcerpts.v1")
def make_excerpt_reader(
    path: Path,
    corpora: Path,
    split: str = "train",
    tokens: int = 110,
    seed: int = 0,
    names: Path | None = None,
    terms: Path | None = None,
    open_text: Path | None = None,
    shares: dict[str, float] | None = None,
) -> Corpus:
    """For the tagger: an endless stream of excerpts of new versions of the notes, for `max_epochs = -1`.

    corpora: the folder of optional outside corpora.
    names, terms: files of names by origin, and of look-alikes and organisations.
    open_text, shares: a folder of optional notes, and for each file's stem the share of it that a pass draws.
    """

    def stream(nlp: Language) -> Iterator[Example]:
        files = {Path(open_text, f"{stem}.txt"): share for stem, share in (shares or {}).items()} if open_text else {}
        groups = [(read_notes(file), share) for file, share in files.items() if share and is_present(file)]
        notes = read_notes(Path(path), split)
        lists = {name: Path(file) for name, file in (("names", names), ("terms", terms)) if file}
        synthesiser = Synthesiser(notes, Path(corpora), seed, share=1.0, open_text=groups, **lists)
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
