"""Dropout of whole words."""

import torch
from torch import Tensor, nn


def drop_ids(ids: Tensor, dropout: nn.Dropout) -> Tensor:
    """In training, turn that dropout's share of the ids into 0, the id of the unknown."""
    return ids * (torch.rand(ids.shape, device=ids.device) >= dropout.p) if dropout.training else ids
