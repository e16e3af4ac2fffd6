"""The device that the networks run on, which is always Thinc's."""

from functools import cache

import torch
from thinc.api import CupyOps, get_current_ops, get_torch_default_device, require_gpu
from thinc.compat import has_cupy

_INSTALL = "Install the `gpu` extra in a new environment, or use the CPU, whose id is -1."


def _require_cuda() -> None:
    if not torch.cuda.is_available():
        cause = "it finds no GPU" if torch.version.cuda else "it is a build without CUDA"
        raise ValueError(f"A GPU was asked for, but torch cannot use one: {cause}. {_INSTALL}")


def use_gpu(gpu_id: int) -> None:
    """Make that GPU Thinc's device. -1 keeps the CPU."""
    if gpu_id < 0:
        return
    _require_cuda()
    if not has_cupy:
        raise ValueError(f"A GPU was asked for, but Thinc needs CuPy to use one. {_INSTALL}")
    if gpu_id >= (count := torch.cuda.device_count()):
        raise ValueError(f"There is no GPU {gpu_id}: this machine has {count}, numbered from 0.")
    require_gpu(gpu_id)


def current_device() -> torch.device:
    if isinstance(get_current_ops(), CupyOps):
        _require_cuda()
    return get_torch_default_device()


@cache
def has_bfloat16(device_type: str) -> bool:
    """Without these instructions bfloat16 is emulated, and slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())
