"""ONNX Runtime's sessions, and the tensors that the table graph hands to the step graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import OrtValue

CHILD_STATE = ("spans", "units")
"""The child module's tensors, which the table graph starts and the step graph writes to."""


class Device(NamedTuple):
    """Where ONNX Runtime keeps tensors: "cpu", or "cuda" and a card's number."""

    kind: str = "cpu"
    number: int = 0


class Session:
    """An ONNX graph, run on the calling thread."""

    def __init__(self, graph: bytes, device: Device) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # shapes change with every call
        options.enable_cpu_mem_arena = False  # it only grows, and threads would pass its blocks between their caches
        options.log_severity_level = 4  # failures are raised, not printed
        provider: Any = "CPUExecutionProvider"
        if device.kind == "cuda":
            # An arena that doubles takes the whole card, in blocks too large ever to be given back.
            settings = {"device_id": device.number, "arena_extend_strategy": "kSameAsRequested"}
            provider = ("CUDAExecutionProvider", settings)
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")  # a node off the card is an error
        self.runner = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=False)
        self.runner._model_bytes = None  # a copy of every weight; no public call frees it
        self.inputs = [value.name for value in self.runner.get_inputs()]
        self.outputs = [value.name for value in self.runner.get_outputs()]

    def __call__(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Run the graph on those of the inputs that it takes."""
        outputs: list[NDArray[np.float32]] = self.runner.run(self.outputs, {name: inputs[name] for name in self.inputs})
        return outputs

    def bind(self, **inputs: NDArray[Any] | OrtValue) -> Any:
        """An IOBinding with those of the inputs that the graph takes."""
        binding = self.runner.io_binding()
        for name, value in inputs.items():
            if name in self.inputs:
                (binding.bind_ortvalue_input if isinstance(value, OrtValue) else binding.bind_cpu_input)(name, value)
        return binding


def child_padding(joins: int) -> NDArray[np.int64]:
    """Around the tokens' rows in the child module's tensors: one row for nothing, and room for the joins."""
    return np.array([1, 0, joins, 0], np.int64)
