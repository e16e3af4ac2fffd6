"""A linear-chain CRF over BIO tags (Lafferty et al., 2001) that can learn from partial labels.

Tag 0 is O, and label `i` has B at `1 + 2i` and I at `2 + 2i`. Any tag may open a sequence, since a window can
start inside an identifier. Shapes: emissions (batch, steps, tags), transitions (from, to), lengths (batch,).
"""

import numpy
import torch
from torch import Tensor

from .rnn import length_mask

# Finite, so that gradients stay finite.
_FORBIDDEN = -1e4


def constrain(transitions: Tensor) -> Tensor:
    """Forbid an I tag except after the B or I of its own label."""
    tags = torch.arange(len(transitions), device=transitions.device)
    labels = (tags + 1) // 2
    is_inside = (tags > 0) & (tags % 2 == 0)
    return transitions.masked_fill(is_inside[None, :] & (labels[:, None] != labels[None, :]), _FORBIDDEN)


def _log_partition(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """The forward algorithm, rescaled at each step so that a step is one matrix product."""
    peaks = emissions.detach().amax(dim=-1, keepdim=True)
    # The floor keeps some path alive whatever the emissions, so no total is zero.
    potentials = (emissions - peaks).double().clamp(min=-200).exp().unbind(dim=1)
    moves = transitions.double().exp()
    beliefs: list[Tensor] = []
    totals = []
    for potential in potentials:
        belief = potential * (beliefs[-1] @ moves) if beliefs else potential
        totals.append(belief.sum(dim=-1, keepdim=True))
        beliefs.append(belief / totals[-1])
    steps = torch.cat(totals, dim=1).log() + peaks.squeeze(-1)
    return (steps * length_mask(lengths, emissions.shape[1])).sum(dim=1)


def negative_log_likelihood(emissions: Tensor, transitions: Tensor, lengths: Tensor, allowed: Tensor) -> Tensor:
    """Summed over the batch. `allowed` (batch, steps, tags) marks the tags that agree with the gold."""
    both = torch.cat([emissions, emissions.masked_fill(~allowed, _FORBIDDEN)])
    every_path, gold_paths = _log_partition(both, transitions, lengths.repeat(2)).chunk(2)
    return (every_path - gold_paths).sum()


def marginals(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """Each step's tag probabilities given the whole sequence: (batch, steps, tags).

    It runs in NumPy, whose small operations cost a fraction of torch's, and sweeps both ways at once.
    """
    potentials = (emissions - emissions.amax(dim=-1, keepdim=True)).detach().double().clamp(min=-200).exp().numpy()
    moves = transitions.detach().double().exp().numpy()
    batch, steps, _ = potentials.shape
    rows, mirror = numpy.arange(batch)[:, None], (lengths.numpy()[:, None] - 1 - numpy.arange(steps)) % steps
    # (steps, direction, batch, tags)
    both = numpy.stack([potentials, potentials[rows, mirror]]).transpose(2, 0, 1, 3).copy()
    both_moves = numpy.stack([moves, moves.T])
    messages = numpy.ones_like(both)
    with numpy.errstate(all="ignore"):
        for step in range(steps - 1):
            belief = both[step] * messages[step]
            belief /= belief.sum(axis=-1, keepdims=True)
            numpy.matmul(belief, both_moves, out=messages[step + 1])
        from_left, from_right = messages.transpose(1, 2, 0, 3)
        joint = potentials * from_left * from_right[rows, mirror]
        return torch.from_numpy(joint / joint.sum(axis=-1, keepdims=True).clip(1e-300)).float()


def best_path_indicators(emissions: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """1 at the tags of the likeliest path, by Viterbi's algorithm: (batch, steps, tags)."""
    is_real = length_mask(lengths, emissions.shape[1])[:, :, None]
    stay = torch.arange(len(transitions), device=emissions.device)
    arrivals = transitions.T.contiguous()
    totals, origins = emissions[:, 0], []
    for step in range(1, emissions.shape[1]):
        best, origin = (totals[:, None, :] + arrivals).max(dim=-1)
        totals = torch.where(is_real[:, step], best + emissions[:, step], totals)
        origins.append(torch.where(is_real[:, step], origin, stay))
    path = [totals.argmax(dim=-1, keepdim=True)]
    for origin in reversed(origins):
        path.append(origin.gather(1, path[-1]))
    return (torch.cat(path[::-1], dim=1)[:, :, None] == stay).float()
