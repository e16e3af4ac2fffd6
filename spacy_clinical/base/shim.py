"""A Thinc layer around a torch module whose sizes are known only after initialising or loading."""

from collections.abc import Callable
from typing import Any, Self

import srsly
import torch
from thinc.api import Model, PyTorchShim, get_torch_default_device
from thinc.layers.pytorchwrapper import forward

from ..nn.storage import dump_weights, load_weights


class SizedLaterShim(PyTorchShim):
    def __init__(self, build: Callable[..., torch.nn.Module]) -> None:
        super().__init__(None)
        self._build = build

    @property
    def is_built(self) -> bool:
        return self._model is not None

    def build(self, **sizes: int) -> None:
        self.cfg = sizes
        self._model = self._build(**sizes).to(get_torch_default_device())

    def to_bytes(self) -> bytes:
        weights = dump_weights(self._model.state_dict()) if self.is_built else None
        return srsly.msgpack_dumps({"sizes": self.cfg, "weights": weights})

    def from_bytes(self, data: bytes) -> Self:
        stored = srsly.msgpack_loads(data)
        if stored["weights"] is not None:
            self.build(**stored["sizes"])
            self._model.load_state_dict(load_weights(stored["weights"]))
        return self


def wrap_torch(
    build: Callable[..., torch.nn.Module], convert_inputs: Callable[..., Any], convert_outputs: Callable[..., Any]
) -> Model:
    """Like Thinc's `PyTorchWrapper`, but the module is made later, by `build_network` or by loading."""
    attrs = {"convert_inputs": convert_inputs, "convert_outputs": convert_outputs}
    return Model("pytorch", forward, attrs=attrs, shims=[SizedLaterShim(build)])


def _shims(model: Model) -> list[SizedLaterShim]:
    return [shim for node in model.walk() for shim in node.shims if isinstance(shim, SizedLaterShim)]


def build_network(model: Model, **sizes: int) -> None:
    (shim,) = _shims(model)
    shim.build(**sizes)


def is_built(model: Model) -> bool:
    return all(shim.is_built for shim in _shims(model))
