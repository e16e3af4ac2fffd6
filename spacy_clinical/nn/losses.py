"""The multi-label loss of the coder."""

import torch
from torch import Tensor, nn


def coding_loss(logits: Tensor, targets: Tensor, *, beta: float = 0.5, smoothing: float = 1.0) -> Tensor:
    """Binary cross-entropy summed over one note's codes, plus the log-cosh Tversky loss.

    beta: the weight of false positives in the Tversky index. False negatives get 1 - beta.
    """
    chances = logits.sigmoid()
    hits = (chances * targets).sum()
    errors = beta * (chances * (1 - targets)).sum() + (1 - beta) * ((1 - chances) * targets).sum()
    tversky = 1 - (hits + smoothing) / (hits + errors + smoothing)
    return nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum") + torch.log(
        torch.cosh(tversky)
    )
