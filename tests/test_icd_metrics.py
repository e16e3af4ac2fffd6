import tracemalloc
from fractions import Fraction
from unittest.mock import patch

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spacy_clinical.icd import metrics
from spacy_clinical.icd.metrics import count_by_note, measure, tune_threshold

STEPS = numpy.linspace(0, 1, 100, dtype="float32")
# Two diagnoses, a diagnosis without gold, a procedure, and a diagnosis that the corpus never uses.
GOLD = numpy.array([[1, 0, 0, 1, 0], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0]], dtype=bool)
SCORES = numpy.array([[0.8, 0.6, 0, 0.3, 0.9], [0.7, 0, 0.2, 0.1, 0], [0.7, 0, 0, 0, 0]], dtype="float32")
PROCEDURES = numpy.array([0, 0, 0, 1, 0], dtype=bool)
IN_CORPUS = numpy.array([1, 1, 1, 1, 0], dtype=bool)


@st.composite
def tied_arrays(draw):
    shape = draw(st.tuples(st.integers(1, 6), st.integers(1, 20)))
    values = st.sampled_from([0.0, -0.0, 2.0**-100, *STEPS[[1, 33, 70]].tolist(), 0.5, 1.0])
    return draw(arrays(bool, shape, fill=st.nothing())), draw(arrays("float32", shape, elements=values))


def measure_diagnoses(gold, scores, threshold=0.5):
    return measure(gold, scores, threshold, procedures=numpy.zeros(numpy.shape(gold)[1], dtype=bool))


def test_a_case_worked_by_hand():
    assert count_by_note(GOLD, SCORES, 0.5).tolist() == [[1, 2, 1], [1, 0, 1], [0, 1, 0]]
    assert measure(GOLD, SCORES, 0.5, procedures=PROCEDURES, in_corpus=IN_CORPUS) == pytest.approx(
        {
            "auc_macro": (0.75 + 0.25 + 1) / 3,
            "auc_micro": (8 + 7.5 + 6 + 2) / 32,
            "f1_macro_mullenbach": 2 * (1 / 6) * (1 / 4) / (1 / 6 + 1 / 4),
            "f1_macro_edin": 0.8 / 3,
            "f1_micro": 4 / 9,
            "p_micro": 2 / 5,
            "r_micro": 2 / 4,
            "f1_diagnosis": 4 / 8,
            "f1_procedure": 0,
            "p_at_5": 3 / 15,
            "p_at_8": 3 / 24,
            "p_at_15": 3 / 45,
            "map": ((1 / 2 + 2 / 4) / 2 + 1 / 2) / 2,
            "map_diagnosis": (1 / 2 + 1 / 2) / 2,
            "map_procedure": 1,
        }
    )


@pytest.mark.parametrize("decimals", [1, 6])
@pytest.mark.parametrize("block", [100, 1 << 20])
def test_scikit_learn_agrees(decimals, block):
    sklearn = pytest.importorskip("sklearn.metrics")
    random = numpy.random.default_rng(decimals)
    procedures, in_corpus = random.random(40) < 0.3, random.random(40) < 0.8
    gold = (random.random((60, 40)) < numpy.linspace(0, 0.3, 40)) & in_corpus
    scores = (0.7 * random.random(gold.shape) + 0.3 * gold).round(decimals).astype("float32")
    assigned, present = scores >= 0.5, gold.any(axis=0)
    with patch.object(metrics, "_BLOCK_CELLS", block):
        result = measure(gold, scores, 0.5, procedures=procedures, in_corpus=in_corpus)

    def prf(columns, average):
        return sklearn.precision_recall_fscore_support(
            gold[:, columns], assigned[:, columns], average=average, zero_division=0
        )[:3]

    precision, recall, _ = prf(in_corpus, "macro")
    expected = {
        "auc_macro": sklearn.roc_auc_score(gold[:, present], scores[:, present]),
        "auc_micro": sklearn.roc_auc_score(gold[:, in_corpus], scores[:, in_corpus], average="micro"),
        "f1_macro_mullenbach": 2 * precision * recall / (precision + recall),
        "f1_macro_edin": prf(present, "macro")[2],
        **dict(zip(("p_micro", "r_micro", "f1_micro"), prf(slice(None), "micro"), strict=True)),
        "f1_diagnosis": prf(~procedures, "micro")[2],
        "f1_procedure": prf(procedures, "micro")[2],
    }
    if decimals == 6:
        coded = gold.any(axis=1)
        expected["map"] = sklearn.average_precision_score(gold[coded], scores[coded], average="samples")
    assert (in_corpus & ~present).any()
    assert {name: result[name] for name in expected} == pytest.approx(expected)


