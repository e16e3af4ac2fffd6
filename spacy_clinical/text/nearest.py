"""Finds the vocabulary word that is spelt most like an unknown one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Self

import numpy
from jellyfish import hamming_distance, jaro_winkler_similarity

_CACHED_WORDS = 100_000
# Characters that share a bin count as equal, which can only raise a bound.
_BINS = 128
_PREFIX = 4
_ROUNDING = 1e-5


def _can_bound(word: str) -> bool:
    """Whether its counts fit a byte, and jellyfish, which joins a letter and its marks, sees `len(word)` characters."""
    return len(word) < 256 and hamming_distance(word, "") == len(word)


class NearestWord:
    """Gives the index of the most Jaro-Winkler-similar word, the earliest of equals, or None if none is similar at all.

    The result is that of comparing with every word, but most are ruled out by an upper bound on their similarity.
    """

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._words = list(vocabulary)
        size = len(self._words)
        lengths = numpy.fromiter(map(len, self._words), numpy.int64, size)
        bins = numpy.frombuffer("".join(self._words).encode("utf-32-le"), "<u4") % _BINS
        owners = numpy.repeat(numpy.arange(size), lengths)
        positions = numpy.arange(len(bins)) - (lengths.cumsum() - lengths)[owners]
        self._counts = numpy.zeros((_BINS, size), numpy.uint8)
        numpy.add.at(self._counts, (bins, owners), 1)
        self._prefixes = numpy.full((_PREFIX, size), _BINS, numpy.uint8)
        early = positions < _PREFIX
        self._prefixes[positions[early], owners[early]] = bins[early]
        self._inverse_lengths = 1 / lengths.clip(1).astype(numpy.float32)
        self._unbounded = numpy.flatnonzero([not _can_bound(word) for word in self._words])
        self._cached_search = lru_cache(_CACHED_WORDS)(self._search)

    def __call__(self, word: str) -> int | None:
        return self._cached_search(word)

    def __reduce__(self) -> tuple[type[Self], tuple[list[str]]]:
        # The cache holds words of notes, so it stays behind.
        return type(self), (self._words,)

    def _search(self, word: str) -> int | None:
        nearest, best = None, 0.0
        for index, bound in _falling(self._bounds(word)) if word else ():
            if bound + _ROUNDING < best:
                break
            similarity = jaro_winkler_similarity(word, self._words[index])
            if similarity > best or (similarity == best and nearest is not None and index < nearest):
                nearest, best = index, similarity
        return nearest

    def _bounds(self, word: str) -> numpy.ndarray:
        """Each word's similarity if all the characters that it shares with `word` matched, and in order."""
        size = len(self._words)
        if not _can_bound(word):
            return numpy.ones(size, numpy.float32)
        bins = [ord(character) % _BINS for character in word]
        shared = numpy.zeros(size, numpy.uint8)
        for row, count in Counter(bins).items():
            shared += numpy.minimum(self._counts[row], numpy.full(size, count, numpy.uint8))
        prefix, agrees = numpy.zeros(size, numpy.uint8), numpy.ones(size, bool)
        for theirs, ours in zip(self._prefixes, bins, strict=False):
            agrees &= theirs == ours
            prefix += agrees
        jaro = (shared * (self._inverse_lengths + 1 / len(word)) + (shared > 0)) / 3
        bounds = jaro + prefix * (1 - jaro) / 10
        bounds[self._unbounded] = 1
        return bounds


def _falling(bounds: numpy.ndarray) -> Iterator[tuple[int, float]]:
    """The positive bounds and their indices, highest first. Sorted band by band, as a search seldom gets far."""
    ceiling = numpy.inf
    for floor in (0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.0):
        band = numpy.flatnonzero((bounds > floor) & (bounds <= ceiling))
        band = band[numpy.argsort(-bounds[band])]
        yield from zip(band.tolist(), bounds[band].tolist(), strict=True)
        ceiling = floor
