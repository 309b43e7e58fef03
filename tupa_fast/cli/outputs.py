"""Where results go: a stream, one file, or a folder with a file per graph.

A file or folder that is still being written has a journal beside or inside it. The journal
marks it as unfinished, and says how far a resumed run can skip.
"""

from __future__ import annotations

import dataclasses
import datetime
import filecmp
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import TracebackType
from typing import BinaryIO, Self

from tupa_fast.cli.options import refuse_existing
from tupa_fast.errors import TupaError
from tupa_fast.files import blaming, replacing
from tupa_fast.formats.sources import UNFINISHED_PREFIX

_SECONDS_BETWEEN_JOURNALS = 1.0
_UNSAFE_IN_NAMES = re.compile(r"^\.|[^\w.+,=@ -]")
_LONGEST_NAME = 200


@dataclass
class Journal:
    job: str | None
    """A digest of the input, model and options. None if the input cannot be read twice."""
    date: str = field(default_factory=lambda: datetime.date.today().isoformat())
    records: int = 0
    size: int = 0


@dataclass(frozen=True)
class Policy:
    inputs: frozenset[tuple[int, int]]
    force: bool = False
    resume: bool = False

    @staticmethod
    def identify(paths: Iterable[Path]) -> frozenset[tuple[int, int]]:
        return frozenset((status.st_dev, status.st_ino) for status in map(os.stat, paths))

    def check(self, path: Path) -> None:
        """Raise unless `path` may be written. A resumed run compares contents instead, later."""
        if path.exists() and self.identify([path]) <= self.inputs:
            raise TupaError(f"{path} is an input, and is never overwritten")
        refuse_existing(path, self.force or self.resume)


class Output:
    """A stream, and the base of the other two."""

    def __init__(self, stream: BinaryIO | None = None) -> None:
        self.journal = Journal(None)
        self._stream = stream or sys.stdout.buffer

    def write(self, name: str, contents: bytes) -> None:
        self._stream.write(contents)

    def flush(self) -> None:
        self._stream.flush()

    def mark_done(self, records: int) -> None:
        """Note that so many records are wholly dealt with."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.flush()


class _Journalled(Output):
    def __init__(self, path: Path, journal_path: Path, job: str | None, policy: Policy) -> None:
        self.path = path
        self.journal = Journal(job)
        self._journal_path = journal_path
        self._policy = policy
        self._written = 0
        self._saved_at = 0.0
        self._may_replace = policy.force
        if policy.resume and job is None:
            raise TupaError("--resume needs input from files, not from a pipe")
        if journal_path.exists() and not policy.force:
            if not policy.resume:
                raise TupaError(f"{path} is unfinished; use --resume to go on with it, or --force to start again")
            try:
                saved = json.loads(journal_path.read_bytes())
                self._may_replace = saved.pop("force")
                self.journal = Journal(**saved)
            except (ValueError, TypeError, KeyError, AttributeError):
                raise TupaError(f"{journal_path} is damaged; use --force to start again") from None
            if self.journal.job != job:
                raise TupaError(f"{path}: cannot resume, since the input, the model or the options have changed")

    def mark_done(self, records: int) -> None:
        self.journal.records, self.journal.size = records, self._written
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_JOURNALS:
            self._save_journal()

    def _save_journal(self) -> None:
        with replacing(self._journal_path) as file:
            file.write(json.dumps(dataclasses.asdict(self.journal) | {"force": self._may_replace}).encode())
        self._saved_at = time.monotonic()

    def _refuse_different(self, path: Path) -> TupaError:
        return TupaError(f"{path} exists and differs from this run's result; use --force to overwrite it")


class FileOutput(_Journalled):
    def __init__(self, path: Path, job: str | None, policy: Policy) -> None:
        path = path.resolve() if path.is_symlink() else path
        self._draft = path.with_name(path.name + ".partial")
        super().__init__(path, path.with_name(path.name + ".resume"), job, policy)
        policy.check(path)
        if not self._journal_path.exists() or policy.force:
            policy.check(self._draft)
        if not self._draft.exists() or self._draft.stat().st_size < self.journal.size:
            self.journal.records = self.journal.size = 0
        path.parent.mkdir(parents=True, exist_ok=True)
        self._stream = self._draft.open("ab")
        self._save_journal()
        self._written = self._stream.truncate(self.journal.size)

    def write(self, name: str, contents: bytes) -> None:
        with blaming(self._draft):
            self._written += self._stream.write(contents)

    def _save_journal(self) -> None:
        with blaming(self._draft):
            self.flush()
            os.fsync(self._stream.fileno())
        super()._save_journal()

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        with blaming(self._draft), self._stream:
            if self.journal.size or not error:
                self._save_journal()
        if error and self.journal.size:
            error.add_note(f"the results so far are in {self._draft}")
            return
        differs = self.path.exists() and not self._may_replace and not filecmp.cmp(self._draft, self.path, False)
        if error or differs:
            self._draft.unlink()
        else:
            self._draft.replace(self.path)
        self._journal_path.unlink()
        if differs and not error:
            raise self._refuse_different(self.path)


class FolderOutput(_Journalled):
    def __init__(self, path: Path, job: str | None, policy: Policy, prefix: str, extension: str, tag: str = "") -> None:
        """`tag` tells apart the journals of runs that share the folder."""
        super().__init__(path, path / f"{UNFINISHED_PREFIX}{tag}.resume", job, policy)
        self._prefix, self._extension = prefix, extension
        self._taken: set[str] = set()
        self._was_unfinished = self._journal_path.exists()
        path.mkdir(parents=True, exist_ok=True)
        self._save_journal()

    def claim(self, name: str) -> Path:
        """The file for a graph's ID. No ID leads outside the folder, and no two lead to one file."""
        stem = _UNSAFE_IN_NAMES.sub(_percent_encoded, self._prefix + name)
        if len(stem.encode()) > _LONGEST_NAME:
            stem = f"{stem[:40]}~{hashlib.sha256(stem.encode()).hexdigest()[:32]}"
        if stem in self._taken:
            raise TupaError(f"an earlier input also has the ID {name}, and a folder holds one file per ID")
        self._taken.add(stem)
        return self.path / (stem + self._extension)

    def write(self, name: str, contents: bytes) -> None:
        try:
            path = self.claim(name)
            self._policy.check(path)
            if not self._may_replace and path.exists() and path.read_bytes() != contents:
                raise self._refuse_different(path)
        except TupaError as error:
            raise FileExistsError(str(error)) from None  # not the record's fault, so never skipped
        with replacing(path) as file:
            self._written += file.write(contents)

    def flush(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if error and (self._written or self._was_unfinished):
            self._save_journal()
        else:
            self._journal_path.unlink()


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
