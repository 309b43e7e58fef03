"""What parsing and converting share: the format that graphs are written in, and the place that they go to."""

from __future__ import annotations

import codecs
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.escaping import printable
from tupa_fast.base.files import FileName, OverwritePolicy
from tupa_fast.base.limits import MAX_LINE_CHARACTERS, MAX_XML_BYTES
from tupa_fast.formats.brackets import write_brackets
from tupa_fast.formats.mrp import write_mrp
from tupa_fast.formats.sources import DECOMPRESSORS, EXTENSIONS, GRAPH_FORMATS, TABLE_FORMATS, TEXT_FORMATS, Source
from tupa_fast.formats.tables import DELIMITERS, ROWS, table_header, write_table
from tupa_fast.graph import Graph
from tupa_fast.jobs.folder_output import FileNaming, FolderOutput
from tupa_fast.jobs.job import JobOptions, Task, Tokenised
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.outputs import FileOutput, Output, StreamOutput
from tupa_fast.jobs.shard_output import ShardOutput


class OutputFormat(NamedTuple):
    """How the files of one output format are named and kept aligned."""

    extension: str
    gap: bytes
    """The line that a shard writes for a skipped record. In brackets, an empty line would be an empty graph."""


OUTPUT_FORMATS = {
    "brackets": OutputFormat(".txt", b" \n"),
    "xml": OutputFormat(".xml", b""),
    "mrp": OutputFormat(".mrp", b"\n"),
    "csv": OutputFormat(".csv", b"\n"),
    "tsv": OutputFormat(".tsv", b"\n"),
}
_NAMED_BY_EXTENSION = {extension: format for extension, format in EXTENSIONS.items() if format in OUTPUT_FORMATS}
_NAMED_BY_EXTENSION |= dict.fromkeys((".txt", ".text", ".brackets"), "brackets")
_OTHER_FILES = (".conllu", ".conll", ".svg", ".html", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Destination:
    """Where graphs go, and in which format."""

    path: Path | None
    """None is standard output."""
    format: str
    is_folder: bool = False
    is_stream: bool = False
    prefix: str = ""
    rows: str = "scenes"
    """What a table has a row for."""

    @classmethod
    def named(cls, output: FileName, format: str | None, prefix: str = "", rows: str | None = None) -> Destination:
        """Work out from a name whether it is a stream, a file or a folder, and its format unless one is given."""
        found = cls._placed(output, format, prefix)
        if rows not in (None, *ROWS):
            raise TupaError(f"a table's rows are {' or '.join(ROWS)}, not {rows!r}")
        if rows and not found.is_table:
            raise TupaError("--rows is for tables; name a .csv or .tsv file with -o, or use --to")
        if found.is_table and found.is_folder:
            raise TupaError(f"{found.path} is a folder, and a table is one file; name it *.{found.format}")
        return replace(found, rows=rows) if rows else found

    @classmethod
    def _placed(cls, output: FileName, format: str | None, prefix: str) -> Destination:
        name = os.fspath(output)
        if not name:
            raise TupaError("the output was given an empty name")
        if format not in (None, *OUTPUT_FORMATS):
            raise TupaError(f"the output's format must be one of {', '.join(OUTPUT_FORMATS)}, not {format!r}")
        path, extension = Path(name), Path(name).suffix.lower()
        if path.is_dir() or name.endswith(("/", os.sep)):
            return cls(path, format or "xml", is_folder=True, prefix=prefix)
        if name == "-" or path.is_char_device() or path.is_fifo():
            found = cls(None if name == "-" else path, format or "brackets", is_stream=True)
        elif extension in DECOMPRESSORS:
            raise TupaError(f"{path}: output is not compressed; leave out -o and pipe it to a compressor")
        elif extension in _OTHER_FILES and not format:
            raise TupaError(f"{path}: no output format has this extension; use --to {'|'.join(OUTPUT_FORMATS)}")
        elif extension not in _NAMED_BY_EXTENSION and format in (None, "xml"):
            return cls(path, "xml", is_folder=True, prefix=prefix)
        else:
            found = cls(path, format or _NAMED_BY_EXTENSION[extension])
        if prefix:
            raise TupaError("--prefix is for the files of an output folder; give one with -o")
        return found

    @property
    def is_table(self) -> bool:
        """Whether the format is CSV or TSV."""
        return self.format in DELIMITERS

    @property
    def header(self) -> bytes:
        """What comes before the first graph. Without a byte-order mark, Excel misreads a file of UTF-8."""
        if not self.is_table:
            return b""
        return (b"" if self.is_stream else codecs.BOM_UTF8) + table_header(self.format, self.rows)

    def is_output(self, file: Path) -> bool:
        """Whether a file has the name and the place of one that a run writes here, working files included."""
        if self.path is None:
            return False
        if self.is_folder:
            is_named_so = file.suffix in (OUTPUT_FORMATS[self.format].extension, ".resume")
            return is_named_so and file.parent.resolve() == self.path.resolve()
        is_named_so = self.path.name in (file.name, file.stem)
        return is_named_so and file.parent.resolve() == self.path.parent.resolve()

    def open(
        self,
        options: JobOptions,
        sources: Sequence[Source],
        other_inputs: Iterable[Path],
        fingerprint: Callable[[], Fingerprint],
        expected_ids: Iterable[str],
    ) -> Output:
        """Start or resume the output. `expected_ids` is lazy, and is read only if a folder already holds graphs."""
        if self.is_stream or self.path is None:
            if options.resume:
                raise TupaError("--resume needs an output; give it with -o")
            return StreamOutput(self.path)
        policy = OverwritePolicy([*(source.path for source in sources), *other_inputs], options.force, options.resume)
        if not self.is_folder and options.shard[1] > 1:
            return ShardOutput(self.path, fingerprint(), policy, options.shard[1])
        if not self.is_folder:
            return FileOutput(self.path, fingerprint(), policy)
        naming = FileNaming(self.prefix, OUTPUT_FORMATS[self.format].extension)
        ids = expected_ids if all(source.can_be_reread for source in sources) else None
        return FolderOutput(self.path, fingerprint(), policy, naming, options.shard, ids)

    def task[Item: Tokenised](
        self,
        options: JobOptions,
        sources: Sequence[Source],
        process: Callable[[Iterator[Item]], Iterator[Graph]],
        prepare: Callable[[Item], Item] = lambda item: item,
        flush_each: bool = False,
    ) -> Task[Item, Graph]:
        """The task of making graphs with `process` and writing them here."""
        format = OUTPUT_FORMATS[self.format]
        is_one_passage = self.format == "xml" and not self.is_folder
        formats = {source.format for source in sources}
        has_tables = not formats.isdisjoint(TABLE_FORMATS)
        # The IDs that we make up never repeat, and within one table its reader sees to that.
        may_repeat_ids = not formats.issubset(TEXT_FORMATS) and not (has_tables and len(sources) == 1)
        # Brackets mostly show no IDs, but graphs beside text may be that text's own.
        may_repeat_text = not formats.issubset(GRAPH_FORMATS) and not formats.isdisjoint(GRAPH_FORMATS)
        return Task(
            (lambda items: _only_one(process(items))) if is_one_passage else process,
            self._encoder(shows_ids=has_tables),
            prepare,
            needs_unique_ids=may_repeat_text if self.format == "brackets" and not has_tables else may_repeat_ids,
            gap=format.gap if options.shard[1] > 1 and not self.is_folder else b"",
            header=self.header,
            flush_each=flush_each,
        )

    def _encoder(self, shows_ids: bool) -> Callable[[Graph], bytes]:
        """How a graph becomes bytes. With `shows_ids`, a line of brackets starts with its ID and a tab."""
        if self.is_table:
            return functools.partial(write_table, self.format, self.rows)
        if self.format == "brackets":
            if shows_ids:
                return lambda graph: f"{printable(graph.id)}\t{write_brackets(graph)}\n".encode()
            return lambda graph: f"{write_brackets(graph)}\n".encode()
        if self.format == "xml":
            return functools.partial(_encode, Graph.to_xml, "", MAX_XML_BYTES)
        return functools.partial(_encode, write_mrp, "\n", MAX_LINE_CHARACTERS)


def _encode(write: Callable[[Graph], str], ending: str, most_bytes: int, graph: Graph) -> bytes:
    contents = (write(graph) + ending).encode()
    if len(contents) > most_bytes:
        raise TupaError(f"its graph would pass the limit of {most_bytes:,} bytes, and could not be read back")
    return contents


def _only_one(graphs: Iterator[Graph]) -> Iterator[Graph]:
    first = list(itertools.islice(graphs, 2))
    if len(first) != 1:
        found = "several; give a folder with -o, or use --to mrp" if first else "none"
        raise TupaError(f"an XML file holds one passage, and the input has {found}")
    return iter(first)
