"""Finds the other mentions of a name or number that the network was sure of once."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from ..text.spans import Identifier
from .labels import ID_LABELS, NAME_LABELS
from .windows import TokenizedNote

_SURE = 0.9
# Below this the network is sure of the opposite, as for the verb in a note about Will.
_PLAUSIBLE = 0.01


def _is_distinctive(word: str, label: str) -> bool:
    if label in ID_LABELS:
        return word.isdigit() and len(word) >= 5
    return label in (*NAME_LABELS, "CITY") and word.isalpha() and len(word) >= 3


def find_repeats(note: TokenizedNote, found: list[Identifier], chances: Sequence[float]) -> Iterator[Identifier]:
    """chances: each token's probability of being in an identifier."""
    starts = [token.start for token in note.tokens]
    known: dict[str, Identifier] = {}
    for identifier in found:
        if identifier.score >= _SURE:
            for word in note.words[bisect_left(starts, identifier.start) : bisect_left(starts, identifier.end)]:
                if _is_distinctive(word, identifier.label):
                    known.setdefault(word.lower(), identifier)
    for token, word, chance in zip(note.tokens, note.words, chances, strict=True):
        if (source := known.get(word.lower())) and (chance >= _PLAUSIBLE or word.isdigit()):
            yield Identifier(token.start, token.end, source.label, round(float(chance), 3))
