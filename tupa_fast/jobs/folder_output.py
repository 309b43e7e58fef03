"""A folder with a file for each graph, which only ever holds the graphs of one run.

No graph is ever deleted, since nothing in a finished folder says who wrote it. A run that would leave an older
graph beside its own is refused instead.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Set
from dataclasses import dataclass
from pathlib import Path

from tupa_fast.base.errors import TupaError, counted
from tupa_fast.base.files import OverwritePolicy, create_file, inherit_permissions, move_into_place
from tupa_fast.formats.paths import FOLDER_JOURNAL, SHARDS_MARKER, folder_journals, shards_markers
from tupa_fast.jobs.journal import Fingerprint, Journal, Mode
from tupa_fast.jobs.outputs import ResumableOutput

_UNSAFE_IN_NAMES = re.compile(r"^\.|[^\w.+,=@ -]")
_LONGEST_NAME = 200
_GRAPH_EXTENSIONS = (".xml", ".mrp")
# Replacements wait in this sub-folder, so that a run that fails leaves the older graphs as they were.
_STAGING = ".replacements.partial"


@dataclass(frozen=True)
class FileNaming:
    """How the files of a folder are named after their graphs."""

    prefix: str
    extension: str

    def of(self, name: str) -> str:
        """The file for a graph's ID. No ID leads outside the folder, and no two lead to one name."""
        stem = _UNSAFE_IN_NAMES.sub(_percent_encoded, self.prefix + name)
        if len(stem.encode()) > _LONGEST_NAME:
            stem = f"{stem[:40]}~{hashlib.sha256(stem.encode()).hexdigest()[:32]}"
        return stem + self.extension


