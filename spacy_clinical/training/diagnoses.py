"""Swaps the diagnoses of a training note for others, so that the coder learns from context for codes it never saw."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from random import Random

from ..corpora.notes import LabelledNote

_WORD = re.compile(r"[^\W_]+")
_LONGEST_PHRASE = 7
_SWAP_RATE = 0.7
_UNCODED_SWAP_RATE = 0.3


def kind_of(code: str) -> str | None:
    """Codes of one kind are documented alike. Other codes hang on circumstances that a swap would not bring."""
    if code[0] in "RS":
        return code[0]
    return "disease" if code[0] < "O" and not code.startswith(("B95", "B96", "B97")) else None


def _key(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.lower()))


class DiagnosisSwapper:
    def __init__(self, notes: list[LabelledNote], phrasings: dict[str, list[str]], rng: Random) -> None:
        self._phrasings = phrasings
        self._rng = rng
        self._codes = {
            _key(phrase): code for code, phrases in phrasings.items() for phrase in phrases if len(phrase) > 2
        }
        # Half the draws follow what the notes name. Our notes seldom code a bare "heart failure", since they go on
        # to give its type, and the coder must not learn that it is never coded.
        named = [code for note in notes for *_, code in self.find(note.text)]
        listed = [code for code, phrases in phrasings.items() for _ in phrases]
        self._pools: dict[str | None, list[list[str]]] = defaultdict(list)
        for codes in (named, listed):
            for kind, pool in groupby(sorted(filter(kind_of, codes), key=lambda code: kind_of(code) or ""), kind_of):
                self._pools[kind].append(list(pool))

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The longest phrases, left to right, with their codes."""
        words = list(_WORD.finditer(text))
        lower = [word[0].lower() for word in words]
        first = 0
        while first < len(words):
            last = min(first + _LONGEST_PHRASE, len(words))
            while last > first and tuple(lower[first:last]) not in self._codes:
                last -= 1
            if last > first:
                yield words[first].start(), words[last - 1].end(), self._codes[tuple(lower[first:last])]
            first = max(last, first + 1)

    def draw(self, kind: str | None) -> str:
        return self._rng.choice(self._rng.choice(self._pools[kind]))

    def _choose(self, named: set[str], coded: tuple[str, ...]) -> dict[str, str]:
        """Related codes swap together, since a note names one disease in more and less detail."""
        swaps: dict[str, str] = {}
        taken = {code[:2] for code in [*named, *coded]}
        for family, members in groupby(sorted(named), lambda code: code[:2]):
            related = list(members)
            gold = [code for code in coded if code[:2] == family]
            rate = _SWAP_RATE if gold else _UNCODED_SWAP_RATE
            if all(map(kind_of, related)) and len(gold) < 2 and set(gold) <= named and self._rng.random() < rate:
                new = self.draw(kind_of(related[0]))
                if new[:2] not in taken:
                    taken.add(new[:2])
                    swaps |= dict.fromkeys(related, new)
        return swaps

    def swap(self, note: LabelledNote) -> LabelledNote:
        """Each new diagnosis is coded if the one that it replaces was."""
        found = [[] if label else list(self.find(text)) for text, label in note.segments]
        swaps = self._choose({code for phrases in found for *_, code in phrases}, note.codes)
        segments = []
        for (text, label), phrases in zip(note.segments, found, strict=True):
            for start, end, code in reversed(phrases):
                if code in swaps:
                    phrase = self._rng.choice(self._phrasings[swaps[code]])
                    in_capitals = text[start:end].isupper() and end - start > 5
                    text = text[:start] + (phrase.upper() if in_capitals else phrase) + text[end:]
            segments.append((text, label))
        return replace(note, segments=tuple(segments), codes=tuple(swaps.get(code, code) for code in note.codes))
