"""Platt scaling: the line that turns a network's log odds into calibrated ones."""

import numpy
import torch


def fit_line(log_odds: numpy.ndarray, is_true: numpy.ndarray) -> list[float]:
    """RETURNS: its slope and shift."""
    odds, truth = torch.from_numpy(log_odds).double(), torch.from_numpy(is_true).double()
    unchanged = torch.tensor([1.0, 0.0], dtype=torch.float64)
    line = unchanged.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        # The penalty keeps the line near the identity when the notes are few.
        value = torch.nn.functional.binary_cross_entropy_with_logits(line[0] * odds + line[1], truth, reduction="sum")
        value = value + 10 * (line - unchanged).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    # A slope of 0 or less would ignore the network, or turn it round.
    return [round(max(line[0].item(), 0.1), 3), round(line[1].item(), 3)]
