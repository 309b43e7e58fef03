"""A model's graphs on a GPU, in half precision, with each batch's tensors kept on the card."""

from __future__ import annotations

import contextlib
import io

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import OrtValue

from tupa_fast.base.errors import TupaError
from tupa_fast.inputs.pieces import Windows
from tupa_fast.inputs.reader import Inputs
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.session import CHILD_STATE, Device, Session, Steps, child_padding, equal_windows
from tupa_fast.transitions.system import Choices, Observation, Policy

INSTALL_CUDA = "in a clone, run: python3 -m venv .cuda && TUPA_FAST_CUDA=1 .cuda/bin/pip install ."

_ENCODER_ROWS = 1 << 16
_OUT_OF_MEMORY = ("failed to allocate", "out of memory", "alloc_failed", "bad_alloc", "available memory of")


def has_cuda_build() -> bool:
    """Whether the installed ONNX Runtime is the build for CUDA."""
    return "CUDAExecutionProvider" in onnxruntime.get_available_providers()


def is_out_of_memory(error: Exception) -> bool:
    """Whether an error says that memory ran out. ONNX Runtime has no class for that."""
    return any(words in str(error).lower() for words in _OUT_OF_MEMORY)


def start_cuda() -> None:
    """Load the CUDA libraries, or say why this install cannot."""
    import importlib.metadata  # too slow to import on every run

    if all(any(importlib.metadata.distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        raise TupaError(f"onnxruntime and onnxruntime-gpu are both installed, over each other's files; {INSTALL_CUDA}")
    if not has_cuda_build():
        raise TupaError(f"this install parses on the CPU only; for CUDA, {INSTALL_CUDA}")
    onnxruntime.set_default_logger_severity(4)  # failures are raised, not printed
    with contextlib.redirect_stdout(io.StringIO()):  # it prints what it cannot load, among the user's graphs
        onnxruntime.preload_dlls()


class ChoosingSteps(Steps):
    """The step graph of a GPU, which chooses the actions itself."""

    def __call__(self, states: Observation) -> Choices:
        """Run one step."""
        actions, log_probabilities = super().__call__(states).T
        return Choices(actions.astype(np.int64), log_probabilities.copy())


class GpuEngine:
    """The encoder and one scheme's classifier on a GPU. Tests without a card run it on the CPU provider."""

    table_budget = 4 << 30

    def __init__(self, archive: Archive, scheme: str, device: Device) -> None:
        from tupa_fast.runtime import rewrite  # only the CUDA install has onnx

        self._device = device
        self._vector_width = archive.manifest.vector_width
        self._encoder = Session(rewrite.encoder(archive), device) if archive.encoder else None
        self._table = Session(rewrite.table(archive, scheme), device)
        self._step = Session(rewrite.step(archive, scheme), device)
        slot_count = len(archive.manifest.classifiers[scheme].slots)
        self.table_bytes_per_token: int = 2 * slot_count * self._step.runner.get_inputs()[0].shape[1]

    def policy(self, inputs: Inputs, joins: int) -> Policy:
        """The policy that parses one batch."""
        if self._encoder:
            states, rows = self._encode(inputs)
            binding = self._table.bind(states=states, rows=rows, padding=child_padding(joins))
        else:
            binding = self._table.bind(vectors=inputs, padding=child_padding(joins))
        for output in self._table.outputs:
            binding.bind_output(output, *self._device)
        self._table.runner.run_with_iobinding(binding)
        return ChoosingSteps(self._step, dict(zip(("table", *CHILD_STATE), binding.get_outputs(), strict=False)))

    def _encode(self, windows: Windows) -> tuple[OrtValue, NDArray[np.int64]]:
        """Every position's vector, and each token's row among them. Each group writes its own run of rows."""
        assert self._encoder
        width = self._vector_width
        states = OrtValue.ortvalue_from_shape_and_type([len(windows.shapes), width], np.float16, *self._device)
        rows, done = np.empty(len(windows.shapes), np.int64), 0
        for positions in equal_windows(windows, _ENCODER_ROWS):
            binding = self._encoder.bind(pieces=windows.pieces[positions], shapes=windows.shapes[positions])
            address = states.data_ptr() + done * width * np.float16().itemsize
            binding.bind_output(self._encoder.outputs[0], *self._device, np.float16, [*positions.shape, width], address)
            self._encoder.runner.run_with_iobinding(binding)
            rows[positions.ravel()] = np.arange(done, done + positions.size)
            done += positions.size
        return states, rows[windows.token_positions]
