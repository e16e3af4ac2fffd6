"""From the networks' marginals to each word's chance. A CRF is surer of new text than it should be."""

import numpy

from ..nn.platt import fit_line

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
    return fit_line(_log_odds(chances), is_identifier)


def calibrated(chances: numpy.ndarray, slope: float, shift: float) -> numpy.ndarray:
    """(tokens, tags), with the identifiers' tags in the same proportions as before."""
    outside = 1 / (1 + numpy.exp(slope * _log_odds(chances) + shift))
    inside = chances[:, 1:].clip(_LEAST)
    return numpy.column_stack([outside, inside / inside.sum(axis=1, keepdims=True) * (1 - outside)[:, None]])
