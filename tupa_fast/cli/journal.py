"""The journal of an output that is still being written.

It marks the output as unfinished, says how far a resumed run can skip, and is locked so that two
runs never write to one place.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path

from tupa_fast.errors import TupaError
from tupa_fast.files import blaming

_VERSION = 1
# Always this long, so that one small write replaces all of it, even on a full disk.
_SIZE = 256


class Journal:
    def __init__(self, path: Path, output: Path, job: str | None, force: bool, resume: bool) -> None:
        """`job` is a digest of the input, model and options, or None if the input cannot be read twice."""
        if resume and job is None:
            raise TupaError("--resume needs input from files, not from a pipe")
        self.records = 0
        self.size = 0
        self.may_replace = force
        self._path, self._job = path, job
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
        state = {
            "version": _VERSION,
            "job": self._job,
            "records": self.records,
            "size": self.size,
            "force": self.may_replace,
        }
        with blaming(self._path):
            self._file.seek(0)
            self._file.write(json.dumps(state).ljust(_SIZE).encode())

    def close(self) -> None:
        self._file.close()

    def remove(self) -> None:
        if sys.platform == "win32":  # where an open file cannot be removed
            self.close()
        self._path.unlink()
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
            same_job = (state["version"], state["job"]) == (_VERSION, self._job)
            self.records, self.size, self.may_replace = int(state["records"]), int(state["size"]), bool(state["force"])
        except (ValueError, TypeError, KeyError):
            raise TupaError(f"{self._path} is damaged; use --force to start again") from None
        if not same_job:
            raise TupaError(f"{output}: cannot resume, since the input, the model or the options have changed")
