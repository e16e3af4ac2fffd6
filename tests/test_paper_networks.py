"""The coding paper's equations, against values worked out without our modules."""

import math
from math import cosh, exp, log, tanh

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_clinical.icd.initialisers import log_cooccurrence, make_glove, make_nmf
from spacy_clinical.icd.loss import make_coding_loss
from spacy_clinical.nn import han
from spacy_clinical.nn.attention import VARIANTS, AttentionPooling
from spacy_clinical.nn.mogrifier import MogrifierLSTM

CODES = ["428.0", "428.22", "42.81", "401.9"]
LOGITS = torch.tensor([0.8, 0.4, 0.1, 0.5]).logit()


def loss(**settings):
    return make_coding_loss(**settings)([LOGITS], [CODES], [{"428.0"}]).item()


def sigmoid(value):
    return 1 / (1 + exp(-value))


def test_cross_entropy():
    expected = -(log(0.8) + log(0.6) + log(0.9) + log(0.5))
    assert loss(tversky_weight=0) == pytest.approx(expected)
    assert loss(tversky_weight=0, bce_over_codes="mean") == pytest.approx(expected / 4)


@pytest.mark.parametrize(("beta", "gamma", "index"), [(0.5, 1.0, 1.8 / 2.4), (0.3, 1.0, 1.8 / 2.24), (1, 2, 2.8 / 3.8)])
def test_log_cosh_tversky(beta, gamma, index):
    # 0.8 is found, 0.2 missed, and 1.0 wrongly assigned.
    assert loss(bce_weight=0, beta=beta, gamma=gamma) == pytest.approx(log(cosh(1 - index)), rel=1e-4)


def test_the_papers_whole_loss():
    # Only 428.22 shares the gold's category. The procedure 42.81 has the same digits, and does not.
    entropy = -(log(0.8) + 0.05 * log(0.4) + 0.95 * log(0.6) + log(0.9) + log(0.5)) / 4
    found, missed, wrong = 0.8 + 0.05 * 0.4, 0.2 + 0.05 * 0.6, 0.95 * 0.4 + 0.1 + 0.5
    tversky = 1 - (found + 1) / (found + 0.5 * missed + 0.5 * wrong + 1)
    settings = {"smoothing": 0.05, "bce_weight": 0.9, "tversky_weight": 0.1, "bce_over_codes": "mean"}
    assert loss(**settings) == pytest.approx(0.9 * entropy + 0.1 * log(cosh(tversky)))


@pytest.mark.parametrize(
    ("gold", "near", "far"),
    [
        ("E878.1", "E878.8", "E879.1"),
        ("39.61", "39.95", "396.1"),
        ("B20", "B20.1", "B2011ZZ"),
        ("0TTB", "0TT10ZZ", "0TB1"),
    ],
)
def test_smoothing_stays_in_its_block(gold, near, far):
    assert make_coding_loss(smoothing=0.05).targets([gold, near, far], {gold}) == [1, 0.05, 0]


@pytest.mark.parametrize("bce_over_codes", ["sum", "mean"])
def test_a_batch_loses_the_mean_of_its_notes(bce_over_codes):
    objective = make_coding_loss(smoothing=0.05, bce_over_codes=bce_over_codes)
    notes = [(LOGITS, CODES, {"428.0"}), (LOGITS[:2], CODES[2:], {"401.9", "250.00"})]
    alone = [objective(*([part] for part in note)) for note in notes]
    assert objective(*zip(*notes, strict=True)) == pytest.approx(sum(alone) / 2)


@pytest.mark.parametrize(("variant", "added"), [("plain", 0), ("max", 0.3 * 2), ("mean", -0.7 * 3), ("max+mean", -1.5)])
def test_attention_variants(variant, added):
    attention = AttentionPooling(1, variant, embedding_width=1)
    weights = {"score.0.weight": 0.5, "score.0.bias": 0.1, "score.2.weight": 2, "from_max.weight": 0.3}
    weights["from_mean.weight"] = -0.7
    attention.load_state_dict(
        {name: torch.full_like(old, weights[name]) for name, old in attention.state_dict().items()}
    )
    # The last step is padding, and must not be the maximum.
    states, mask = torch.tensor([[[-1.0], [2.0], [9.0]]]), torch.tensor([[True, True, False]])
    pooled, shares = attention(states, mask, torch.tensor([[3.0]]))
    first, second = (exp(2 * tanh(0.5 * state + 0.1 + added)) for state in (-1, 2))
    assert shares[0].tolist() == pytest.approx([first / (first + second), second / (first + second), 0])
    assert pooled.item() == pytest.approx((2 * second - first) / (first + second), rel=1e-5)


