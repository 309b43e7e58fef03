"""From the names that users give, of files, folders and globs, to the files that are read."""

from __future__ import annotations

import contextlib
import errno
import functools
import glob
import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from tupa_fast.base.errors import TupaError, counted, log
from tupa_fast.base.files import FileNames, file_identity, name_list
from tupa_fast.formats.sources import (
    DECOMPRESSORS,
    EXTENSIONS,
    GRAPH_FORMATS,
    JSON_EXTENSIONS,
    NO_FIELDS,
    TABLE_FORMATS,
    TEXT_FORMATS,
    Fields,
    Source,
)
from tupa_fast.formats.tables import DELIMITERS, written_table

FOLDER_JOURNAL = "UNFINISHED{}.resume"
"""The file that marks an output folder as unfinished. Each shard puts its numbers between the braces."""
SHARDS_MARKER = ".shards-of-{}"
"""The file by which shards know their own run's folder. It goes once all the run's graphs are there."""

_WORKING_FILES = (".partial", ".resume")
_OTHER_OUTPUTS = (".brackets", ".svg", ".h5", ".tupa")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_LONGEST_HEADER = 1024
_NUMBER = re.compile(r"\d+")


def find_sources(
    names: FileNames,
    formats: Sequence[str],
    format: str | None = None,
    encoding: str | None = None,
    is_output: Callable[[Path], bool] = lambda path: False,
    fields: Fields = NO_FIELDS,
) -> list[Source]:
    """Each file that the names stand for, once. What a folder holds besides is counted in a warning.

    Args:
        names: Files, folders, globs, or "-" for standard input.
        formats: Those that the caller reads, with the default for standard input first.
        format: The format that the user chose, if any.
        encoding: The encoding that the user chose, if any.
        is_output: Whether a file is one that the caller is going to write.
        fields: The columns that the user chose. With any, every input is a table.
    """
    if format not in (None, *formats):
        raise TupaError(f"the format must be one of {', '.join(formats)}, not {format!r}")
    if encoding is not None:
        check_encoding(encoding)
    if any(fields) and format not in (None, *TABLE_FORMATS):
        raise TupaError(f"--text-field and --id-field are for tables, and not for --from {format}")
    search = _Search(TABLE_FORMATS if any(fields) else formats, format, encoding, is_output, fields)
    for name in name_list(names):
        search.add(name)
    return search.finish()


def check_encoding(name: str) -> None:
    """Refuse a name that is not that of a text encoding."""
    try:
        "a".encode(name)
    except LookupError:
        raise TupaError(f"{name!r} is not a known text encoding") from None


def folder_journals(folder: Path) -> list[Path]:
    """The journals of the runs that have begun to write into a folder, and have not finished."""
    return list(folder.glob(FOLDER_JOURNAL.format("*")))


def shards_markers(folder: Path) -> set[Path]:
    """The markers of the sharded runs that have put only some of their graphs into a folder."""
    return set(folder.glob(SHARDS_MARKER.format("*")))


def in_numeric_order(names: Iterable[str]) -> list[str]:
    """Sorted with numbers by value, so that 2.xml precedes 10.xml."""
    return sorted(names, key=lambda name: (_NUMBER.sub(lambda digits: digits[0].zfill(20), name), name))


