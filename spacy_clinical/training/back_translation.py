"""Paraphrases of training notes, made by translating them into another language and back."""

import random
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from spacy.util import registry

from ..corpora.coded import CodedNote
from ..corpora.coded_files import Augmenter
from ..text.sentences import sentence_texts
from .translation import translate

_WORD = re.compile(r"\w+")
_LETTERS = re.compile(r"[^\W\d_]{2}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_REPEATED_CHARACTERS = re.compile(r"(.{1,12}?)\1{3}")


def _sentences(text: str) -> list[tuple[str, str]]:
    """Each on one line, however the note wrapped it, and the white space after it."""
    return [(" ".join(part.split()), part[len(part.rstrip()) :] or " ") for part in sentence_texts(text)]


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _jaccard(first: str, second: str) -> float:
    ours, theirs = set(_words(first)), set(_words(second))
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0


def _repeats(text: str) -> int:
    """How many pairs of neighbouring words came before."""
    pairs = list(pairwise(_words(text)))
    return len(pairs) - len(set(pairs))


def _is_sound(translation: str, sentence: str) -> bool:
    """Whether it is neither empty, cut short nor caught in a loop."""
    return (
        bool(_LETTERS.search(translation))
        and len(sentence) / 2 <= len(translation) <= 2 * len(sentence) + 10
        and _repeats(translation) <= _repeats(sentence) + 2
        and (not _REPEATED_CHARACTERS.search(translation) or bool(_REPEATED_CHARACTERS.search(sentence)))
    )


class _BackTranslator:
    def __init__(self, model: str, pivots: Sequence[str], cache: Path, language: str) -> None:
        self._model, self._pivots, self._cache, self._language = model, pivots, cache, language
        self._paraphrases: dict[str, str] = {}

    def __call__(self, notes: Sequence[CodedNote], rng: random.Random) -> Iterator[CodedNote]:
        if unseen := [note for note in notes if note.text not in self._paraphrases]:
            self._paraphrases |= self._paraphrase(unseen)
        new = (CodedNote(f"{note.id}+translated", self._paraphrases[note.text], note.codes) for note in notes)
        doubled = [*notes, *new]
        rng.shuffle(doubled)
        yield from doubled

    def _paraphrase(self, notes: list[CodedNote]) -> dict[str, str]:
        for note in notes:
            if _SURROGATE.search(note.text):
                raise ValueError(f"Note {note.id} is not valid Unicode: it holds half of a surrogate pair.")
        split = {note.text: _sentences(note.text) for note in notes}
        wordy = sorted({sentence for parts in split.values() for sentence, _ in parts if _LETTERS.search(sentence)})
        best: dict[str, tuple[float, str]] = {}
        for pivot in self._pivots:
            round_trips = self._round_trips(wordy, pivot)
            print(f"Round trips through {pivot}: {len(round_trips)} of {len(wordy)} sentences usable", file=sys.stderr)
            for text, parts in split.items():
                paraphrase = "".join(round_trips.get(sentence, sentence) + gap for sentence, gap in parts).rstrip()
                similarity = _jaccard(text, paraphrase)
                if text not in best or similarity < best[text][0]:
                    best[text] = similarity, paraphrase
        return {text: paraphrase for text, (_, paraphrase) in best.items()}

    def _round_trips(self, sentences: list[str], pivot: str) -> dict[str, str]:
        """Only those that went well both ways: a broken one would be the least similar of all."""
        there = translate(sentences, self._language, pivot, self._model, self._cache)
        there = {sentence: foreign for sentence, foreign in there.items() if _is_sound(foreign, sentence)}
        back = translate(there.values(), pivot, self._language, self._model, self._cache)
        return {sentence: back[foreign] for sentence, foreign in there.items() if _is_sound(back[foreign], sentence)}


@registry.misc("spacy_clinical.BackTranslate.v1")
def make_back_translator(
    *,
    model: str = "facebook/m2m100_418M",
    pivots: Sequence[str] = ("pt", "es", "it", "fr", "de"),
    cache: Path,
    language: str = "en",
) -> Augmenter:
    """Doubles the notes: each is joined by its least similar round trip through one of the `pivots`."""
    if isinstance(pivots, str) or not pivots or language in pivots:
        raise ValueError(f"The pivots must be a list of one or more languages other than {language!r}, not {pivots!r}.")
    return _BackTranslator(model, pivots, Path(cache), language)
