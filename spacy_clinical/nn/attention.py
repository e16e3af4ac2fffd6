"""Attention pooling (Yang et al., 2016), with the coding paper's three variants."""

import torch
from torch import Tensor, nn

# Eqs. 5, 12, 14 and 15.
VARIANTS = ("plain", "max", "mean", "max+mean")


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis. A row with nothing in its mask gets all zeros."""
    return scores.masked_fill(~mask, -1e4).softmax(dim=-1) * mask


class AttentionPooling(nn.Module):
    """A variant adds the max-pooled states, the note's mean embedding, or both, inside the tanh.

    The paper prints them outside it. There they would be the same for every step, and cancel in the softmax.
    """

    def __init__(self, width: int, variant: str = "plain", embedding_width: int = 0) -> None:
        super().__init__()
        if variant not in VARIANTS:
            raise ValueError(f"Unknown attention {variant!r}. Choose from: {', '.join(VARIANTS)}.")
        self.score = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))
        self.from_max = nn.Linear(width, width, bias=False) if "max" in variant else None
        self.from_mean = nn.Linear(embedding_width, width, bias=False) if "mean" in variant else None

    def weigh(self, states: Tensor, mask: Tensor, means: Tensor) -> Tensor:
        """(batch, steps, width), (batch, steps), (batch, embedding_width) -> (batch, steps)"""
        project, squash, compare = self.score
        keys = project(states)
        if self.from_max is not None:
            keys = keys + self.from_max(states.masked_fill(~mask[:, :, None], -torch.inf).amax(dim=1))[:, None]
        if self.from_mean is not None:
            keys = keys + self.from_mean(means)[:, None]
        return masked_softmax(compare(squash(keys)).squeeze(-1), mask)

    def forward(self, states: Tensor, mask: Tensor, means: Tensor) -> tuple[Tensor, Tensor]:
        """RETURNS: the pooled states (batch, width), and their weights."""
        weights = self.weigh(states, mask, means)
        return torch.einsum("bs,bsw->bw", weights, states), weights
