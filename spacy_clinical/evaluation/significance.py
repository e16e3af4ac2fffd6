"""Whether two systems differ by more than chance."""

import numpy
from numpy import ndarray
from numpy.typing import ArrayLike

_BLOCK_CELLS = 1 << 20
# Equal differences reached through other fractions can round apart, and must still count as equal.
_TOLERANCE = 1e-14


def approximate_randomisation(first: ArrayLike, second: ArrayLike, *, shuffles: int = 9999, seed: int = 0) -> float:
    """The two-sided p-value of the difference in micro-F1 (Noreen, 1989).

    Each system is (notes, 3): true positives, false positives and false negatives, for the same notes in the same
    order. A shuffle swaps each note between the systems with even odds.
    """
    if shuffles < 1:
        raise ValueError(f"shuffles must be at least 1, not {shuffles}")
    first, second = _f1_terms("first", first), _f1_terms("second", second)
    if len(first) != len(second):
        raise ValueError(f"the systems must share their notes, but one has {len(first)} and the other {len(second)}")
    first_total, second_total = first.sum(axis=0), second.sum(axis=0)
    observed = abs(_f1(first_total) - _f1(second_total))
    changes = (second - first)[(first != second).any(axis=1)]
    random = numpy.random.default_rng(seed)
    block = _BLOCK_CELLS // max(len(changes), 1) + 1
    hits = 0
    for done in range(0, shuffles, block):
        moved = (random.random((min(block, shuffles - done), len(changes))) < 0.5) @ changes
        hits += int((abs(_f1(first_total + moved) - _f1(second_total - moved)) >= observed - _TOLERANCE).sum())
    return (hits + 1) / (shuffles + 1)


def _f1_terms(name: str, given: ArrayLike) -> ndarray:
    """Each note's part of F1's numerator and denominator. Floats multiply faster, and hold whole numbers exactly."""
    counts = numpy.asarray(given, dtype=numpy.float64)
    if counts.ndim != 2 or counts.shape[1] != 3:
        raise ValueError(f"{name} must have the shape (notes, 3), not {counts.shape}")
    valid = (numpy.isfinite(counts) & (counts >= 0) & (counts == counts.round())).all(axis=1)
    if not valid.all():
        raise ValueError(f"{name} must hold whole counts of 0 or more, but note {valid.argmin()} does not")
    tp, fp, fn = counts.T
    return numpy.stack([2 * tp, 2 * tp + fp + fn], axis=1)


def _f1(terms: ndarray) -> ndarray:
    return terms[..., 0] / numpy.maximum(terms[..., 1], 1)
