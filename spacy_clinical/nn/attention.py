"""Attention pooling (Yang et al., 2016)."""

import torch
from torch import Tensor, nn


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis. A row with nothing in its mask gets all zeros."""
    return scores.masked_fill(~mask, -1e4).softmax(dim=-1) * mask


class AttentionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, steps, width), (batch, steps) -> (batch, width)"""
        return torch.einsum("bs,bsw->bw", masked_softmax(self.score(states).squeeze(-1), mask), states)
