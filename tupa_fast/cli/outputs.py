"""Where results go: a stream, one file, or a folder with a file per graph."""

from __future__ import annotations

import filecmp
import hashlib
import re
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tupa_fast.cli.journal import Journal
from tupa_fast.cli.options import say
from tupa_fast.errors import TupaError
from tupa_fast.files import blaming, replacing, to_disk
from tupa_fast.formats.sources import UNFINISHED_PREFIX

_SECONDS_BETWEEN_SAVES = 1.0
_UNSAFE_IN_NAMES = re.compile(r"^\.|[^\w.+,=@ -]")
_LONGEST_NAME = 200


class Policy:
    """Which existing files may be written over."""

    def __init__(self, inputs: Iterable[Path], force: bool, resume: bool = False) -> None:
        self.force, self.resume = force, resume
        self._inputs = set(map(_identity, inputs))

    def check(self, path: Path) -> bool:
        """Whether the file exists. A resumed run must go on to compare contents."""
        if not path.exists():
            return False
        if _identity(path) in self._inputs:
            raise TupaError(f"{path} is an input, and is never overwritten")
        if not (self.force or self.resume):
            raise TupaError(f"{path} exists; use --force to overwrite it")
        return True


class StreamOutput:
    records_done = 0

    def __init__(self, stream: BinaryIO | None = None) -> None:
        self._stream = stream or sys.stdout.buffer

    def write(self, name: str, contents: bytes) -> None:
        self._stream.write(contents)

    def mark_done(self, records: int, flush: bool) -> None:
        if flush:
            self._stream.flush()

    def close(self, error: BaseException | None) -> None:
        self._stream.flush()


class _Resumable:
    def __init__(self, path: Path, journal_path: Path, job: str | None, policy: Policy) -> None:
        self._path = path
        self._policy = policy
        self._journal = Journal(journal_path, path, job, policy.force, policy.resume)
        self._written = self._journal.size
        self._saved_at = time.monotonic()

    @property
    def records_done(self) -> int:
        return self._journal.records

    def mark_done(self, records: int, flush: bool) -> None:
        """Note that so many records are wholly dealt with."""
        self._journal.records, self._journal.size = records, self._written
        if flush or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()
            self._saved_at = time.monotonic()

    def _save(self) -> None:
        self._journal.save()


class FileOutput(_Resumable):
    def __init__(self, path: Path, job: str | None, policy: Policy) -> None:
        path = path.resolve() if path.is_symlink() else path
        self._draft, journal_path = (path.with_name(path.name + suffix) for suffix in (".partial", ".resume"))
        policy.check(path)
        if policy.force or not journal_path.exists():
            policy.check(self._draft)
        super().__init__(path, journal_path, job, policy)
        self._stream = self._draft.open("ab")
        if self._stream.tell() < self._journal.size:
            self._journal.records = self._journal.size = 0
        self._save()
        self._written = self._stream.truncate(self._journal.size)

    def write(self, name: str, contents: bytes) -> None:
        with blaming(self._draft):
            self._written += self._stream.write(contents)

    def close(self, error: BaseException | None) -> None:
        with blaming(self._draft), self._stream:
            if self._journal.size or not error:
                self._save()
        if error and self._journal.size:
            self._journal.close()
            error.add_note(f"the results so far are in {self._draft}")
            return
        differs = False
        if not error:
            result = self._finish()
            differs = (
                self._path.exists() and not self._journal.may_replace and not filecmp.cmp(result, self._path, False)
            )
            if differs:
                result.unlink()
            else:
                result.replace(self._path)
        self._draft.unlink(missing_ok=True)
        self._journal.remove()
        if differs:
            raise _different(self._path)

    def _finish(self) -> Path:
        """The file that takes the output's place."""
        return self._draft

    def _save(self) -> None:
        with blaming(self._draft):
            to_disk(self._stream)
        super()._save()


@dataclass(frozen=True)
class FileNames:
    prefix: str
    extension: str

    def of(self, name: str) -> str:
        """The file for a graph's ID. No ID leads outside the folder, and no two lead to one file."""
        stem = _UNSAFE_IN_NAMES.sub(_percent_encoded, self.prefix + name)
        if len(stem.encode()) > _LONGEST_NAME:
            stem = f"{stem[:40]}~{hashlib.sha256(stem.encode()).hexdigest()[:32]}"
        return stem + self.extension


class FolderOutput(_Resumable):
    def __init__(self, path: Path, job: str | None, policy: Policy, names: FileNames, shard: tuple[int, int]) -> None:
        self._is_whole_run = shard == (1, 1)
        tag = "" if self._is_whole_run else "-{}-of-{}".format(*shard)
        super().__init__(path, path / f"{UNFINISHED_PREFIX}{tag}.resume", job, policy)
        self._names = names
        self._taken: set[str] = set()
        self._save()

    @property
    def may_replace(self) -> bool:
        return self._journal.may_replace

    def reserve(self, name: str) -> None:
        """Keep this run from writing over a graph that an earlier part of it, or another shard, writes."""
        self._taken.add(self._names.of(name))

    def write(self, name: str, contents: bytes) -> None:
        path = self._path / self._names.of(name)
        if path.name in self._taken:
            raise TupaError(f"an earlier input also has the ID {name}, and a folder holds one file per ID")
        self._taken.add(path.name)
        if self._policy.check(path) and not self.may_replace and path.read_bytes() != contents:
            raise _different(path)
        with replacing(path) as file:
            self._written += file.write(contents)

    def close(self, error: BaseException | None) -> None:
        if error and (self._written or self._journal.existed):
            self._save()
            self._journal.close()
            return
        self._journal.remove()
        if self.may_replace and self._is_whole_run and not error:
            older = {path.name for path in self._path.glob(f"*{self._names.extension}")} - self._taken
            if older:
                say(f"tupa-fast: {self._path} also holds {len(older):,} older files, such as {min(older)}")


Output = StreamOutput | FileOutput | FolderOutput


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _different(path: Path) -> TupaError:
    return TupaError(f"{path} exists and differs from this run's result; use --force to overwrite it")


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
