"""Matrix products in 8 bits, about twice as fast as in 32 on an x86 CPU."""

import warnings
from functools import cache

import torch
from torch import Tensor, nn


class Int8Linear(nn.Module):
    """For prediction. One scale serves a whole input, so a row's result depends a little on the other rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        scales = (weight.abs().amax(dim=1) / 127).clamp(min=1e-12).double()
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(
                weight.detach(), scales, torch.zeros_like(scales).long(), 0, torch.qint8
            )
            self._packed = torch.ops.quantized.linear_prepack(rounded, None if bias is None else bias.detach())

    def forward(self, inputs: Tensor) -> Tensor:
        # Inputs keep to 7 bits, or the sums of a CPU without VNNI would overflow.
        return torch.ops.quantized.linear_dynamic(inputs, self._packed, True)


@cache
def has_int8() -> bool:
    """PyTorch has deprecated these kernels, and has them only for some CPUs, so they are tried first."""
    try:
        identity = torch.eye(8)
        is_right = torch.allclose(Int8Linear(identity)(identity), identity, atol=0.05)
        return is_right and torch.backends.quantized.engine in ("x86", "fbgemm")
    except (AttributeError, RuntimeError):
        return False
