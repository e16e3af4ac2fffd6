"""Weights to bytes and back, with no pickles."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

_SCALE = ".int8_scale"
_SMALLEST_QUANTISED = 10_000


def dump_weights(state: Mapping[str, Tensor], *, int8: bool = False) -> bytes:
    """With `int8`, large matrices are stored in 8 bits with one scale a row: a quarter of the size."""
    stored = {}
    for name, tensor in state.items():
        tensor = tensor.detach().cpu()
        if int8 and tensor.ndim == 2 and tensor.is_floating_point() and tensor.numel() >= _SMALLEST_QUANTISED:
            # A 16-bit scale times 127 is exact in 32 bits, so saving loaded weights again changes nothing.
            scale = (tensor.abs().amax(dim=1, keepdim=True) / 127).clamp(min=1e-12).bfloat16()
            stored[name + _SCALE] = scale
            tensor = (tensor / scale.float()).round().clamp(-127, 127).to(torch.int8)
        stored[name] = tensor.contiguous().clone()
    return safetensors.torch.save(stored)


def load_weights(data: bytes) -> dict[str, Tensor]:
    stored = safetensors.torch.load(data)
    return {
        name: tensor.float() * stored[name + _SCALE].float() if name + _SCALE in stored else tensor
        for name, tensor in stored.items()
        if not name.endswith(_SCALE)
    }
