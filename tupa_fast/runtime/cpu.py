"""A model's graphs on the CPU, as they were exported."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from tupa_fast.inputs.pieces import Windows
from tupa_fast.inputs.reader import Inputs
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.session import CHILD_STATE, Device, Session, Steps, child_padding, equal_windows
from tupa_fast.transitions.system import Policy, Scorer

# Enough rows to repay reading each weight matrix, few enough for activations to stay in cache.
_ENCODER_ROWS, _TABLE_ROWS = 512, 256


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
        for positions in equal_windows(windows, _ENCODER_ROWS):
            (states,) = self._session(pieces=windows.pieces[positions], shapes=windows.shapes[positions])
            vectors[row_of_position[positions]] = states
        return vectors[:tokens]


class CpuClassifier:
    """Scores one scheme's actions."""

    def __init__(self, archive: Archive, scheme: str) -> None:
        self._slot_count = len(archive.manifest.classifiers[scheme].slots)
        self._table, self._step = (Session(graph, Device()) for graph in archive.classifiers[scheme])
        no_tokens = np.empty((0, archive.manifest.vector_width), np.float32)
        self.table_bytes_per_token: int = self._tables(no_tokens, 0)[0].nbytes

    def scorer(self, vectors: NDArray[np.float32], joins: int) -> Scorer:
        """The scorer for one batch, given its tokens' vectors and the most primary edges that it can build."""
        by_token, *children = self._tables(vectors, joins)
        table = by_token.reshape(len(by_token) * self._slot_count, -1)  # ONNX Runtime would copy it
        resident = zip(("table", *CHILD_STATE), (table, *children), strict=False)
        return Steps(self._step, {name: OrtValue.ortvalue_from_numpy(array) for name, array in resident})

    def _tables(self, vectors: NDArray[np.float32], joins: int) -> list[NDArray[Any]]:
        """What the table graph gives for all the tokens, though it sees only a few at a time."""
        first = vectors[:_TABLE_ROWS]
        start, *children = self._table(vectors=first, padding=child_padding(len(vectors) - len(first) + joins))
        table = np.empty((1 + len(vectors), start.shape[1]), start.dtype)
        table[: len(start)] = start
        for done in range(_TABLE_ROWS, len(vectors), _TABLE_ROWS):
            parts = self._table(vectors=vectors[done : done + _TABLE_ROWS], padding=child_padding(0))
            for whole, part in zip((table, *children), parts, strict=True):
                whole[1 + done : done + len(part)] = part[1:]
        return [table, *children]


class CpuEngine:
    """The encoder, if the model has one, and the classifier of one scheme."""

    table_budget = 256 << 20
    """Bytes. It cuts down the batches of very wide models."""

    def __init__(self, archive: Archive, scheme: str) -> None:
        self.encode: Callable[[Inputs], NDArray[np.float32]] = CpuEncoder(archive) if archive.encoder else np.asarray
        classifier = CpuClassifier(archive, scheme)
        self.scorer = classifier.scorer
        self.table_bytes_per_token = classifier.table_bytes_per_token

    def policy(self, inputs: Inputs, joins: int) -> Policy:
        """The policy that parses one batch."""
        return self.scorer(self.encode(inputs), joins)
