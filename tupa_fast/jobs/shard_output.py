"""One shard's file, and the hidden note beside it from which `merge` learns how many shards to expect."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Set
from pathlib import Path

from tupa_fast.base.files import OverwritePolicy, replacing
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.outputs import FileOutput

_VERSION = 1


class ShardOutput(FileOutput):
    """The file of one of several shards. The formats have no room to say so themselves."""

    def __init__(self, path: Path, fingerprint: Fingerprint, policy: OverwritePolicy, shards: int) -> None:
        super().__init__(path, fingerprint, policy)
        self._shards = shards

    def finish(self, ids: Set[str]) -> None:
        """Complete the file, and write its note."""
        super().finish(ids)
        note = {"version": _VERSION, "shards": self._shards, "bytes": self._path.stat().st_size}
        with replacing(_note_path(self._path)) as file:
            file.write(json.dumps(note).encode())


def shards_in_run_of(path: Path) -> int | None:
    """How many shards the run had that wrote this file, unless the file has since been moved or changed."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        note = json.loads(_note_path(path.resolve()).read_bytes())
        if note["version"] == _VERSION and note["bytes"] == path.stat().st_size:
            return int(note["shards"])
    return None


def _note_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.shard")