class _Search:
    """The sources found so far, and what was passed over on the way."""

    def __init__(
        self,
        formats: Sequence[str],
        format: str | None,
        encoding: str | None,
        is_output: Callable[[Path], bool],
        fields: Fields,
    ) -> None:
        self._formats, self._format, self._encoding, self._is_output = formats, format, encoding, is_output
        self._fields = fields
        self._format_of = functools.cache(self._find_format)
        self._sources: dict[Hashable, Source] = {}
        self._stems: dict[str, int] = {}
        self._passed_over: dict[Path, None] = {}
        self._fruitless: list[Path] = []
        self._unfinished: dict[Path, bool] = {}
        self._own_streams = {file_identity(1), file_identity(2)} - {None}

    def add(self, name: str) -> None:
        if name == "-":
            self._take(None, is_named=True)
            return
        path = Path(name)
        if path.exists() and not path.is_dir():
            self._take(path, is_named=True)
            return
        matches = [name] if path.is_dir() else in_numeric_order(glob.glob(name, recursive=True))  # noqa: PTH207
        if not matches:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        files: dict[Path, None] = {}
        for match in map(Path, matches):
            files |= dict.fromkeys(self._files_in(match) if match.is_dir() else [match])
        wanted = self._without_output(list(files))
        if not wanted:
            self._fruitless.append(path)
        for file in wanted:
            self._take(file, is_named=False)

    def finish(self) -> list[Source]:
        sources = list(self._sources.values())
        for folder in self._unfinished:
            if shards_markers(folder) and not self._is_written_to(folder):
                log.warning(f"{folder} lacks some graphs of its run: a shard skipped them, or has not been run")
        if not (self._fruitless or self._passed_over):
            return sources
        # A shell's `**` names each folder on the way to a file, and nothing is missed in those.
        paths = {source.path for source in sources if source.path}
        reached = paths | {folder for parent in {path.parent for path in paths} for folder in (parent, *parent.parents)}
        for name in self._fruitless:
            if name not in reached:
                raise TupaError(f"{name}: no {self._format or ' or '.join(self._formats)} files directly in it")
        left_out = [path for path in self._passed_over if path not in reached]
        for noun, is_folder in (("file", False), ("sub-folder", True)):
            if some := [path for path in left_out if path.is_dir() == is_folder]:
                log.warning(f"left out {counted(len(some), noun)}, such as {some[0]}")
        return sources

    def _files_in(self, folder: Path) -> list[Path]:
        wanted = ("text", None) if self._format in TEXT_FORMATS else [self._format] if self._format else self._formats
        entries = {entry.name: entry for entry in os.scandir(folder) if not entry.name.startswith(".")}
        files = []
        for name in in_numeric_order(entries):
            path = folder / name
            is_readable = (
                entries[name].is_file() and self._format_of(path) in wanted and not name.endswith(_OTHER_OUTPUTS)
            )
            if is_readable or name.endswith(_WORKING_FILES):
                files.append(path)
            else:
                self._passed_over[path] = None
        # A table beside other input is more likely its metadata, or the results of an earlier run.
        tables = dict.fromkeys(file for file in files if self._format_of(file) in TABLE_FORMATS)
        others = (file for file in files if file not in tables and not file.name.endswith(_WORKING_FILES))
        if tables and not all(map(self._is_output, others)):
            self._passed_over |= tables
            files = [file for file in files if file not in tables]
        if all(file.name.endswith(_WORKING_FILES) for file in files):
            self._check_finished(folder)
        return files

    def _without_output(self, files: list[Path]) -> list[Path]:
        """The files of a folder or glob, less this run's output. What may be an earlier run's is refused."""
        files = [file for file in files if file_identity(file) not in self._own_streams]
        working = {file for file in files if file.name.endswith(_WORKING_FILES)}
        self._passed_over |= {file: None for file in sorted(working) if not self._is_output(file)}
        files = [file for file in files if file not in working]
        if "csv" in self._formats:
            files = self._without_results(files)
        if self._format:
            return files
        # Any other file in the output's place stays an input, so that it is refused and not overwritten.
        has_text = any(self._format_of(file) in ("text", *TABLE_FORMATS) for file in files)
        files = [
            file
            for file in files
            if not (
                self._format_of(file) in GRAPH_FORMATS
                and (has_text or self._is_unfinished(file.parent))
                and self._is_output(file)  # last, since it resolves paths on the disk
            )
        ] or files
        if "text" in self._formats:
            _refuse_graphs_beside_their_text({file: self._format_of(file) for file in files})
        return files

    def _without_results(self, files: list[Path]) -> list[Path]:
        """The files less our own tables of scenes or units, unless there is nothing else."""
        results = {file for file in files if self._format_of(file) in DELIMITERS and _is_written_table(file)}
        if len(results) == len(files):
            return files
        self._passed_over |= {file: None for file in sorted(results) if not self._is_output(file)}
        return [file for file in files if file not in results]

    def _take(self, path: Path | None, is_named: bool) -> None:
        identity = file_identity(path or 0)
        if identity in self._own_streams:
            raise TupaError(f"{path or 'standard input'} is both an input and the output")
        if (identity or path) in self._sources:
            return
        if path and path.suffix.lower() in _WORKBOOKS:
            raise TupaError(f'{path}: workbooks are not read; save the sheet as "CSV UTF-8"')
        format = self._format or (self._format_of(path) if path else self._formats[0])
        if any(self._fields) and format in (None, "text"):  # Excel saves "Unicode text" as .txt
            format = "csv"
        if any(self._fields) and format not in TABLE_FORMATS:
            raise TupaError(f"{path}: --text-field and --id-field are for tables, and this is {format}")
        if format is None or format not in self._formats:
            raise TupaError(f"{path}: its name does not show a format that fits; use --from {'|'.join(self._formats)}")
        if path and format in GRAPH_FORMATS:
            self._check_finished(path.parent)
        stem = self._new_stem(_uncompressed(path).stem if path else "stdin")
        is_declared = is_named and bool(self._format)
        self._sources[identity or path] = Source(path, format, self._encoding, stem, is_declared, self._fields)

    def _find_format(self, path: Path) -> str | None:
        """The format that a file's name shows, or for JSON its name and its first object."""
        extension = _uncompressed(path).suffix.lower()
        if extension in JSON_EXTENSIONS and "jsonl" in self._formats and self._format != "mrp":
            from tupa_fast.formats.json_lines import is_table  # few runs need it

            if self._format == "jsonl" or any(self._fields) or is_table(Source(path, "jsonl", self._encoding)):
                return "jsonl"
        return EXTENSIONS.get(extension)

    def _new_stem(self, stem: str) -> str:
        """After news.en, the stem of news.de is news-2, so that their IDs differ."""
        new = stem
        while new in self._stems:
            self._stems[stem] += 1
            new = f"{stem}-{self._stems[stem]}"
        self._stems[new] = 1
        return new

    def _is_unfinished(self, folder: Path) -> bool:
        if folder not in self._unfinished:
            self._unfinished[folder] = bool(folder_journals(folder))
        return self._unfinished[folder]

    def _check_finished(self, folder: Path) -> None:
        """A run may read its input from the folder that it is itself writing to."""
        if self._is_unfinished(folder) and not self._is_written_to(folder):
            raise TupaError(f"{folder}: the run that wrote this folder did not finish; repeat it with --resume")

    def _is_written_to(self, folder: Path) -> bool:
        return self._is_output(folder / FOLDER_JOURNAL.format(""))


def _refuse_graphs_beside_their_text(formats: Mapping[Path, str | None]) -> None:
    """Graphs beside files of another format were most likely made from those, and would be parsed a second time."""
    first: dict[tuple[Path, str | None], Path] = {}
    for file, format in formats.items():
        first.setdefault((file.parent, format), file)
    for (folder, format), file in first.items():
        for other in EXTENSIONS.values() if format in GRAPH_FORMATS else ():
            if other != format and (folder, other) in first:
                choice = f"choose with --from {other} or --from {format}"
                raise TupaError(f"{file} may hold the graphs of {first[folder, other]}; {choice}")


def _is_written_table(path: Path) -> bool:
    """Whether a file is a table of scenes or units. Its column "text" could pass for the user's."""
    source = Source(path, "csv")
    if source.can_be_reread:
        with contextlib.suppress(TupaError, OSError), source.open() as file:  # the table's reader reports those
            return written_table(file.readline(_LONGEST_HEADER)) is not None
    return False


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path
