"""Shares with 95% confidence intervals, for notes that come in clusters: one patient's notes leak alike."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy

_RESAMPLES = 2000
_TAILS = (0.025, 0.975)
# Resampling fewer patients than this understates the doubt.
_ENOUGH_PATIENTS = 20


def wilson(share: float, trials: float) -> tuple[float, float]:
    spread = NormalDist().inv_cdf(_TAILS[1]) ** 2 / trials
    middle, half = share + spread / 2, sqrt(spread * share * (1 - share) + spread**2 / 4)
    return max(0.0, (middle - half) / (1 + spread)), min(1.0, (middle + half) / (1 + spread))


class Shares:
    """A tally counts `(name, "hits")` out of `(name, "all")`, which fall in `(name, "units")` independent units."""

    def __init__(self, patients: Sequence[Counter[tuple[str, str]]], *, is_random: bool) -> None:
        keys = sorted({key for tally in patients for key in tally})
        self._columns = {key: column for column, key in enumerate(keys)}
        self._counts = numpy.array([[tally[key] for key in keys] for tally in patients], dtype="float64")
        self._resampled = None
        if is_random:
            random, count = numpy.random.default_rng(0), len(patients)
            draws = (numpy.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
            self._resampled = numpy.array([weights @ self._counts for weights in draws])

    def _column(self, counts: numpy.ndarray, *key: str) -> numpy.ndarray:
        return counts[:, self._columns[key]] if key in self._columns else numpy.zeros(len(counts))

    def _interval(self, name: str, share: float) -> list[float] | None:
        """The bootstrap's, widened to Wilson's. Alone it would claim certainty wherever nothing was missed."""
        if self._resampled is None:
            return None
        hits, totals = (self._column(self._resampled, name, part) for part in ("hits", "all"))
        low, high = numpy.quantile(hits[totals > 0] / totals[totals > 0], _TAILS)
        units = self._column(self._counts, name, "units")
        patients = int(numpy.count_nonzero(units))
        least, most = wilson(share, units.sum() if patients >= _ENOUGH_PATIENTS else max(1, patients))
        return [float(min(low, least)), float(max(high, most))]

    def of(self, name: str) -> dict[str, Any]:
        hits, total = (int(self._column(self._counts, name, part).sum()) for part in ("hits", "all"))
        share = hits / total if total else None
        interval = None if share is None else self._interval(name, share)
        return {"value": share, "interval": interval, "count": hits, "of": total}
