"""The state of a training between two epochs: its weights, its best weights so far, and its optimizer."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from thinc.api import Model, Optimizer, torch2xp, xp2torch

from ..base.files import all_or_nothing
from ..base.shim import trainable_weights


class Checkpoint:
    def __init__(self, path: Path, model: Model, optimizer: Optimizer) -> None:
        self._path = path
        self._optimizer = optimizer
        # The optimizer's keys differ from one process to the next, but their order does not.
        self._weights = list(trainable_weights(model).items())
        self._best: list[torch.Tensor] = []

    def keep_as_best(self) -> None:
        self._best = [weights.detach().to("cpu", copy=True) for _, weights in self._weights]

    def restore_best(self) -> None:
        for (_, weights), best in zip(self._weights, self._best, strict=True):
            weights.data.copy_(best)

    def save(self, progress: Any) -> None:
        """progress: plain data, which `resume` gives back."""
        optimizer = self._optimizer
        tensors: dict[str, torch.Tensor] = {}
        for number, (key, weights) in enumerate(self._weights):
            tensors |= {f"last.{number}": weights.data, f"best.{number}": self._best[number]}
            if key in optimizer.mom1:
                tensors[f"mom1.{number}"] = xp2torch(optimizer.mom1[key])
                tensors[f"mom2.{number}"] = xp2torch(optimizer.mom2[key])
        updates = [optimizer.nr_update[key] for key, _ in self._weights]
        with all_or_nothing(self._path) as unfinished:
            on_cpu = {name: tensor.cpu() for name, tensor in tensors.items()}
            safetensors.torch.save_file(on_cpu, unfinished, {"state": json.dumps([progress, updates])})

    def resume(self) -> Any:
        """RETURNS: the saved progress, or None if there is no checkpoint."""
        if not self._path.exists():
            return None
        try:
            with safetensors.safe_open(self._path, "pt") as stored:
                progress, updates = json.loads(stored.metadata()["state"])
            tensors = safetensors.torch.load(self._path.read_bytes())
        except safetensors.SafetensorError:
            raise ValueError(f"{self._path}: it is damaged. Delete it to train this row afresh.") from None
        self._best = [tensors[f"best.{number}"] for number in range(len(self._weights))]
        optimizer = self._optimizer
        for number, (key, weights) in enumerate(self._weights):
            weights.data.copy_(tensors[f"last.{number}"])
            optimizer.nr_update[key] = updates[number]
            for name, moments in (("mom1", optimizer.mom1), ("mom2", optimizer.mom2)):
                if (moment := tensors.get(f"{name}.{number}")) is not None:
                    moments[key] = torch2xp(moment.to(weights.device, copy=True))  # type: ignore[assignment]
        return progress
