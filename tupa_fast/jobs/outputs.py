"""Where a job's results go: a stream, or one file that appears when the run has ended."""

from __future__ import annotations

import abc
import filecmp
import time
from collections.abc import Set
from pathlib import Path

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import (
    OverwritePolicy,
    blaming,
    inherit_permissions,
    move_into_place,
    standard_output,
    to_disk,
)
from tupa_fast.jobs.journal import Fingerprint, Journal, Mode

_SECONDS_BETWEEN_SAVES = 1.0


class Output(abc.ABC):
    """A place for results. A run writes to it, and then calls `finish`, or `abandon` if anything fails."""

    records_done = 0
    """How many records of the input an earlier attempt got through."""
    is_terminal = False
    is_shared = False
    """Whether all shards write to it, so that each must know the IDs of the whole input."""

    @abc.abstractmethod
    def write(self, name: str, contents: bytes) -> None:
        """Add the result with this ID."""

    @abc.abstractmethod
    def mark_done(self, records: int, flush: bool) -> None:
        """Note that so many records of the input are wholly dealt with."""

    @abc.abstractmethod
    def finish(self, ids: Set[str]) -> None:
        """Make the output complete. A shared output is given the IDs of all shards."""

    @abc.abstractmethod
    def abandon(self, error: BaseException) -> None:
        """Keep what a resumed run can use, and clear away the rest."""


class StreamOutput(Output):
    """A pipe or a device, or else standard output."""

    def __init__(self, path: Path | None) -> None:
        self._stream = path.open("wb") if path else standard_output().buffer
        self._release = self._stream.close if path else self._stream.flush
        self.is_terminal = self._stream.isatty()

    def write(self, name: str, contents: bytes) -> None:
        self._stream.write(contents)

    def mark_done(self, records: int, flush: bool) -> None:
        if flush:
            self._stream.flush()

    def finish(self, ids: Set[str]) -> None:
        self._release()

    def abandon(self, error: BaseException) -> None:
        self._release()


class ResumableOutput(Output):
    """An output with a journal, which is saved about once a second."""

    def __init__(self, path: Path, journal_path: Path, fingerprint: Fingerprint, policy: OverwritePolicy) -> None:
        self._path = path
        self._policy = policy
        self._journal = Journal(journal_path, path, fingerprint.shard, policy.force, policy.resume)
        self.records_done = self._journal.records
        self._written = self._journal.size
        self._saved_at = time.monotonic()

    def mark_done(self, records: int, flush: bool) -> None:
        self._journal.records, self._journal.size = records, self._written
        if flush or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()
            self._saved_at = time.monotonic()

    def _save(self) -> None:
        self._journal.save()


class FileOutput(ResumableOutput):
    """One file. Results are appended to NAME.partial, which takes its place at the end."""

    def __init__(self, path: Path, fingerprint: Fingerprint, policy: OverwritePolicy) -> None:
        path = path.resolve() if path.is_symlink() else path
        self._draft, journal_path = (path.with_name(path.name + suffix) for suffix in (".partial", ".resume"))
        policy.check(path)
        if policy.force or not journal_path.exists():
            policy.check(self._draft)
        super().__init__(path, journal_path, fingerprint, policy)
        self._journal.mode = self._journal.mode or (Mode.REPLACE if policy.force else Mode.VERIFY)
        self._stream = self._draft.open("ab")
        inherit_permissions(self._draft, path)
        if self._stream.tell() < self._journal.size:
            self.records_done = self._journal.records = self._journal.size = 0
        self._save()
        self._written = self._stream.truncate(self._journal.size)

    def write(self, name: str, contents: bytes) -> None:
        try:
            self._written += self._stream.write(contents)
        except OSError:
            with blaming(self._draft):  # too slow to enter for each result
                raise

    def finish(self, ids: Set[str]) -> None:
        self._close_draft()
        result = self._result()
        if self._journal.mode is Mode.VERIFY and self._path.exists() and not filecmp.cmp(result, self._path, False):
            result.unlink()
            self._journal.size = 0  # there is nothing to resume
            raise TupaError(f"{self._path} exists and differs from this run's result; use --force to overwrite it")
        move_into_place(result, self._path)
        self._clear_away()

    def abandon(self, error: BaseException) -> None:
        if not self._journal.size:
            self._clear_away()
            return
        try:
            self._close_draft()
        finally:
            self._journal.close()
        if not isinstance(error, OSError):
            error.add_note(f"the results so far are in {self._draft}")

    def _result(self) -> Path:
        """The file that takes the output's place."""
        return self._draft

    def _close_draft(self) -> None:
        if not self._stream.closed:
            with blaming(self._draft), self._stream:
                self._save()

    def _clear_away(self) -> None:
        try:
            with blaming(self._draft):
                self._stream.close()
        finally:
            self._draft.unlink(missing_ok=True)
            self._journal.remove()

    def _save(self) -> None:
        with blaming(self._draft):
            to_disk(self._stream)
        super()._save()
