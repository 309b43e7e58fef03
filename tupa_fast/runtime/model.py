"""A loaded model, which parses one batch at a time on the calling thread."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tupa_fast.errors import TupaError
from tupa_fast.graph import Graph, Sentence
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.cpu import CpuEngine
from tupa_fast.runtime.device import DeviceEngine, is_out_of_memory
from tupa_fast.runtime.session import Device
from tupa_fast.runtime.turns import Turns
from tupa_fast.transitions import TransitionSystem
from tupa_fast.vectors.pieces import Speller, Spelling, Windows
from tupa_fast.vectors.stored import StoredInput

if TYPE_CHECKING:
    from tupa_fast.vectors.store import Stores

BUNDLED = {name: Path(__file__).parents[1] / "models" / f"{name}.tupa" for name in ("default", "accurate")}
BUNDLED_MODEL = BUNDLED["default"]

_TRIAL = Sentence("trial", ["It", "works", "."], b"\0\0\1")


def find_model(name: str | os.PathLike[str] | None) -> Path:
    """Only a bare name, not `./accurate`, can mean a bundled model, and a user's own file comes first."""
    if name is None:
        return BUNDLED_MODEL
    return BUNDLED[name] if isinstance(name, str) and name in BUNDLED and not Path(name).is_file() else Path(name)


def read_parts(archive: Archive) -> tuple[TransitionSystem, Speller | StoredInput]:
    """What a model predicts from which features, and what it reads of its tokens."""
    manifest = archive.manifest
    system = TransitionSystem(manifest["labels"], manifest["slots"], manifest["flags"], manifest.get("nodes", ()))
    if "stored" in manifest:
        return system, StoredInput.from_dict(manifest["stored"])
    return system, Speller(Tokenizer.from_buffer(archive.tokenizer), Spelling(**manifest["spelling"]))


class Model:
    """Safe to share between threads. Without a device, it runs as exported, on the CPU."""

    def __init__(self, path: Path, device: Device | None = None) -> None:
        archive = Archive.read(path)
        self.device = device
        self._turns = Turns()
        try:
            self.system, self.reader = read_parts(archive)
            self.engine = DeviceEngine(archive, device) if device else CpuEngine(archive)
            self.most_tokens: int = max(1, self.engine.table_budget // self.engine.table_bytes_per_token)
            self._try_out()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in tokenizers is not even an Exception
            cause = (
                f"cannot run on {device.kind}:{device.number}, which needs an NVIDIA card and its driver"
                if device
                else "the model's parts don't fit"
            )
            raise TupaError(f"{path}: {cause}: {' '.join(str(error).split())[:200]}") from None

    def _try_out(self) -> None:
        """Only a run shows that the parts fit each other, up to the last piece and position."""
        if isinstance(self.reader, StoredInput):
            self._decode([_TRIAL], np.zeros((len(_TRIAL.tokens), self.reader.width), np.float32))
            return
        self._decode([_TRIAL], self.reader.read([_TRIAL]))
        spelling = self.reader.spelling
        pieces = np.full((spelling.window, self.reader.pieces_per_position), spelling.unknown_piece, np.int32)
        pieces[:3] = np.array([spelling.start_piece, spelling.end_piece, self.reader.tokenizer.get_vocab_size() - 1])[
            :, None
        ]
        shapes = np.zeros(spelling.window, np.int32)
        self.engine.policy(Windows(pieces, shapes, np.array([spelling.window]), np.arange(1)), joins=0)

    def parse(self, sentences: Sequence[Sentence], stores: Stores | None = None) -> list[Graph]:
        """A batch that finds no room on the device waits for the others to end, and is then cut down until it fits."""
        with self._turns.shared():
            graphs = self._attempt(sentences, stores)
        if graphs is not None:
            return graphs
        with self._turns.alone():
            return self._parse_alone(sentences, stores)

    def _parse_alone(self, sentences: Sequence[Sentence], stores: Stores | None) -> list[Graph]:
        graphs = self._attempt(sentences, stores)
        if graphs is not None:
            return graphs
        if len(sentences) == 1:
            raise TupaError(f"{sentences[0].id}: there is too little free memory for even this one sentence")
        middle = len(sentences) // 2
        return self._parse_alone(sentences[:middle], stores) + self._parse_alone(sentences[middle:], stores)

    def _attempt(self, sentences: Sequence[Sentence], stores: Stores | None) -> list[Graph] | None:
        """None if memory runs out, after which batches are at most half as large."""
        try:
            return self._decode(sentences, self.reader.read(sentences, stores))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        self.most_tokens = max(1, min(self.most_tokens, sum(len(sentence.tokens) for sentence in sentences) // 2))
        return None

    def _decode(self, sentences: Sequence[Sentence], inputs: Windows | NDArray[np.float32]) -> list[Graph]:
        return self.system.decode(sentences, self.engine.policy(inputs, self.system.most_joins(sentences)))
