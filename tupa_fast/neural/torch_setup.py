"""Where PyTorch runs, and with how many bits."""

from __future__ import annotations

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from tupa_fast.base.errors import TupaError
from tupa_fast.base.hardware import available_cores


def choose_device(name: str, threads: int | None = None) -> torch.device:
    """The device named auto, cpu, cuda or cuda:N. It also sets how many threads PyTorch uses."""
    torch.set_num_threads(threads or min(torch.get_num_threads(), available_cores()))
    device = torch.device(name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu")
    if device.type == "cuda" and not torch.cuda.is_available():
        raise TupaError(f"--device {name}: PyTorch finds no GPU; install a CUDA build of it, or use --device cpu")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise TupaError(f"--device {name}: PyTorch finds only {torch.cuda.device_count()} GPUs, numbered from 0")
    return device


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """A tensor on the device. A copy to a GPU joins its queue, so the next batch is prepared while the card works."""
    tensor = torch.as_tensor(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """A context in which PyTorch computes in bfloat16, if that is wanted and the device is fast at it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and has_bfloat16(device))
