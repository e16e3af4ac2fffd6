"""From the networks' marginals to each word's chance. A CRF is surer of new text than it should be."""

import numpy
import torch

_LEAST = 1e-12


def blended(first: numpy.ndarray, second: numpy.ndarray, share: float) -> numpy.ndarray:
    """The geometric mean of two networks' (tokens, tags), in which the second has that share."""
    mean = first.clip(_LEAST) ** (1 - share) * second.clip(_LEAST) ** share
    return mean / mean.sum(axis=1, keepdims=True)


def _log_odds(chances: numpy.ndarray) -> numpy.ndarray:
    chances = chances.astype("float64").clip(_LEAST)
    return numpy.log(chances[:, 1:].sum(axis=1)) - numpy.log(chances[:, 0])


def fit_calibration(chances: numpy.ndarray, is_identifier: numpy.ndarray) -> list[float]:
    """Platt scaling. chances (words, tags), is_identifier (words,). RETURNS: the log odds' slope and shift."""
    odds, truth = torch.from_numpy(_log_odds(chances)), torch.from_numpy(is_identifier).double()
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


def calibrated(chances: numpy.ndarray, slope: float, shift: float) -> numpy.ndarray:
    """(tokens, tags), with the identifiers' tags in the same proportions as before."""
    outside = 1 / (1 + numpy.exp(slope * _log_odds(chances) + shift))
    inside = chances[:, 1:].clip(_LEAST)
    return numpy.column_stack([outside, inside / inside.sum(axis=1, keepdims=True) * (1 - outside)[:, None]])
