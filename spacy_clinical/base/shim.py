"""A Thinc layer around a torch module whose sizes are known only after initialising or loading."""

from collections.abc import Callable
from typing import Any, Self, cast

import srsly
import torch
from thinc.api import ArgsKwargs, Model, Optimizer, PyTorchGradScaler, PyTorchShim, torch2xp, xp2torch
from thinc.layers.pytorchwrapper import forward

from ..nn.storage import dump_weights, load_weights
from .device import current_device, has_bfloat16

# Thinc starts at 2**16, where our first steps overflow and are skipped.
_FIRST_GRADIENT_SCALE = 2.0**12


def predict_quickly(module: torch.nn.Module, inputs: ArgsKwargs) -> Any:
    """Thinc switches every layer to evaluation and back on each call. Its training switches them itself."""
    if module.training:
        module.eval()
    with torch.no_grad():
        return module(*inputs.args, **inputs.kwargs)


class SizedLaterShim(PyTorchShim):
    def __init__(
        self, build: Callable[..., torch.nn.Module], mixed_precision: bool, bfloat16: bool, int8: bool
    ) -> None:
        super().__init__(None)
        self._build = build
        self._may_mix_precision = mixed_precision
        self._may_use_bfloat16 = bfloat16
        self._int8 = int8

    @property
    def is_built(self) -> bool:
        return self._model is not None

    def build(self, **sizes: int) -> None:
        device = current_device()
        self.cfg = sizes
        self._model = self._build(**sizes).to(device)
        self._trains_mixed = self._may_mix_precision and device.type == "cuda"
        self._grad_scaler = PyTorchGradScaler(self._trains_mixed, init_scale=_FIRST_GRADIENT_SCALE)
        self._grad_scaler.to_(device)

    def __call__(self, inputs: ArgsKwargs, is_train: bool) -> Any:
        # Predictions keep 32 bits, so that they agree on every device.
        self._mixed_precision = is_train and self._trains_mixed
        is_short = is_train and self._may_use_bfloat16 and has_bfloat16("cpu")
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=is_short):
            return super().__call__(inputs, is_train)

    def predict(self, inputs: ArgsKwargs) -> Any:
        return predict_quickly(self._model, inputs)

    def begin_update(self, inputs: ArgsKwargs) -> tuple[Any, Callable[[ArgsKwargs], Any]]:
        outputs, backprop = super().begin_update(inputs)

        def accumulate(d_outputs: ArgsKwargs) -> Any:
            # Thinc unscales the whole gradient after each backward pass, which would shrink that of earlier passes.
            earlier = [(weights, weights.grad) for weights in self._model.parameters() if weights.grad is not None]
            for weights, _ in earlier:
                weights.grad = None
            d_inputs = backprop(d_outputs)
            for weights, gradient in earlier:
                weights.grad = gradient if weights.grad is None else weights.grad.add_(gradient)
            return d_inputs

        return outputs, accumulate

    def finish_update(self, optimizer: Optimizer) -> None:
        """Update in place. Thinc's shim replaces each tensor, which splits the one buffer that cuDNN's RNNs need."""
        for name, weights in self._model.named_parameters():
            if weights.grad is not None and not self._grad_scaler.found_inf:
                arrays = (cast(Any, torch2xp(tensor)) for tensor in (weights.data, weights.grad))
                weights.data.copy_(xp2torch(optimizer((self.id, name), *arrays)[0]))
            weights.grad = None
        self._grad_scaler.update()

    def to_bytes(self) -> bytes:
        weights = dump_weights(self._model.state_dict(), int8=self._int8) if self.is_built else None
        return srsly.msgpack_dumps({"sizes": self.cfg, "weights": weights})

    def from_bytes(self, data: bytes) -> Self:
        stored = srsly.msgpack_loads(data)
        if stored["weights"] is not None:
            self.build(**stored["sizes"])
            self._model.load_state_dict(load_weights(stored["weights"]))
        return self


def wrap_torch(
    build: Callable[..., torch.nn.Module],
    convert_inputs: Callable[..., Any],
    convert_outputs: Callable[..., Any],
    *,
    mixed_precision: bool,
    bfloat16: bool = False,
    int8: bool = False,
) -> Model:
    """Like Thinc's `PyTorchWrapper`, but the module is made later, by `build_network` or by loading."""
    attrs = {"convert_inputs": convert_inputs, "convert_outputs": convert_outputs}
    return Model("pytorch", forward, attrs=attrs, shims=[SizedLaterShim(build, mixed_precision, bfloat16, int8)])


def _shims(model: Model) -> list[SizedLaterShim]:
    return [shim for node in model.walk() for shim in node.shims if isinstance(shim, SizedLaterShim)]


def build_network(model: Model, **sizes: int) -> Any:
    """RETURNS: the new torch module."""
    _shims(model)[0].build(**sizes)
    return network_of(model)


def network_of(model: Model) -> torch.nn.Module:
    (shim,) = _shims(model)
    return shim._model


def is_built(model: Model) -> bool:
    return all(shim.is_built for shim in _shims(model))


def device_of(model: Model) -> torch.device:
    return _shims(model)[0].device


def trainable_weights(model: Model) -> dict[tuple[int, str], torch.nn.Parameter]:
    """By the keys under which the optimizer knows them."""
    return {
        (shim.id, name): weights
        for node in model.walk()
        for shim in node.shims
        for name, weights in shim._model.named_parameters()
        if weights.requires_grad
    }
