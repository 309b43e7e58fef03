"""A loaded model, which parses one batch at a time on the calling thread."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Graph, Sentence
from tupa_fast.inputs.reader import Inputs
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.cpu import CpuEngine
from tupa_fast.runtime.cuda import cause, is_out_of_memory
from tupa_fast.runtime.gpu import GpuEngine
from tupa_fast.runtime.session import Device
from tupa_fast.runtime.shared_lock import SharedLock

if TYPE_CHECKING:
    from tupa_fast.inputs.store import Stores

BUNDLED = {name: Path(__file__).parents[1] / "models" / f"{name}.tupa" for name in ("default", "accurate")}
BUNDLED_MODEL = BUNDLED["default"]

TRIAL = Sentence("trial", ["It", "works", "."], b"\0\0\1")
"""What a model parses as it is loaded, since only a run shows that its parts fit."""


def find_model(name: str | os.PathLike[str] | None, folder: Path = Path()) -> Path:
    """The file that a model's name stands for. A user's own file comes before a bundled model of the same name."""
    if name is None:
        return BUNDLED_MODEL
    own = folder / name
    return BUNDLED[name] if isinstance(name, str) and name in BUNDLED and not own.is_file() else own


@contextlib.contextmanager
def loading(path: Path, device: Device | None = None) -> Iterator[None]:
    """Turn any failure to put a model's parts together, or to parse `TRIAL` with them, into one line."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in tokenizers is not even an Exception
        failure = f"cannot run on {device.kind}:{device.number}" if device else "the model's parts don't fit"
        raise TupaError(f"{path}: {failure}: {cause(error)}") from None


class Model:
    """One scheme of a model file. It is safe to share between threads. Without a device, it runs on the CPU.

    `scheme` and `implicit` are as `Parser` describes them.
    """

    def __init__(
        self, path: Path, device: Device | None = None, scheme: str | None = None, implicit: bool | None = None
    ) -> None:
        archive = Archive.read(path, functools.partial(_one_scheme, scheme))
        (self.scheme,) = archive.classifiers
        spec = archive.manifest.classifiers[self.scheme]
        if implicit and not spec.implicit:
            raise TupaError(f"{path} was not trained to predict implicit units")
        self.implicit = self.scheme != "v1" if implicit is None else implicit
        self.device = device
        self._lock = SharedLock()
        with loading(path, device):
            self.system = spec.system()
            self.reader = archive.manifest.reader(archive.tokenizer)
            self.engine = GpuEngine(archive, self.scheme, device) if device else CpuEngine(archive, self.scheme)
            self.most_tokens: int = max(1, self.engine.table_budget // self.engine.table_bytes_per_token)
            self._parse_trial()

    def parse(self, sentences: Sequence[Sentence], stores: Stores | None = None) -> list[Graph]:
        """Parse one batch. If memory runs out, it waits for the other threads' batches, and is halved until it fits."""
        with self._lock.shared():
            graphs = self._attempt(sentences, stores)
        if graphs is not None:
            return graphs
        with self._lock.alone():
            return self._parse_alone(sentences, stores)

    def _parse_alone(self, sentences: Sequence[Sentence], stores: Stores | None) -> list[Graph]:
        graphs = self._attempt(sentences, stores, afresh=True)
        if graphs is not None:
            return graphs
        if len(sentences) == 1:
            raise TupaError(f"{sentences[0].id}: there is too little free memory for even this one sentence")
        middle = len(sentences) // 2
        return self._parse_alone(sentences[:middle], stores) + self._parse_alone(sentences[middle:], stores)

    def _attempt(
        self, sentences: Sequence[Sentence], stores: Stores | None, afresh: bool = False
    ) -> list[Graph] | None:
        """None if memory runs out, after which batches are at most half as large. `afresh` needs the lock alone."""
        try:
            if afresh and isinstance(self.engine, GpuEngine):
                self.engine.release_memory(self._parse_trial)
            return self._decode(sentences, self.reader.read(sentences, stores))
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        self.most_tokens = max(1, min(self.most_tokens, sum(len(sentence.tokens) for sentence in sentences) // 2))
        return None

    def _parse_trial(self) -> None:
        self._decode([TRIAL], self.reader.trial_input(len(TRIAL.tokens)))

    def _decode(self, sentences: Sequence[Sentence], inputs: Inputs) -> list[Graph]:
        policy = self.engine.policy(inputs, self.system.most_joins(sentences))
        return self.system.decode(sentences, policy, self.implicit)


def _one_scheme(wanted: str | None, schemes: Iterable[str]) -> list[str]:
    """The wanted scheme, or else the model's default."""
    if wanted and wanted not in schemes:
        raise TupaError(f"the model has no scheme {wanted}, only {' and '.join(schemes)}")
    return [wanted or next(iter(schemes))]
