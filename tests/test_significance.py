from fractions import Fraction
from itertools import product
from unittest.mock import patch

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.evaluation import significance
from spacy_clinical.evaluation.significance import approximate_randomisation

COUNTS = st.tuples(*[st.integers(0, 4)] * 3)


def exact_p_value(pairs):
    """Every swap, in exact fractions."""

    def f1(notes):
        tp, fp, fn = map(sum, zip(*notes, strict=True))
        return Fraction(2 * tp, 2 * tp + fp + fn or 1)

    differences = []
    for swapped in product(*[(pair, pair[::-1]) for pair in pairs]):
        first, second = zip(*swapped, strict=True)
        differences.append(abs(f1(first) - f1(second)))
    return sum(each >= differences[0] for each in differences) / len(differences)


@given(st.lists(st.tuples(COUNTS, COUNTS), min_size=1, max_size=6))
def test_the_p_value_is_near_that_of_every_swap(pairs):
    first, second = zip(*pairs, strict=True)
    assert approximate_randomisation(first, second) == pytest.approx(exact_p_value(pairs), abs=0.02)


def test_differences_that_only_round_apart_are_ties():
    # F1 is 1 against 1/3, or after one swap 0 against 2/3, and as floats 1 - 1/3 > 2/3.
    first, second = [[0, 0, 0], [1, 0, 0]], [[1, 2, 0], [0, 0, 2]]
    assert approximate_randomisation(first, second) == 1


def test_identical_systems_do_not_differ():
    assert approximate_randomisation([[3, 1, 2]] * 5, [[3, 1, 2]] * 5) == 1


def test_the_p_value_is_never_zero():
    assert approximate_randomisation([[2, 0, 0]] * 60, [[1, 1, 1]] * 60) == 1 / 10_000


def test_the_result_depends_on_the_seed_but_not_on_order_or_block_size():
    first, second = numpy.random.default_rng(0).integers(0, 9, (2, 50, 3), dtype="uint8")
    expected = approximate_randomisation(first, second)
    assert approximate_randomisation(second, first) == expected
    assert approximate_randomisation(first, second, seed=1) != expected
    with patch.object(significance, "_BLOCK_CELLS", 777):
        assert approximate_randomisation(first, second) == expected


@pytest.mark.parametrize(
    ("second", "shuffles", "message"),
    [
        ([[1, 0, 0]] * 2, 9, "share their notes"),
        ([[1, 0]], 9, "shape"),
        ([[1, -1, 0]], 9, "note 0"),
        ([[0.9, 0.8, 0.85]], 9, "whole counts"),
        ([[numpy.nan, 0, 0]], 9, "whole counts"),
        ([[1, 0, 0]], 0, "shuffles"),
    ],
)
def test_bad_input_is_refused(second, shuffles, message):
    with pytest.raises(ValueError, match=message):
        approximate_randomisation([[1, 0, 0]], second, shuffles=shuffles)
