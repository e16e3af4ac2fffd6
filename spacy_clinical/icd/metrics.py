"""The measures of the ICD coding literature, on arrays of (notes, columns).

`gold` is boolean and `scores` lie in [0, 1]. A score of 0 means "not scored": that code is never assigned or ranked.
Work goes by blocks of notes, so nothing the size of the inputs is made.
"""

from collections.abc import Iterable, Iterator

import numpy
from numpy import ndarray

_THRESHOLDS = numpy.linspace(0, 1, 100, dtype=numpy.float32)
# Not a subnormal, which equals 0 in a process that flushes those.
_SMALLEST_SCORE = numpy.finfo(numpy.float32).smallest_normal
_PRECISION_DEPTHS = (5, 8, 15)
_MAP_DEPTH = 1000
_BLOCK_CELLS = 1 << 20


def tune_threshold(gold: ndarray, scores: ndarray) -> float:
    """The lowest of 100 even steps from 0 to 1 with the best micro-F1, or 0.5 if no gold code was scored."""
    gold, scores = _checked(gold, scores)
    cuts = numpy.maximum(_THRESHOLDS, _SMALLEST_SCORE)
    of_gold = numpy.sort(scores[gold])
    correct = len(of_gold) - numpy.searchsorted(of_gold, cuts)
    if not correct.any():
        return 0.5
    assigned = scores.size - sum(numpy.sort(scores[rows], axis=None).searchsorted(cuts) for rows in _blocks(scores))
    return float(_THRESHOLDS[numpy.argmax(correct / (assigned + len(of_gold)))])


def count_by_note(gold: ndarray, scores: ndarray, threshold: float) -> ndarray:
    """(notes, 3): true positives, false positives and false negatives."""
    return _count(*_checked(gold, scores), threshold)[0]


def measure(
    gold: ndarray, scores: ndarray, threshold: float, *, procedures: ndarray, in_corpus: ndarray | None = None
) -> dict[str, float | None]:
    """Every measure, with None where one is undefined.

    Columns outside `in_corpus` are left out of the AUCs and macro-F1s, and count everywhere else.
    Equal scores rank in column order, so that order must not depend on the gold.
    """
    gold, scores = _checked(gold, scores)
    everything = numpy.ones(gold.shape[1], dtype=bool)
    procedures = _checked_flags("procedures", procedures, everything.shape)
    in_corpus = everything if in_corpus is None else _checked_flags("in_corpus", in_corpus, everything.shape)
    counts = _count(gold, scores, threshold)[1]
    tp, fp, fn = counts.sum(axis=0)
    hits = _ranked_hits(gold, scores, everything)
    return {
        "auc_macro": _macro_auc(gold, scores, in_corpus),
        "auc_micro": _micro_auc(gold, scores, in_corpus),
        "f1_macro_mullenbach": _f1_of_means(counts[in_corpus]),
        "f1_macro_edin": _mean_f1(counts[in_corpus]),
        "f1_micro": _micro_f1(counts),
        "p_micro": _ratio(tp, tp + fp),
        "r_micro": _ratio(tp, tp + fn),
        "f1_diagnosis": _micro_f1(counts[~procedures]),
        "f1_procedure": _micro_f1(counts[procedures]),
        **{f"p_at_{depth}": _ratio(hits[:, :depth].sum(), depth * len(hits)) for depth in _PRECISION_DEPTHS},
        "map": _mean_average_precision(hits, gold.sum(axis=1)),
        **{
            name: _mean_average_precision(_ranked_hits(gold, scores, kind), gold.sum(axis=1, where=kind))
            for name, kind in (("map_diagnosis", ~procedures), ("map_procedure", procedures))
        },
    }


def _checked(gold: ndarray, scores: ndarray) -> tuple[ndarray, ndarray]:
    scores = numpy.asarray(scores, dtype=numpy.float32)
    if scores.ndim != 2:
        raise ValueError(f"scores must have the shape (notes, columns), not {scores.shape}")
    for rows in _blocks(scores):
        valid = (scores[rows] >= 0) & (scores[rows] <= 1)
        if not valid.all():
            note, column = numpy.argwhere(~valid)[0] + (rows.start, 0)
            raise ValueError(f"scores must lie in [0, 1], but note {note}, column {column} is {scores[note, column]}")
    return _checked_flags("gold", gold, scores.shape), scores


def _checked_flags(name: str, flags: ndarray, shape: tuple[int, ...]) -> ndarray:
    flags = numpy.asarray(flags)
    if flags.shape != shape or (flags.size and flags.dtype != bool):
        raise ValueError(f"{name} must be bool of shape {shape}, not {flags.dtype} of shape {flags.shape}")
    return flags.astype(bool, copy=False)


