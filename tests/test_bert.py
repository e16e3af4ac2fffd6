import pytest
import torch
from transformers import BertConfig, BertModel, RobertaConfig

from spacy_clinical.nn.bert import Bert, is_plain_bert

SIZES = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 24}
PLAIN = {**SIZES, "attention_probs_dropout_prob": 0.0, "initializer_range": 0.5}


@pytest.mark.parametrize("has_segments", [True, False])
def test_values_and_gradients_are_those_of_transformers(has_segments):
    torch.manual_seed(0)
    theirs = BertModel(BertConfig(**PLAIN)).eval()
    ours = Bert(theirs.config).eval()
    ours.load_state_dict(theirs.state_dict())
    inputs = {
        "input_ids": torch.randint(1, 50, (3, 7)),
        "attention_mask": (torch.arange(7) < torch.tensor([[7], [4], [1]])).long(),
        "token_type_ids": torch.randint(2, (3, 7)) if has_segments else None,
    }
    direction, results = torch.randn(3, 7, 16), []
    for model in (ours, theirs):
        states = model(**inputs).last_hidden_state
        states.backward(direction)
        results.append((states, {name: weights.grad for name, weights in model.named_parameters()}))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_any_other_encoder_is_left_to_transformers():
    assert is_plain_bert(BertConfig(**PLAIN))
    others = (
        BertConfig(**PLAIN, hidden_act="relu"),
        BertConfig(**PLAIN, output_hidden_states=True),
        RobertaConfig(**PLAIN),
    )
    assert not any(map(is_plain_bert, others))


def test_the_shipped_encoder_is_a_plain_one(nlp):
    assert isinstance(nlp.get_pipe("deid_tagger").model.contextual.encoder.transformer, Bert)
