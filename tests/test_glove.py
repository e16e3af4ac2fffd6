import itertools

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.nn import glove
from spacy_clinical.nn.glove import train_glove


def count(sequences, n_items, window):
    return glove._count_pairs(map(numpy.array, sequences), n_items, window).toarray()


def test_counts_fall_with_distance_and_stop_at_the_end_of_a_sequence():
    assert count([[0, 1, 0, 2], [2, 1]], 3, 2).tolist() == [[1, 2, 1], [2, 0, 1.5], [1, 1.5, 0]]


def test_without_a_window_each_pair_counts_once():
    assert count([[0, 1, 2], [2, 0], [1]], 3, None).tolist() == [[0, 1, 2], [1, 0, 1], [2, 1, 0]]


@given(st.lists(st.lists(st.integers(0, 4), max_size=8), max_size=6), st.none() | st.integers(1, 9), st.integers(1, 20))
def test_counts_equal_a_plain_loop_whatever_the_chunks(sequences, window, chunk_items):
    expected = numpy.zeros((5, 5))
    for sequence in sequences:
        for (here, item), (there, context) in itertools.permutations(enumerate(sequence), 2):
            distance = abs(here - there)
            expected[item, context] += 1 if window is None else (distance <= window) / distance
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(glove, "_CHUNK_ITEMS", chunk_items)
        numpy.testing.assert_allclose(count(sequences, 5, window), expected, rtol=1e-5)


def test_steps_follow_autograd_and_adagrad_on_the_published_loss():
    table = torch.randn(7, 4, generator=torch.Generator().manual_seed(0))
    reference = table.clone().requires_grad_()
    squares = torch.full_like(table, 0.01)
    optimizer = torch.optim.Adagrad([reference], lr=0.15, initial_accumulator_value=0.01)
    items, contexts, counts = [0, 0, 2], [3, 4, 4], torch.tensor([0.5, 16, 400])
    weights = torch.tensor([0.005**0.75, 0.16**0.75, 1])
    for _ in range(3):
        glove._adagrad_step(table, squares, torch.tensor(items + contexts), counts)
        left, right = reference[items], reference[contexts]
        errors = (left[:, :3] * right[:, :3]).sum(1) + left[:, 3] + right[:, 3] - counts.log()
        optimizer.zero_grad()
        (weights * errors**2 / 2).sum().backward()
        optimizer.step()
    torch.testing.assert_close(table, reference.detach())


@pytest.mark.parametrize("window", [3, None])
def test_items_that_share_contexts_end_up_closer(window):
    """Items `topic` and `topic + 6` never meet, but keep the same company."""
    rng = numpy.random.default_rng(0)
    sequences = [
        rng.permutation([item, *(12 + 5 * (item % 6) + rng.choice(5, 3, replace=False))])
        for item in rng.integers(12, size=1200)
    ]
    vectors = torch.nn.functional.normalize(train_glove(iter(sequences), 42, 16, window=window, epochs=5)[:12])
    assert (vectors @ vectors.T).fill_diagonal_(-1).argmax(1).tolist() == [*range(6, 12), *range(6)]


def test_the_seed_alone_decides():
    def train(seed):
        return train_glove([numpy.array([0, 1, 2, 1])], 4, 5, window=2, epochs=2, seed=seed)

    state = torch.get_rng_state()
    assert torch.equal(train(1), train(1))
    assert not torch.equal(train(1), train(2))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("window", [2, None])
@pytest.mark.parametrize("sequences", [[], [[]], [[1], [2]]])
def test_items_that_meet_nothing_keep_small_vectors(sequences, window):
    vectors = train_glove(map(numpy.array, sequences), 3, 10, window=window, epochs=2)
    assert vectors.shape == (3, 10)
    assert 0 < vectors.abs().max() <= 0.1


@pytest.mark.parametrize("sequence", [[0, 3], [-1, 0], [0.5, 1], [[0, 1]]])
def test_a_bad_sequence_is_named(sequence):
    with pytest.raises(ValueError, match="Sequence 2 is not a row of integers from 0 to 2"):
        train_glove([numpy.array([0, 1]), numpy.array(sequence)], 3, 4, window=2, epochs=1)


def test_a_window_of_nothing_is_refused():
    with pytest.raises(ValueError, match="window 0"):
        train_glove([], 3, 4, window=0, epochs=1)
