"""A model's graphs on the CPU, as they were exported."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from tupa_fast.inputs.pieces import Windows
from tupa_fast.inputs.reader import Inputs
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.session import CHILD_STATE, Device, Session, child_padding
from tupa_fast.transitions.system import Observation, Policy, Scorer

# Enough rows to repay reading each weight matrix, few enough for activations to stay in cache.
_ENCODER_ROWS, _TABLE_ROWS = 512, 256
# Not every kernel takes an empty tensor, so a step without joins sends one that rewrites the padding row.
_NO_JOIN = np.zeros((1, 5), np.int32)
_NO_ROOM = child_padding(0)


class CpuEncoder:
    """Gives a vector per token, from the word pieces of some sentences."""

    def __init__(self, archive: Archive) -> None:
        self._width = archive.manifest.vector_width
        self._session = Session(archive.encoder, Device())

    def __call__(self, windows: Windows) -> NDArray[np.float32]:
        """The positions' pieces and shapes -> [tokens, width]"""
        tokens = len(windows.token_positions)
        vectors = np.empty((tokens + 1, self._width), np.float32)  # the last row takes what no token needs
        row_of_position = np.full(len(windows.shapes), tokens)
        row_of_position[windows.token_positions] = np.arange(tokens)
        # All are gathered first: a run empties the caches, and Python between two runs is several times as slow.
        groups = [
            (windows.pieces[positions], windows.shapes[positions], row_of_position[positions])
            for positions in _equal_windows(windows, _ENCODER_ROWS)
        ]
        for pieces, shapes, rows in groups:
            (vectors[rows],) = self._session(pieces=pieces, shapes=shapes)
        return vectors[:tokens]


def _equal_windows(windows: Windows, most_positions: int) -> Iterator[NDArray[np.int64]]:
    """The positions of groups of windows, each [windows, length].

    Only windows of one length run together. With no padding, and with fixed quantisation
    scales, a sentence's vectors cannot depend on its neighbours.
    """
    starts = windows.lengths.cumsum() - windows.lengths
    for length in set(windows.lengths.tolist()):
        positions = starts[windows.lengths == length, None] + np.arange(length)
        groups = -(-positions.size // most_positions)
        size = -(-len(positions) // groups)
        yield from (positions[first : first + size] for first in range(0, len(positions), size))


class CpuSteps:
    """The step graph, for one batch. Each step's scores write over the last one's."""

    def __init__(self, session: Session, resident: Mapping[str, OrtValue]) -> None:
        self._session = session
        self._resident = resident  # the binding does not keep their memory alive
        self._observed = [name for name in session.inputs if name not in resident]
        self._binding = session.bind(**resident)
        self._binding.bind_output(session.outputs[0])
        for name, output in zip(CHILD_STATE, session.outputs[1:], strict=False):
            self._binding.bind_ortvalue_output(output, resident[name])  # over its input, so that nothing is copied
        self._bound: Observation | None = None
        self._scores = np.empty(0, np.float32)

    def __call__(self, states: Observation) -> NDArray[np.float32]:
        """A score for each state and action."""
        # Decoding keeps to one observation until its shapes change, and ONNX Runtime reads the arrays in place.
        if states is self._bound:
            self._session.runner.run_with_iobinding(self._binding)
            return self._scores
        binding = self._binding
        for name in self._observed:
            value = getattr(states, name)
            binding.bind_cpu_input(name, value if name != "joins" or len(value) else _NO_JOIN)
        binding.bind_output(self._session.outputs[0])
        self._session.runner.run_with_iobinding(binding)
        self._bound = states
        self._scores = np.asarray(binding.get_outputs()[0].numpy())
        return self._scores


class CpuClassifier:
    """Scores one scheme's actions."""

    def __init__(self, archive: Archive, scheme: str) -> None:
        self._slot_count = len(archive.manifest.classifiers[scheme].slots)
        self._table, self._step = (Session(graph, Device()) for graph in archive.classifiers[scheme])
        no_tokens = np.empty((0, archive.manifest.vector_width), np.float32)
        self._absent_row: NDArray[Any] = self._table(vectors=no_tokens, padding=_NO_ROOM)[0][0]
        self.table_bytes_per_token = self._absent_row.nbytes
        # A new table for each batch would leave holes in the heap as large as itself.
        self._spare_tables: list[NDArray[Any]] = []

    def scorer(self, vectors: NDArray[np.float32], joins: int) -> Scorer:
        """The scorer for one batch, given its tokens' vectors and the most primary edges that it can build."""
        table = self._take_table(1 + len(vectors))
        children = self._fill(table, vectors, joins)
        by_slot = table[: 1 + len(vectors)].reshape((1 + len(vectors)) * self._slot_count, -1)
        resident = zip(("table", *CHILD_STATE), (by_slot, *children), strict=False)
        steps = CpuSteps(self._step, {name: OrtValue.ortvalue_from_numpy(array) for name, array in resident})
        weakref.finalize(steps, self._spare_tables.append, table)
        return steps

    def _take_table(self, rows: int) -> NDArray[Any]:
        with contextlib.suppress(IndexError):
            if len(table := self._spare_tables.pop()) >= rows:
                return table
        # Rows that are never written take no memory.
        return np.empty((rows + rows // 2, len(self._absent_row)), self._absent_row.dtype)

    def _fill(self, table: NDArray[Any], vectors: NDArray[np.float32], joins: int) -> list[NDArray[Any]]:
        """Run the table graph on a few tokens at a time. Gives the child module's first state, if there is one."""
        first = vectors[:_TABLE_ROWS]
        padding = child_padding(len(vectors) - len(first) + joins)
        table[: 1 + len(first)], *children = self._table(vectors=first, padding=padding)
        for done in range(_TABLE_ROWS, len(vectors), _TABLE_ROWS):
            parts = self._table(vectors=vectors[done : done + _TABLE_ROWS], padding=_NO_ROOM)
            for whole, part in zip((table, *children), parts, strict=True):
                whole[1 + done : done + len(part)] = part[1:]
        return children


class CpuEngine:
    """The encoder, if the model has one, and the classifier of one scheme."""

    table_budget = 96 << 20
    """Bytes. It cuts down the batches of very wide models."""

    def __init__(self, archive: Archive, scheme: str) -> None:
        self.encode: Callable[[Inputs], NDArray[np.float32]] = CpuEncoder(archive) if archive.encoder else np.asarray
        classifier = CpuClassifier(archive, scheme)
        self.scorer = classifier.scorer
        self.table_bytes_per_token = classifier.table_bytes_per_token

    def policy(self, inputs: Inputs, joins: int) -> Policy:
        """The policy that parses one batch."""
        return self.scorer(self.encode(inputs), joins)
