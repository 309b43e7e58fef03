"""A model's graphs on a GPU, in half precision, with each batch's tensors kept on the card."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import OrtValue

from tupa_fast.inputs.pieces import Windows
from tupa_fast.inputs.reader import Inputs
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.buckets import into_buckets
from tupa_fast.runtime.session import CHILD_STATE, Device, Session, child_padding
from tupa_fast.transitions.system import Choices, Observation, Policy

TENSOR_LIMIT = 2**31
"""Every tensor has fewer numbers than this, since many CUDA kernels count them in 32 bits."""

_ENCODER_POSITIONS = 1 << 16
_HALF_BYTES = np.float16().itemsize


def _check_size(numbers: int) -> None:
    """A batch that is too large for the kernels is halved, like one that is too large for the card."""
    if numbers >= TENSOR_LIMIT:
        raise MemoryError(f"a tensor of {numbers:,} numbers is too large for a GPU")


class GpuSession(Session):
    """A graph on a GPU. ONNX Runtime keeps the memory that a run has used, for later runs of the same graph."""

    def __init__(self, graph: bytes, device: Device) -> None:
        super().__init__(graph, device)
        self._device = device
        self._options: onnxruntime.RunOptions | None = None

    @contextlib.contextmanager
    def releasing_memory(self) -> Iterator[None]:
        """Within this, each run ends by giving back the card's unused memory, which is slow."""
        if self._device.kind == "cuda":
            self._options = onnxruntime.RunOptions()
            self._options.add_run_config_entry("memory.enable_memory_arena_shrinkage", f"gpu:{self._device.number}")
        try:
            yield
        finally:
            self._options = None

    def run(self, inputs: Mapping[str, Any]) -> Any:
        """Run, and bring the one output to the host. The uploads are queued with the kernels, and hold no lock."""
        return self.runner.run(self.outputs, inputs, self._options)[0]

    def run_bound(self, binding: Any) -> None:
        """Run with a binding, which can leave the outputs on the card."""
        self.runner.run_with_iobinding(binding, self._options)