@given(tied_arrays())
def test_ranked_measures_follow_a_stable_sort(case):
    gold, scores = case
    hits, precisions = [], []
    for true, row in zip(gold, scores, strict=True):
        hits.append([true[column] for column in numpy.argsort(-row, kind="stable") if row[column]])
        if true.any():
            ranks = [rank for rank, hit in enumerate(hits[-1], 1) if hit]
            precisions.append(sum(count / rank for count, rank in enumerate(ranks, 1)) / true.sum())
    with patch.object(metrics, "_BLOCK_CELLS", 10):
        result = measure_diagnoses(gold, scores)
    assert result["map"] == (pytest.approx(numpy.mean(precisions)) if precisions else None)
    for depth in (5, 8, 15):
        assert result[f"p_at_{depth}"] == pytest.approx(numpy.mean([sum(each[:depth]) / depth for each in hits]))


@given(tied_arrays())
def test_the_tuned_threshold_is_the_first_best_of_the_steps(case):
    gold, scores = case

    def f1(step):
        assigned = (scores >= step) & (scores > 0)
        return Fraction(int((assigned & gold).sum()), int(assigned.sum() + gold.sum()) or 1)

    best = max(STEPS, key=f1)
    with patch.object(metrics, "_BLOCK_CELLS", 10):
        threshold = tune_threshold(gold, scores)
        tp, fp, fn = count_by_note(gold, scores, threshold).sum(axis=0).tolist()
    assert threshold == (best if f1(best) else 0.5)
    assert Fraction(tp, 2 * tp + fp + fn or 1) == f1(best)


def test_map_stops_at_a_thousand_codes_of_each_kind():
    gold = numpy.zeros((1, 1500), dtype=bool)
    gold[0, [999, 1000]] = True
    result = measure(gold, numpy.full(gold.shape, 0.5), 0.5, procedures=numpy.arange(1500) >= 1000)
    assert [result[name] for name in ("map", "map_diagnosis", "map_procedure")] == pytest.approx([0.0005, 0.001, 1])


@pytest.mark.parametrize(("threshold", "counts"), [(numpy.float64(0.7), [1, 0, 2]), (0, [2, 0, 1])])
def test_a_score_at_the_threshold_is_assigned_unless_it_is_zero(threshold, counts):
    assert count_by_note([[True] * 3], numpy.float32([[0.7, 1e-30, 0]]), threshold).tolist() == [counts]


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 0), (2, 3)])
def test_undefined_measures_are_none(shape):
    gold, scores = numpy.zeros(shape, dtype=bool), numpy.zeros(shape)
    defined = {name for name, value in measure_diagnoses(gold, scores).items() if value is not None}
    assert defined == ({"p_at_5", "p_at_8", "p_at_15"} if shape[0] else set())
    assert tune_threshold(gold, scores) == 0.5
    assert count_by_note(gold, scores, 0.5).shape == (shape[0], 3)


@pytest.mark.parametrize("value", [numpy.nan, numpy.inf, -0.1, 1.1])
def test_a_score_out_of_range_is_located(value):
    scores = SCORES.copy()
    scores[2, 1] = value
    for function in (tune_threshold, measure_diagnoses, lambda *given: count_by_note(*given, 0.5)):
        with patch.object(metrics, "_BLOCK_CELLS", 1), pytest.raises(ValueError, match="note 2, column 1"):
            function(GOLD, scores)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gold", GOLD[:1]),
        ("gold", SCORES),
        ("scores", SCORES[0]),
        ("threshold", numpy.nan),
        ("procedures", PROCEDURES.astype(int)),
        ("in_corpus", IN_CORPUS[1:]),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must"):
        measure(**{"gold": GOLD, "scores": SCORES, "threshold": 0.5, "procedures": PROCEDURES, name: value})


def test_measuring_needs_less_memory_than_the_scores():
    scores = numpy.random.default_rng(0).random((3000, 4000), dtype="float32")
    gold = scores > 0.997
    tracemalloc.start()
    try:
        result = measure_diagnoses(gold, scores, tune_threshold(gold, scores))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result["auc_micro"] == result["auc_macro"] == 1
    assert peak < scores.nbytes