def test_mogrifier_follows_its_equations():
    torch.manual_seed(0)
    rnn = MogrifierLSTM(3, 4, rounds=5, rank=2)
    inputs = torch.randn(1, 3, 3) * 3
    weights = {name: 3 * tensor.double().numpy() for name, tensor in rnn.state_dict().items()}
    rnn.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    q1, r2, q3, r4, q5 = (weights[f"gates.{n}.1.weight"] @ weights[f"gates.{n}.0.weight"] for n in range(5))
    assert [numpy.linalg.matrix_rank(matrix) for matrix in (q1, r2)] == [2, 2]

    squash = numpy.vectorize(sigmoid)
    h = c = numpy.zeros(4)
    for x, ours in zip(inputs[0].numpy(), rnn(inputs)[0][0], strict=True):
        x1 = 2 * squash(q1 @ h) * x
        h2 = 2 * squash(r2 @ x1) * h
        x3 = 2 * squash(q3 @ h2) * x1
        h4 = 2 * squash(r4 @ x3) * h2
        x5 = 2 * squash(q5 @ h4) * x3
        sums = weights["cell.weight_ih"] @ x5 + weights["cell.weight_hh"] @ h4
        i, f, g, o = numpy.split(sums + weights["cell.bias_ih"] + weights["cell.bias_hh"], 4)
        c = squash(f) * c + squash(i) * numpy.tanh(g)
        h = squash(o) * numpy.tanh(c)
        assert ours.tolist() == pytest.approx(h, abs=1e-5)


def test_a_mogrifier_of_no_rounds_is_an_lstm():
    ours, reference = MogrifierLSTM(3, 4, rounds=0), torch.nn.LSTM(3, 4, batch_first=True)
    reference.load_state_dict({f"{name}_l0": weights for name, weights in ours.cell.state_dict().items()})
    inputs = torch.randn(2, 5, 3)
    torch.testing.assert_close(ours(inputs)[0], reference(inputs)[0])


@given(
    st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from(VARIANTS),
    st.sampled_from(["gru", "lstm", "mogrifier"]),
)
@torch.no_grad()
def test_buckets_and_padding_change_no_note(lengths, attention, cell):
    torch.manual_seed(0)
    encoder = han.HierarchicalEncoder(
        n_words=9, cell=cell, word_width=3, hidden_width=2, dropout=0, attention=attention
    )
    notes = [
        han.NoteInputs(torch.randint(9, (sum(n),)), torch.empty(sum(n), 0), torch.tensor(n), torch.empty(len(n), 0))
        for n in lengths
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(han._BUCKET_SIZE, "cpu", 3)
        together = encoder(notes)

    def read(rnn, pooling, inputs, mean):
        states = rnn(inputs[None], torch.tensor([len(inputs)]))
        return states[0], pooling(states, torch.ones(1, len(inputs), dtype=torch.bool), mean[None])[0][0]

    for note, encoded in zip(notes, together, strict=True):
        embedded = encoder.embedding(note.words)
        mean = embedded.mean(dim=0)
        sentences = [
            read(encoder.word_rnn, encoder.word_attention, s, mean) for s in embedded.split(note.lengths.tolist())
        ]
        pooled = torch.stack([vector for _, vector in sentences])
        states, whole = read(encoder.sentence_rnn, encoder.sentence_attention, pooled, mean)
        torch.testing.assert_close(encoded.words, torch.cat([words for words, _ in sentences]))
        torch.testing.assert_close(encoded.sentences, states)
        torch.testing.assert_close(encoded.note, torch.cat([whole, mean]))


NOTES = [numpy.array(codes) for codes in ([0, 1], [0, 1], [0, 1], [2, 3], [2])]


def test_cooccurrence_is_counted_and_scaled():
    expected = [[2, 2, 0, 0], [2, 2, 0, 0], [0, 0, math.log2(3), 1], [0, 0, 1, 1]]
    numpy.testing.assert_allclose(log_cooccurrence(NOTES, 4), expected)


def test_nmf_gives_codes_that_go_together_the_same_factor():
    torch.manual_seed(0)
    weights = make_nmf()(NOTES, 4, 2)
    first, second, third, fourth = weights.argmax(dim=1).tolist()
    assert first == second != third == fourth
    assert weights.min() >= 0


def test_label_embeddings_can_be_made_non_negative():
    assert make_glove(5, None)(NOTES, 4, 6).min() < 0
    assert make_glove(5, None, non_negative=True)(NOTES, 4, 6).min() == 0
