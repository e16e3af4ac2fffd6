"""The steps of a short training."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import TypeVar

from thinc.api import Adam, Optimizer
from tqdm import tqdm

Item = TypeVar("Item")

_WARMING_SHARE = 0.1


def endlessly(items: Sequence[Item], rng: Random) -> Iterator[Item]:
    while items:
        yield from rng.sample(items, len(items))


def steps_of(title: str, steps: int, peak_rate: float) -> Iterator[Optimizer]:
    """The optimizer, once for each step, with a rate that rises to its peak and falls to nothing."""
    optimizer = Adam(peak_rate, L2=0.0, grad_clip=5.0, use_averages=False)
    for step in tqdm(range(steps), title, unit=" steps", disable=None, leave=False):
        optimizer.learn_rate = peak_rate * min((step + 1) / max(1, _WARMING_SHARE * steps), 1 - step / steps)
        yield optimizer
