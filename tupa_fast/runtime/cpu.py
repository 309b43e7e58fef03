"""A model's graphs on the CPU, as they were exported."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.session import CHILD_STATE, Device, Session, Steps, child_padding, equal_windows
from tupa_fast.transitions import Policy, Scorer, greedy
from tupa_fast.vectors.pieces import Windows

# Enough rows to repay reading each weight matrix, few enough for activations to stay in cache.
_ENCODER_ROWS = 512


class CpuEngine:
    table_budget = 256 << 20
    """Bytes. It cuts down the batches of very wide models."""

    def __init__(self, archive: Archive) -> None:
        self._vector_width = archive.manifest["vector_width"]
        self._slot_count = len(archive.manifest["slots"])
        self._encoder = Session(archive.encoder, Device()) if archive.encoder else None
        self._table, self._step = (Session(graph, Device()) for graph in (archive.table, archive.step))
        self.table_bytes_per_token = 4 * self._slot_count * self._step.runner.get_inputs()[0].shape[1]

    def policy(self, inputs: Windows | NDArray[np.float32], joins: int) -> Policy:
        return greedy(self.scorer(self.encode(inputs) if isinstance(inputs, Windows) else inputs, joins))

    def encode(self, windows: Windows) -> NDArray[np.float32]:
        """A vector per token."""
        assert self._encoder
        states = np.empty((len(windows.shapes), self._vector_width), np.float32)
        for rows in equal_windows(windows, _ENCODER_ROWS):
            (states[rows],) = self._encoder(pieces=windows.pieces[rows], shapes=windows.shapes[rows])
        return states[windows.token_positions]

    def scorer(self, vectors: NDArray[np.float32], joins: int) -> Scorer:
        by_token, *children = self._table(vectors=vectors, padding=child_padding(joins))
        table = by_token.reshape(len(by_token) * self._slot_count, -1)  # ONNX Runtime would copy it
        resident = zip(("table", *CHILD_STATE), (table, *children), strict=False)
        return Steps(self._step, {name: OrtValue.ortvalue_from_numpy(array) for name, array in resident})
