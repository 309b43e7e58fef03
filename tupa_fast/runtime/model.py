"""A loaded model, which parses one batch at a time on the calling thread."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tupa_fast.errors import TupaError
from tupa_fast.graph import Graph, Sentence
from tupa_fast.runtime.archive import Archive
from tupa_fast.transitions import Scorer, TransitionSystem
from tupa_fast.vectors.pieces import Speller, Spelling, Windows

BUNDLED_MODEL = Path(__file__).parents[1] / "models" / "default.tupa"

# Enough rows to repay reading each weight matrix, few enough for activations to stay in cache.
_ENCODER_ROWS = 512


class _Session:
    """An ONNX graph with one output, run on the calling thread."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # shapes change with every call
        options.log_severity_level = 4  # failures are raised, not printed
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=False)

    def __call__(self, **inputs: NDArray[Any]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, inputs)[0]
        return output


class Model:
    """Safe to share between threads."""

    def __init__(self, path: Path) -> None:
        archive = Archive.read(path)
        try:
            manifest = archive.manifest
            labels = [tuple(label) for label in manifest["labels"]]
            self.system = TransitionSystem(labels, manifest["slots"], manifest["flags"])
            self.speller = Speller(Tokenizer.from_buffer(archive.tokenizer), Spelling(**manifest["spelling"]))
            self._vector_width = manifest["vector_width"]
            self._encoder, self._table, self._step = map(_Session, (archive.encoder, archive.table, archive.step))
            self._try_out()
        except Exception as error:  # ONNX Runtime and tokenizers have no narrower common class
            raise TupaError(f"{path}: the model's parts don't fit: {' '.join(str(error).split())[:200]}") from None

    def _try_out(self) -> None:
        """Only a run shows that the parts fit each other, up to the last piece and position."""
        spelling = self.speller.spelling
        pieces = np.full((1, spelling.window, self.speller.pieces_per_position), spelling.unknown_piece, np.int32)
        pieces[0, 0] = self.speller.tokenizer.get_vocab_size() - 1
        self._encoder(pieces=pieces, shapes=np.zeros((1, spelling.window), np.int32))
        self.parse([Sentence("trial", ["It", "works", "."], b"\0\0\1")])

    def parse(self, sentences: Sequence[Sentence]) -> list[Graph]:
        return self.system.decode(sentences, self.scorer(self.encode(self.speller.windows(sentences))))

    def scorer(self, vectors: NDArray[np.float32]) -> Scorer:
        by_token = self._table(vectors=vectors)
        table = by_token.reshape(len(by_token) * self.system.core.slot_count, -1)  # ONNX Runtime would copy it
        return lambda slots, flags: self._step(table=table, slots=slots, flags=flags)

    def encode(self, windows: Windows) -> NDArray[np.float32]:
        """A vector per token.

        Only windows of one length run together. With no padding, and with fixed quantisation
        scales, a sentence's vectors cannot depend on its neighbours.
        """
        states = np.empty((len(windows.shapes), self._vector_width), np.float32)
        starts = windows.lengths.cumsum() - windows.lengths
        for length in set(windows.lengths.tolist()):
            positions = starts[windows.lengths == length, None] + np.arange(length)  # [windows, length]
            for rows in np.array_split(positions, min(len(positions), -(-positions.size // _ENCODER_ROWS))):
                states[rows] = self._encoder(pieces=windows.pieces[rows], shapes=windows.shapes[rows])
        return states[windows.token_positions]
