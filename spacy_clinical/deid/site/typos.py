"""Looks a word up among many, through typing slips, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable

from jellyfish import damerau_levenshtein_distance, jaro_winkler_similarity, metaphone

_SHORTEST = 4
_LONGEST = 60
_SOUNDS_ALIKE = 0.75


def _keys(word: str) -> set[str]:
    """Two words that are one slip apart have one of these in common."""
    keys = {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}
    return keys | {f" {metaphone(word)}"} if word.isalpha() and word.isascii() and len(word) > 5 else keys


def _is_slip(written: str, meant: str) -> bool:
    distance = damerau_levenshtein_distance(written, meant)
    if not meant.isalpha():
        return distance <= 1
    if distance <= 1 + (len(meant) >= 8):
        return True
    # Kathryn for Catherine.
    return metaphone(written) == metaphone(meant) and jaro_winkler_similarity(written, meant) >= _SOUNDS_ALIKE


class TypoIndex:
    def __init__(self, words: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for word in words:
            for key in _keys(word) if _SHORTEST <= len(word) <= _LONGEST else ():
                self._by_key[key].append(word)

    def find(self, written: str) -> list[str]:
        if not self._by_key or not _SHORTEST - 1 <= len(written) <= _LONGEST + 1:
            return []
        near = {word for key in _keys(written) for word in self._by_key.get(key, ())}
        return sorted(word for word in near if _is_slip(written, word))