class GpuEncoder:
    """Gives the tokens' vectors on the card, from the word pieces of some sentences."""

    def __init__(self, archive: Archive, device: Device) -> None:
        from tupa_fast.runtime import rewrite  # only the CUDA install has onnx

        assert archive.manifest.spelling
        graph, self._numbers_per_position = rewrite.encoder(archive)
        self.session = GpuSession(graph, device)
        self._device = device
        self._width, self._window = archive.manifest.vector_width, archive.manifest.spelling.window
        self.drop_buffers()

    def drop_buffers(self) -> None:
        """Free each thread's buffer of states."""
        self._buffers = threading.local()

    def __call__(self, windows: Windows) -> dict[str, OrtValue | NDArray[np.int32]]:
        """The table graph's `states`, which last until the thread's next call, and each token's row among them."""
        most_positions = min(_ENCODER_POSITIONS, (TENSOR_LIMIT - 1) // self._numbers_per_position)
        buckets = list(into_buckets(windows.lengths, self._window, most_positions))
        states = self._buffer(sum(bucket.positions.size for bucket in buckets))
        rows, done = np.empty(len(windows.shapes), np.int32), 0
        for bucket in buckets:
            positions, unpadded = bucket.positions, bucket.unpadded
            _check_size(positions.size * self._numbers_per_position)
            pieces, shapes = windows.pieces.take(positions, axis=0), windows.shapes[positions]
            binding = self.session.bind(pieces=pieces, shapes=shapes, mask=bucket.mask)
            address = states.data_ptr() + done * self._width * _HALF_BYTES  # each bucket writes its own run of rows
            shape = [*positions.shape, self._width]
            binding.bind_output(self.session.outputs[0], *self._device, np.float16, shape, address)
            self.session.run_bound(binding)
            rows[positions[unpadded]] = done + np.flatnonzero(unpadded)
            done += positions.size
        return {"states": states, "rows": rows[windows.token_positions]}

    def _buffer(self, rows: int) -> OrtValue:
        """The thread's buffer, with at least so many rows. It is kept, since freeing it makes the whole card wait."""
        _check_size(rows * self._width)
        buffers = self._buffers
        if not hasattr(buffers, "states") or buffers.states.shape()[0] < rows:
            room = min(rows + rows // 4, (TENSOR_LIMIT - 1) // self._width)
            buffers.states = OrtValue.ortvalue_from_shape_and_type([room, self._width], np.float16, *self._device)
        return buffers.states


class GpuSteps:
    """The policy for one batch, whose table and child module stay on the card."""

    def __init__(
        self, step: GpuSession, join: GpuSession | None, tensors: Sequence[OrtValue], has_counts: bool
    ) -> None:
        self._step, self._join, self._has_counts = step, join, has_counts
        self._resident = dict(zip(("table", *CHILD_STATE), tensors, strict=False))
        if join:
            self._binding = join.bind(**self._resident)
            for name, output in zip(CHILD_STATE, join.outputs, strict=True):
                self._binding.bind_ortvalue_output(output, self._resident[name])  # over its input, so nothing is copied

    def __call__(self, states: Observation) -> Choices:
        """Run one step."""
        if self._join and len(states.joins):
            self._binding.bind_cpu_input("joins", states.joins)
            self._join.run_bound(self._binding)
        inputs = self._resident | {
            "slots": states.slots,
            "nodes": states.nodes,
            "flags": states.flags if self._has_counts else np.packbits(states.flags, axis=1),
            "valid": np.packbits(states.valid, axis=1),
        }
        actions, log_probabilities = self._step.run({name: inputs[name] for name in self._step.inputs}).T
        return Choices(actions.astype(np.int64), log_probabilities.copy())


class GpuEngine:
    """The encoder and one scheme's classifier on a GPU. Tests without a card run it on the CPU provider."""

    table_budget = TENSOR_LIMIT // 2 * _HALF_BYTES
    """Bytes. It is half of what the kernels can index, since a batch's last sentence takes it over its size."""

    def __init__(self, archive: Archive, scheme: str, device: Device) -> None:
        from tupa_fast.runtime import rewrite  # only the CUDA install has onnx

        self._device = device
        self._has_counts = archive.manifest.classifiers[scheme].system().core.has_counts
        self._encoder = GpuEncoder(archive, device) if archive.encoder else None
        table, join, step, self._numbers_per_token, self._numbers_per_join = rewrite.classifier(archive, scheme)
        self._table, self._step = GpuSession(table, device), GpuSession(step, device)
        self._join = GpuSession(join, device) if join else None
        self.table_bytes_per_token: int = _HALF_BYTES * self._numbers_per_token

    def policy(self, inputs: Inputs, joins: int) -> Policy:
        """The policy that parses one batch."""
        rows = 1 + len(inputs.token_positions if self._encoder else inputs)
        _check_size(max(rows * self._numbers_per_token, (rows + joins) * self._numbers_per_join))
        vectors = self._encoder(inputs) if self._encoder else {"vectors": inputs}
        binding = self._table.bind(**vectors, padding=child_padding(joins))
        for output in self._table.outputs:
            binding.bind_output(output, *self._device)
        self._table.run_bound(binding)
        return GpuSteps(self._step, self._join, binding.get_outputs(), self._has_counts)

    def release_memory(self, parse_a_little: Callable[[], object]) -> None:
        """Give back what earlier batches took, while no other thread parses. A graph can do that only as a run ends."""
        sessions = [self._table, self._join, self._step]
        if self._encoder:
            self._encoder.drop_buffers()
            sessions.append(self._encoder.session)
        with contextlib.ExitStack() as stack:
            for session in filter(None, sessions):
                stack.enter_context(session.releasing_memory())
            parse_a_little()
