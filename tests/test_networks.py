import itertools
import math

import pytest
import torch

from spacy_clinical.nn import crf
from spacy_clinical.nn.rnn import BiRNN
from spacy_clinical.nn.storage import dump_weights, load_weights

TAGS = 5
LENGTHS = torch.tensor([4, 2, 1])


@pytest.fixture(params=[1.0, 15.0])
def scores(request):
    torch.manual_seed(0)
    return torch.randn(3, 4, TAGS) * request.param, crf.constrain(torch.randn(TAGS, TAGS))


def every_path(emissions, transitions):
    paths = list(itertools.product(range(TAGS), repeat=len(emissions)))
    totals = [
        sum(emissions[step, tag] for step, tag in enumerate(path))
        + sum(transitions[pair] for pair in itertools.pairwise(path))
        for path in paths
    ]
    return torch.tensor(paths), torch.stack(totals).double().softmax(dim=0)


def test_marginals_match_enumeration(scores):
    emissions, transitions = scores
    marginals = crf.marginals(emissions, transitions, LENGTHS)
    for row, length in enumerate(LENGTHS):
        paths, chances = every_path(emissions[row, :length], transitions)
        expected = torch.einsum("p,pst->st", chances, torch.nn.functional.one_hot(paths).double())
        torch.testing.assert_close(marginals[row, :length], expected.float(), atol=1e-4, rtol=0)


def test_likelihood_of_partial_labels_matches_enumeration(scores):
    emissions, transitions = scores
    allowed = torch.ones(3, 4, TAGS, dtype=torch.bool)
    allowed[:, 0] = torch.arange(TAGS) == 1
    expected = 0
    for row, length in enumerate(LENGTHS):
        paths, chances = every_path(emissions[row, :length], transitions)
        expected -= math.log(chances[paths[:, 0] == 1].sum())
    assert crf.negative_log_likelihood(emissions, transitions, LENGTHS, allowed) == pytest.approx(expected, rel=1e-4)


def test_an_inside_tag_follows_only_its_own_label():
    possible = crf.constrain(torch.zeros(TAGS, TAGS)) == 0
    assert possible[:, 2].tolist() == [False, True, True, False, False]
    assert possible[:, [0, 1, 3]].all()


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_birnn_equals_torch_on_unpadded_rows(cell):
    ours = BiRNN(cell=cell, input_width=3, hidden_width=2)
    reference = type(ours.rightward)(3, 2, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": weights for name, weights in ours.leftward.state_dict().items()}
    reference.load_state_dict({**ours.rightward.state_dict(), **leftward})
    inputs = torch.randn(3, 4, 3)
    states = ours(inputs, LENGTHS)
    for row, length in enumerate(LENGTHS):
        torch.testing.assert_close(states[row, :length], reference(inputs[row, :length])[0])


def test_int8_storage_is_small_close_and_stable():
    torch.manual_seed(0)
    weights = {"matrix": torch.randn(200, 100) * torch.rand(200, 1), "bias": torch.randn(100)}
    stored = dump_weights(weights, int8=True)
    loaded = load_weights(stored)
    assert len(stored) < 0.3 * len(dump_weights(weights))
    assert torch.equal(loaded["bias"], weights["bias"])
    assert ((loaded["matrix"] - weights["matrix"]).abs().amax(1) <= weights["matrix"].abs().amax(1) / 200).all()
    assert dump_weights(loaded, int8=True) == stored


def test_viterbi_matches_enumeration(scores):
    emissions, transitions = scores
    indicators = crf.best_path_indicators(emissions, transitions, LENGTHS)
    assert (indicators.sum(dim=-1) == 1).all()
    for row, length in enumerate(LENGTHS):
        paths, chances = every_path(emissions[row, :length], transitions)
        assert indicators[row, :length].argmax(dim=-1).tolist() == paths[chances.argmax()].tolist()
