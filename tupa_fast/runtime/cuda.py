"""Starting CUDA, and making sense of the errors that ONNX Runtime gives."""

from __future__ import annotations

import contextlib
import ctypes
import io
import re
import sys

import numpy as np
import onnxruntime

from tupa_fast.base.errors import TupaError

INSTALL_CUDA = "in a clone, run: python3.14 -m venv .cuda && TUPA_FAST_CUDA=1 .cuda/bin/pip install ."

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_OUT_OF_MEMORY = ("failed to allocate", "out of memory", "alloc_failed", "bad_alloc", "available memory of")
# A place in the C++ source, and the function there with its arguments and its template's.
_SOURCE_PLACE = re.compile(r"\S+\.(?:cc|h|cu):\d+ (?:[^(]*::[^(]*\(.*?\)(?: const)?(?: \[with .*?\])? |\S+ )")
_CUDA_DETAILS = re.compile(r" ; GPU=.*")


def has_cuda_build() -> bool:
    """Whether the installed ONNX Runtime is the build for CUDA."""
    return "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def is_out_of_memory(error: Exception) -> bool:
    """Whether an error says that memory ran out. ONNX Runtime has no class for that."""
    return isinstance(error, MemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY)


def cause(error: BaseException) -> str:
    """An error's message in one short line, without the C++ that ONNX Runtime puts before its cause."""
    return _CUDA_DETAILS.sub("", _SOURCE_PLACE.sub("", " ".join(str(error).split())))[:300]


def start_cuda(number: int = 0) -> None:
    """Load the CUDA libraries and reach a card, or say which of them is missing."""
    import importlib.metadata  # too slow to import on every run

    if all(any(importlib.metadata.distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        raise TupaError(f"onnxruntime and onnxruntime-gpu are both installed, over each other's files; {INSTALL_CUDA}")
    if not has_cuda_build():
        raise TupaError(f"this install parses on the CPU only; for CUDA, {INSTALL_CUDA}")
    onnxruntime.set_default_logger_severity(4)  # failures are raised, not printed
    with contextlib.redirect_stdout(io.StringIO()) as printed:  # it only prints what it cannot load
        onnxruntime.preload_dlls()
    try:
        onnxruntime.OrtValue.ortvalue_from_shape_and_type([1], np.float32, "cuda", number)
    except Exception as error:
        raise TupaError(
            f"cannot run on cuda:{number}: {_what_is_missing(printed.getvalue()) or cause(error)}"
        ) from None


def _what_is_missing(printed: str) -> str | None:
    version = onnxruntime.cuda_version.partition(".")[0]
    if libraries := re.findall(r"^Failed to load (.+?): ", printed, re.MULTILINE):
        return f"CUDA {version}'s {', '.join(libraries)} cannot be loaded; {INSTALL_CUDA}"
    try:
        ctypes.CDLL(_DRIVER)
    except OSError:
        return f"there is no NVIDIA driver ({_DRIVER}); install one that supports CUDA {version}"
    return None