class FolderOutput(ResumableOutput):
    """A folder of graph files.

    `expected_ids` are the IDs of the whole input, or None if that cannot be read twice. They are read only
    to refuse a run before its work rather than after it.
    """

    is_shared = True

    def __init__(
        self,
        path: Path,
        fingerprint: Fingerprint,
        policy: OverwritePolicy,
        naming: FileNaming,
        shard: tuple[int, int],
        expected_ids: Iterable[str] | None,
    ) -> None:
        self._shards = shard[1]
        tag = "-{}-of-{}".format(*shard) if self._shards > 1 else ""
        super().__init__(path, path / FOLDER_JOURNAL.format(tag), fingerprint, policy)
        self._naming = naming
        self._staging = path / _STAGING
        self._marker = path / SHARDS_MARKER.format(fingerprint.run[:16])
        self._was_unfinished = self._journal.existed
        if self._journal.mode is None:
            try:
                self._begin(expected_ids)
            except BaseException:
                self._release(is_unfinished=self._was_unfinished)
                raise
        if self._journal.mode is Mode.REPLACE:
            self._staging.mkdir(exist_ok=True)

    def write(self, name: str, contents: bytes) -> None:
        file_name, mode = self._naming.of(name), self._journal.mode
        folder = self._staging if mode is Mode.REPLACE else self._path
        if mode is not Mode.VERIFY and create_file(folder, file_name, contents):
            self._written += len(contents)
            if mode is Mode.REPLACE:
                inherit_permissions(folder / file_name, self._path / file_name)
            return
        path = folder / file_name
        if not path.exists() or path.read_bytes() != contents:
            raise self._conflict(path)
        self._policy.check(path)

    def finish(self, ids: Set[str]) -> None:
        files = self._graph_files()
        if self._journal.mode is Mode.REPLACE:
            self._replace(files)
        else:
            names = set(map(self._naming.of, ids))
            self._refuse_strangers(files - names)
            if names <= files:
                self._marker.unlink(missing_ok=True)
        self._release(is_unfinished=False)

    def abandon(self, error: BaseException) -> None:
        is_unfinished = self._was_unfinished or bool(self._written)
        if is_unfinished:
            self._save()
        self._release(is_unfinished)

    def _begin(self, expected_ids: Iterable[str] | None) -> None:
        # The files are listed before the marker is looked for, since a shard makes them in the opposite order.
        older = self._graph_files()
        others = [journal for journal in folder_journals(self._path) if journal != self._journal.path]
        for name in older:
            if self._policy.is_input(self._path / name):
                self._policy.check(self._path / name)
        mode = self._mode_of_shard(older, others) if self._shards > 1 else self._mode_of_whole_run(older, others)
        if mode is not Mode.CREATE and expected_ids is not None:
            self._refuse_strangers(older.difference(map(self._naming.of, expected_ids)))
        self._journal.mode = mode
        self._save()
        if self._shards == 1 and self._policy.force:
            self._take_over(others)

    def _mode_of_whole_run(self, older: Set[str], others: list[Path]) -> Mode:
        if others and not self._policy.force:
            raise TupaError(f"{self._path} holds unfinished shards; go on with them, or use --force to start again")
        if not older:
            return Mode.CREATE
        if not (self._policy.force or self._policy.resume):
            raise TupaError(f"{self._path} already holds graphs, such as {min(older)}; use --force to replace them")
        return Mode.REPLACE if self._policy.force else Mode.VERIFY

    def _mode_of_shard(self, older: Set[str], others: list[Path]) -> Mode:
        """A shard replaces nothing, since the folder would mix two runs until the last shard had ended."""
        if not all(journal.stem.endswith(f"-of-{self._shards}") for journal in others):
            raise self._another_run()
        if older and not self._marker.exists():
            if not (self._policy.force or self._policy.resume):
                raise self._another_run()
            return Mode.VERIFY
        self._marker.touch()
        for marker in shards_markers(self._path) - {self._marker}:
            if others:
                raise self._another_run()
            marker.unlink(missing_ok=True)
        return Mode.CREATE

    def _take_over(self, journals: Iterable[Path]) -> None:
        """Clear away the working files of earlier runs. One that is still going holds a lock, and stops us."""
        for path in journals:
            Journal(path, self._path, None, force=True, resume=False).remove()
            self._was_unfinished = True
        for marker in shards_markers(self._path):
            marker.unlink()
        shutil.rmtree(self._staging, ignore_errors=True)

    def _replace(self, older: Set[str]) -> None:
        staged = {file.name for file in self._staging.glob("[!.]*")}
        # From here on, the staged files leave or are of no use, so a resumed run must make them again.
        self._journal.records = self._written = 0
        self._save()
        self._refuse_strangers(older - staged)
        self._was_unfinished = True
        for name in staged:
            move_into_place(self._staging / name, self._path / name)

    def _release(self, is_unfinished: bool) -> None:
        if is_unfinished:
            self._journal.close()
            return
        if self._journal.mode is Mode.REPLACE:
            shutil.rmtree(self._staging, ignore_errors=True)
        self._journal.remove()

    def _graph_files(self) -> set[str]:
        """The files that would be taken for this run's graphs. An input in another format would not."""
        own = self._naming.extension
        return {
            entry.name
            for entry in os.scandir(self._path)
            if entry.name.lower().endswith((own, *_GRAPH_EXTENSIONS))
            and not entry.name.startswith(".")
            and (entry.name.lower().endswith(own) or not self._policy.is_input(Path(entry)))
        }

    def _refuse_strangers(self, names: Set[str]) -> None:
        if names:
            raise TupaError(
                f"{self._path} holds {counted(len(names), 'graph file')} that this run would not replace, "
                f"such as {min(names)}; empty the folder or choose another"
            )

    def _another_run(self) -> TupaError:
        return TupaError(f"{self._path} holds another run, which a shard cannot replace; choose a new or empty folder")

    def _conflict(self, path: Path) -> TupaError:
        if path.exists() and path.name not in (file.name for file in path.parent.iterdir()):
            return TupaError(f"this disk ignores case, and takes {path.name} for another ID's file; write an MRP file")
        if self._shards > 1:
            return self._another_run()
        return TupaError(f"{self._path} differs from this run's result, at {path.name}; use --force to replace it")


def _percent_encoded(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))
