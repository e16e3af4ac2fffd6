"""Trains a row's config by epochs, which is how both papers stop. `spacy train` counts steps, and cannot resume."""

import math
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from spacy.language import Language
from spacy.training import Example
from spacy.training.initialize import init_nlp
from spacy.util import fix_random_seed, registry, resolve_dot_names
from thinc.api import Config

from ..base.device import current_device
from ..base.pipe import Corpus
from .checkpoint import Checkpoint
from .plan import Row


class Epoch(NamedTuple):
    loss: float  # the mean over its batches
    dev: float  # what early stopping goes by
    steps: int
    seconds: float
    device: str


class History(NamedTuple):
    epochs: list[Epoch]
    best: int  # the epoch whose weights are kept, from 1
    converged: bool  # False if max_epochs cut it short

    @classmethod
    def from_json(cls, stored: list) -> "History":
        epochs, best, converged = stored
        return cls([Epoch(*epoch) for epoch in epochs], best, converged)


def initialise(row: Row) -> Language:
    # Through text, so that a row's own values may refer to variables.
    config = Config().from_str(row.config.to_str(interpolate=False), interpolate=False)
    return init_nlp(config, use_gpu=0 if current_device().type == "cuda" else -1)


def training_corpus(nlp: Language) -> Corpus:
    config = nlp.config.interpolate()
    return resolve_dot_names(config, [config["training"]["train_corpus"]])[0]


def _device_name() -> str:
    return torch.cuda.get_device_name() if current_device().type == "cuda" else "CPU"


def train(
    nlp: Language,
    folder: Path,
    read_epoch: Callable[[], Iterable[Example]],
    judge: Callable[[], float],
    *,
    choose: Callable[[list[float]], float],
) -> History:
    """Leaves `nlp` with its best weights. A training that was interrupted goes on after its last whole epoch.

    judge: measures `nlp` on the dev split. choose: `min` or `max`, whichever is better.
    """
    config = nlp.config.interpolate()
    settings, patience = config["training"], config["early_stopping"]["patience"]
    if settings["max_epochs"] < 1 or patience < 1:
        raise ValueError("training.max_epochs and early_stopping.patience must be at least 1.")
    parts = registry.resolve({name: settings[name] for name in ("optimizer", "batcher")})
    optimizer = parts["optimizer"]
    checkpoint = Checkpoint(folder / "checkpoint.safetensors", nlp.pipeline[0][1].model, optimizer)  # type: ignore[attr-defined]
    epochs = [Epoch(*epoch) for epoch in checkpoint.resume() or ()]
    for _ in range(sum(epoch.steps for epoch in epochs)):
        optimizer.step_schedules()

    def best() -> int:
        values = [epoch.dev for epoch in epochs]
        return 1 + values.index(choose(values)) if values else 0

    while len(epochs) < settings["max_epochs"] and len(epochs) - best() < patience:
        # A seed for each epoch makes a resumed training the same as an unbroken one.
        fix_random_seed(settings["seed"] * 1000 + len(epochs))
        started, steps = time.perf_counter(), 0
        losses: dict[str, float] = {}
        for batch in parts["batcher"](read_epoch()):
            nlp.update(batch, sgd=optimizer, losses=losses)
            optimizer.step_schedules()
            steps += 1
        loss, dev = float(sum(losses.values())) / max(steps, 1), judge()
        if not math.isfinite(loss + dev):
            raise ValueError(f"{folder.name} diverged in epoch {len(epochs) + 1}. Lower its learning rate.")
        epochs.append(Epoch(loss, dev, steps, time.perf_counter() - started, _device_name()))
        if best() == len(epochs):
            checkpoint.keep_as_best()
        checkpoint.save(epochs)
        print(f"{folder.name}: epoch {len(epochs)}, loss {loss:.5g}, dev {dev:.5g}, {epochs[-1].seconds:.0f} s")
    checkpoint.restore_best()
    return History(epochs, best(), len(epochs) - best() >= patience)
