"""The coder's multi-label losses. Each takes (notes, codes), where `mask` leaves out padding, and gives (notes,)."""

import torch
from torch import Tensor, nn


def cross_entropy(logits: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """Binary, summed over the codes."""
    return (nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none") * mask).sum(dim=-1)


def log_cosh_tversky(logits: Tensor, targets: Tensor, mask: Tensor, *, beta: float, gamma: float) -> Tensor:
    """beta: the weight of false positives, where false negatives get 1 - beta. gamma: added above and below."""
    chances = logits.sigmoid() * mask
    hits = (chances * targets).sum(dim=-1)
    errors = beta * (chances.sum(dim=-1) - hits) + (1 - beta) * ((targets * mask).sum(dim=-1) - hits)
    return torch.log(torch.cosh(1 - (hits + gamma) / (hits + errors + gamma)))
