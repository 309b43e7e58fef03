"""The journal of an output that is still being written, and the fingerprint by which it knows its run."""

from __future__ import annotations

import contextlib
import enum
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import blaming
from tupa_fast.formats.sources import Source

_VERSION = 2
# Always this long, so that one small write replaces all of it, even on a full disk.
_SIZE = 256


class Fingerprint(NamedTuple):
    """Digests of all that a run's results depend on."""

    run: str
    """What the shards of one run share."""
    shard: str | None
    """What a resumed shard shares with its first attempt. It is None if the input cannot be read twice."""

    @classmethod
    def of(
        cls,
        sources: Sequence[Source],
        files: Iterable[Path],
        shard: tuple[int, int],
        settings: object,
        shard_settings: object = None,
    ) -> Fingerprint:
        """Sources and files count by their contents, and settings by their `repr`."""
        paths = [source.path for source in sources if source.path and source.can_be_reread]
        described = [(source.stem, source.format, source.encoding, source.fields) for source in sources]
        digest = hashlib.sha256(ascii((described, shard[1], settings)).encode())
        for path in (*paths, *files):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        run = digest.hexdigest()
        digest.update(ascii((shard, shard_settings)).encode())
        return cls(run, digest.hexdigest() if len(paths) == len(sources) else None)


class Mode(enum.StrEnum):
    """What a run does about the results that its output held when it began."""

    CREATE = enum.auto()
    """There were none."""
    REPLACE = enum.auto()
    """They give way once the run has ended."""
    VERIFY = enum.auto()
    """They stay, and the run fails unless its own are the same."""


class Journal:
    """A small file that marks an output as unfinished, and says where a resumed run goes on.

    It is locked while it is open, so that two runs never write to one place.
    """

    def __init__(self, path: Path, output: Path, digest: str | None, force: bool, resume: bool) -> None:
        if resume and digest is None:
            raise TupaError("--resume needs input from files, not from a pipe")
        self.records = 0
        """How many records of the input are done."""
        self.size = 0
        """How many bytes were written for them."""
        self.mode: Mode | None = None
        """None until the output has chosen one, unless the run is being resumed."""
        self.path, self._digest = path, digest
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0)
        try:
            self._lock(output)
            saved = self._file.read(_SIZE)
            self.existed = bool(saved)
            if saved and not force:
                if not resume:
                    raise TupaError(f"{output} is unfinished; use --resume to go on with it, or --force to start again")
                self._load(saved, output)
        except BaseException:
            self.close()
            raise

    def save(self) -> None:
        """Write the run's state to the file."""
        state = {
            "version": _VERSION,
            "digest": self._digest,
            "records": self.records,
            "size": self.size,
            "mode": self.mode,
        }
        with blaming(self.path):
            self._file.seek(0)
            self._file.write(json.dumps(state).ljust(_SIZE).encode())

    def close(self) -> None:
        """Release the lock, and leave the output marked as unfinished."""
        self._file.close()

    def remove(self) -> None:
        """Release the lock, and leave the output unmarked."""
        if sys.platform == "win32":  # where an open file cannot be removed
            self.close()
        self.path.unlink()
        self.close()

    def _lock(self, output: Path) -> None:
        if sys.platform == "win32":
            return
        import fcntl

        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(self._file.fileno()).st_nlink:  # or else its holder has just finished
                    return
            raise TupaError(f"{output}: another run is writing to it")

    def _load(self, saved: bytes, output: Path) -> None:
        try:
            state = json.loads(saved)
            is_same_run = state["version"] == _VERSION and state["digest"] == self._digest
            if is_same_run:
                self.records, self.size, self.mode = int(state["records"]), int(state["size"]), Mode(state["mode"])
        except (ValueError, TypeError, KeyError):
            raise TupaError(f"{self.path} is damaged; use --force to start again") from None
        if not is_same_run:
            raise TupaError(
                f"{output}: cannot resume, since the input, the model or the options have changed; "
                "use --force to start again"
            )
