"""BERT, with the weights' names of `transformers`, whose own models take longer to import than all else to load."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .dropout import QuickDropout

_SUPPORTED = {
    "model_type": "bert",
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "attention_probs_dropout_prob": 0.0,
    "output_hidden_states": False,
    "is_decoder": False,
    "add_cross_attention": False,
}
_PADDING_PENALTY = -1e4


def is_plain_bert(config: Any) -> bool:
    return all(getattr(config, name, value) == value for name, value in _SUPPORTED.items())


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Loading fills them."""


def _embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.empty(rows, width), freeze=False)


class _Residual(nn.Module):
    def __init__(self, config: Any, input_width: int) -> None:
        super().__init__()
        self.dense = _Linear(input_width, config.hidden_size)
        self.dropout = QuickDropout(config.hidden_dropout_prob)
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, change: Tensor, states: Tensor) -> Tensor:
        return self.LayerNorm(self.dropout(self.dense(change)) + states)


class _Layer(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        width, self._heads = config.hidden_size, config.num_attention_heads
        projections = nn.ModuleDict({name: _Linear(width, width) for name in ("query", "key", "value")})
        self.attention: Any = nn.ModuleDict({"self": projections, "output": _Residual(config, width)})
        self.intermediate = nn.ModuleDict({"dense": _Linear(width, config.intermediate_size)})
        self.output = _Residual(config, config.intermediate_size)

    def forward(self, states: Tensor, penalties: Tensor) -> Tensor:
        query, key, value = (
            project(states).unflatten(-1, (self._heads, -1)).transpose(1, 2)
            for project in self.attention["self"].values()
        )
        # On a CPU in bfloat16, the fused attention kernel loses to the plain one.
        scores = ((query * query.shape[-1] ** -0.5) @ key.mT).add_(penalties)
        states = self.attention["output"]((scores.softmax(-1) @ value).transpose(1, 2).flatten(2), states)
        return self.output(nn.functional.gelu(self.intermediate["dense"](states)), states)


class BertOutput(NamedTuple):
    last_hidden_state: Tensor


class Bert(nn.Module):
    """Its weights mean nothing until they are loaded."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, width = config, config.hidden_size
        self.embeddings = nn.ModuleDict(
            {
                "word_embeddings": _embedding(config.vocab_size, width),
                "position_embeddings": _embedding(config.max_position_embeddings, width),
                "token_type_embeddings": _embedding(config.type_vocab_size, width),
                "LayerNorm": nn.LayerNorm(width, config.layer_norm_eps),
                "dropout": QuickDropout(config.hidden_dropout_prob),
            }
        )
        self.encoder: Any = nn.ModuleDict(
            {"layer": nn.ModuleList(_Layer(config) for _ in range(config.num_hidden_layers))}
        )
        # Never run, but stored.
        self.pooler = nn.ModuleDict({"dense": _Linear(width, width)})

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def get_input_embeddings(self) -> nn.Module:
        return self.embeddings["word_embeddings"]

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> BertOutput:
        """Each input is (batch, pieces)."""
        words, positions, types, normalise, dropout = self.embeddings.values()
        states = words(input_ids) + types(torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids)
        states = dropout(normalise(states + positions(torch.arange(input_ids.shape[1], device=input_ids.device))))
        kind = self.device.type
        precision = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else states.dtype
        penalties = (attention_mask[:, None, None] == 0).to(precision) * _PADDING_PENALTY
        for layer in self.encoder["layer"]:
            states = layer(states, penalties)
        return BertOutput(states)
