"""Dropout of whole words, and of values."""

import torch
from torch import Tensor, nn


def drop_ids(ids: Tensor, dropout: nn.Dropout) -> Tensor:
    """In training, turn that dropout's share of the ids into 0, the id of the unknown."""
    return ids * (torch.rand(ids.shape, device=ids.device) >= dropout.p) if dropout.training else ids


class QuickDropout(nn.Dropout):
    """On a CPU, torch draws uniform numbers three times as fast as the Bernoulli ones of its own dropout."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.is_cuda or self.p in (0, 1):
            return super().forward(input)
        return input * torch.rand(input.shape, device=input.device).ge_(self.p).div_(1 - self.p)
