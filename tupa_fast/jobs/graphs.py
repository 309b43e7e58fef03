"""What parsing and converting share: the format that graphs are written in, and the place that they go to."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, OverwritePolicy
from tupa_fast.base.limits import MAX_LINE_CHARACTERS, MAX_XML_BYTES
from tupa_fast.formats.brackets import write_brackets
from tupa_fast.formats.mrp import write_mrp
from tupa_fast.formats.sources import DECOMPRESSORS, EXTENSIONS, GRAPH_FORMATS, TEXT_FORMATS, Source
from tupa_fast.formats.xml import write_xml
from tupa_fast.graph import Graph
from tupa_fast.jobs.folder_output import FileNaming, FolderOutput
from tupa_fast.jobs.job import Item, JobOptions, Task
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.outputs import FileOutput, Output, StreamOutput


class OutputFormat(NamedTuple):
    """How graphs are written in one format."""

    write: Callable[[Graph], str]
    extension: str
    ending: str
    """What follows each graph."""
    gap: bytes
    """The line that a shard writes for a skipped record. In brackets, an empty line would be an empty graph."""
    most_bytes: int | None
    """The size of the largest graph that can be read back, if the format is read at all."""


OUTPUT_FORMATS = {
    "brackets": OutputFormat(write_brackets, ".txt", "\n", b" \n", None),
    "xml": OutputFormat(write_xml, ".xml", "", b"", MAX_XML_BYTES),
    "mrp": OutputFormat(write_mrp, ".mrp", "\n", b"\n", MAX_LINE_CHARACTERS),
}
_NAMED_BY_EXTENSION = {extension: format for extension, format in EXTENSIONS.items() if format in GRAPH_FORMATS}
_NAMED_BY_EXTENSION |= dict.fromkeys((".txt", ".text", ".brackets"), "brackets")
_OTHER_FILES = (".conllu", ".conll", ".svg", ".html", ".csv", ".tsv")


@dataclass(frozen=True)
class Destination:
    """Where graphs go, and in which format."""

    path: Path | None
    """None is standard output."""
    format: str
    is_folder: bool = False
    is_stream: bool = False
    prefix: str = ""

    @classmethod
    def named(cls, output: FileName, format: str | None, prefix: str = "") -> Destination:
        """Work out from a name whether it is a stream, a file or a folder, and its format unless one is given."""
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
        if not self.is_folder:
            return FileOutput(self.path, fingerprint(), policy)
        naming = FileNaming(self.prefix, OUTPUT_FORMATS[self.format].extension)
        ids = expected_ids if all(source.can_be_reread for source in sources) else None
        return FolderOutput(self.path, fingerprint(), policy, naming, options.shard, ids)

    def task(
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
        # The IDs that we make up never repeat. Brackets show none, but graphs beside text may be that text's own.
        may_repeat_ids = not formats.issubset(TEXT_FORMATS)
        may_repeat_text = not formats.issubset(GRAPH_FORMATS) and not formats.isdisjoint(GRAPH_FORMATS)
        return Task(
            (lambda items: _only_one(process(items))) if is_one_passage else process,
            functools.partial(_encode, format),
            prepare,
            needs_unique_ids=may_repeat_text if self.format == "brackets" else may_repeat_ids,
            gap=format.gap if options.shard[1] > 1 and not self.is_folder else b"",
            flush_each=flush_each,
        )


def _encode(format: OutputFormat, graph: Graph) -> bytes:
    contents = (format.write(graph) + format.ending).encode()
    if format.most_bytes and len(contents) > format.most_bytes:
        raise TupaError(f"its graph would pass the limit of {format.most_bytes:,} bytes, and could not be read back")
    return contents


def _only_one(graphs: Iterator[Graph]) -> Iterator[Graph]:
    first = list(itertools.islice(graphs, 2))
    if len(first) != 1:
        found = "several; give a folder with -o, or use --to mrp" if first else "none"
        raise TupaError(f"an XML file holds one passage, and the input has {found}")
    return iter(first)