def _blocks(array: ndarray, at_least: int = 0) -> Iterator[slice]:
    size = max(_BLOCK_CELLS, at_least) // max(array.shape[1], 1) + 1
    return (slice(start, start + size) for start in range(0, len(array), size))


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _count(gold: ndarray, scores: ndarray, threshold: float) -> tuple[ndarray, ndarray]:
    """True positives, false positives and false negatives: by note, and by column."""
    if not 0 <= threshold <= 1:
        raise ValueError(f"the threshold must lie in [0, 1], not {threshold}")
    # In the scores' own precision, or a score of 0.7 would fall short of a threshold of 0.7.
    cut = numpy.maximum(numpy.float32(threshold), _SMALLEST_SCORE)
    by_note, by_column = (numpy.zeros((length, 3), dtype=numpy.int64) for length in gold.shape)
    for rows in _blocks(scores):
        true, assigned = gold[rows], scores[rows] >= cut
        for outcome, cells in enumerate((assigned & true, assigned & ~true, ~assigned & true)):
            by_note[rows, outcome] = cells.sum(axis=1)
            by_column[:, outcome] += cells.sum(axis=0)
    return by_note, by_column


def _micro_f1(counts: ndarray) -> float | None:
    tp, fp, fn = counts.sum(axis=0)
    return _ratio(2 * tp, 2 * tp + fp + fn)


def _f1_of_means(counts: ndarray) -> float | None:
    """Mullenbach et al.: the harmonic mean of macro precision and recall, to which a code without gold adds 0."""
    if not counts.any():
        return None
    tp, fp, fn = counts.T
    precision, recall = ((tp / numpy.maximum(tp + errors, 1)).mean() for errors in (fp, fn))
    return _ratio(2 * precision * recall, precision + recall) or 0.0


def _mean_f1(counts: ndarray) -> float | None:
    """Edin et al.: the mean F1 of the codes that have gold."""
    tp, fp, fn = counts[counts[:, 0] + counts[:, 2] > 0].T
    return _ratio((2 * tp / (2 * tp + fp + fn)).sum(), len(tp))


def _auc(of_gold: ndarray, blocks: Iterable[ndarray]) -> float | None:
    """How often a gold cell outscores one that is not, a tie counting half. The blocks hold both kinds."""
    of_gold = numpy.sort(of_gold)
    positives, cells, half_wins = len(of_gold), 0, 0
    for block in blocks:
        ordered = numpy.sort(block, axis=None)
        cells += len(ordered)
        half_wins += int(ordered.searchsorted(of_gold, "left").sum() + ordered.searchsorted(of_gold, "right").sum())
    # Gold cells met each other too, for one half win per ordered pair.
    return _ratio(half_wins - positives**2, 2 * positives * (cells - positives))


def _micro_auc(gold: ndarray, scores: ndarray, chosen: ndarray) -> float | None:
    notes, columns = gold.nonzero()
    of_gold = scores[notes, columns][chosen[columns]]
    # Every block is searched for every gold score, so smaller blocks would take quadratic time.
    return _auc(of_gold, (scores[rows].compress(chosen, axis=1) for rows in _blocks(scores, at_least=len(of_gold))))


def _macro_auc(gold: ndarray, scores: ndarray, chosen: ndarray) -> float | None:
    aucs = (_auc(scores[gold[:, column], column], [scores[:, column]]) for column in numpy.flatnonzero(chosen))
    defined = [auc for auc in aucs if auc is not None]
    return _ratio(sum(defined), len(defined))


def _ranked_hits(gold: ndarray, scores: ndarray, chosen: ndarray) -> ndarray:
    """(notes, ranks): whether each of a note's best-scored codes among the chosen columns is gold."""
    columns = numpy.flatnonzero(chosen)
    depth = min(_MAP_DEPTH, len(columns))
    hits = numpy.zeros((len(gold), depth), dtype=bool)
    for rows in _blocks(scores) if depth else ():
        # Positive floats sort as their bits do. With the column in the low half of the key, a partial sort is stable.
        bits = numpy.abs(scores[rows].take(columns, axis=1)).view(numpy.int32)
        keys = (-bits.astype(numpy.int64) << 32) + columns
        keys.partition(depth - 1, axis=1)
        best = numpy.sort(keys[:, :depth], axis=1)
        hits[rows] = numpy.take_along_axis(gold[rows], best & 0xFFFFFFFF, axis=1) & (best < 0)
    return hits


def _mean_average_precision(hits: ndarray, gold_counts: ndarray) -> float | None:
    notes, ranks = hits.nonzero()
    hits_so_far = numpy.arange(1, len(notes) + 1) - numpy.searchsorted(notes, notes)
    return _ratio((hits_so_far / (ranks + 1) / gold_counts[notes]).sum(), (gold_counts > 0).sum())
