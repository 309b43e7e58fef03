"""The job of `parse` and `convert`: which format the graphs take, and where they go."""

from __future__ import annotations

import argparse
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tupa_fast.cli import job
from tupa_fast.cli.outputs import FileNames, FileOutput, FolderOutput, Output, Policy, StreamOutput
from tupa_fast.errors import TupaError
from tupa_fast.formats.brackets import write_brackets
from tupa_fast.formats.mrp import write_mrp
from tupa_fast.formats.sources import DECOMPRESSORS, EXTENSIONS, Source
from tupa_fast.formats.xml import write_xml
from tupa_fast.graph import Graph

_WRITERS = {"brackets": write_brackets, "xml": write_xml, "mrp": write_mrp}
_EXTENSION_OF = {"brackets": ".txt", "xml": ".xml", "mrp": ".mrp"}
_OTHER_FILES = (".conllu", ".conll", ".svg", ".html", ".csv", ".tsv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", "--outdir", metavar="OUT", help="a file or a folder (default: standard output)"
    )
    parser.add_argument(
        "--to",
        choices=_EXTENSION_OF,
        help="the output's format (default: by extension; xml for a folder; else brackets)",
    )
    parser.add_argument("-p", "--prefix", default="", help="put this before the name of each file in an output folder")
    job.add_arguments(parser)


class GraphJob(job.Job[Graph]):
    noun = "graph"

    def __init__(
        self,
        arguments: argparse.Namespace,
        sources: Sequence[Source],
        settings: object = None,
        model: Path | None = None,
        stores: Sequence[Path] = (),
    ) -> None:
        """The last three are whatever else the results depend on."""
        self._format, output = _open_output(arguments, sources, settings, [model] if model else [], stores)
        super().__init__(arguments, output)

    def _encode(self, result: Graph) -> bytes:
        return (_WRITERS[self._format](result) + ("" if self._format == "xml" else "\n")).encode()

    def _admit(self, results: Iterator[Graph]) -> Iterator[Graph]:
        if self._format != "xml" or isinstance(self._output, FolderOutput):
            return results
        first = list(itertools.islice(results, 2))
        if len(first) != 1:
            found = "several; give a folder with -o, or use --to mrp" if first else "none"
            raise TupaError(f"an XML file holds one passage, and the input has {found}")
        return iter(first)


def _open_output(
    arguments: argparse.Namespace,
    sources: Sequence[Source],
    settings: object,
    models: Sequence[Path],
    stores: Sequence[Path],
) -> tuple[str, Output]:
    """The output's format, and the output."""
    if arguments.output == "":
        raise TupaError("-o was given an empty name")
    path = None if arguments.output in (None, "-") else Path(arguments.output)
    if path is None or path.is_char_device() or path.is_fifo():
        if arguments.resume or arguments.prefix:
            raise TupaError(f"{'--resume' if arguments.resume else '--prefix'} needs an output; give it with -o")
        return arguments.to or "brackets", StreamOutput(path.open("wb") if path else None)

    format, is_folder = _choose_format(arguments.output, arguments.to)
    inputs = [source.path for source in sources if source.path]
    policy = Policy([*inputs, *models, *stores], arguments.force, arguments.resume)
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, stores)]  # too large to read
    digest = job.job_digest(sources, models, (format, arguments.prefix, arguments.shard, settings, *stamps))
    if is_folder:
        return format, FolderOutput(
            path, digest, policy, FileNames(arguments.prefix, _EXTENSION_OF[format]), arguments.shard
        )
    if arguments.prefix:
        raise TupaError("--prefix is for the files of an output folder")
    return format, FileOutput(path, digest, policy)


def _choose_format(output: str, chosen: str | None) -> tuple[str, bool]:
    """The output's format, and whether it is a folder."""
    path, extension = Path(output), Path(output).suffix.lower()
    if path.is_dir() or output.endswith(("/", os.sep)):
        return chosen or "xml", True
    if extension in DECOMPRESSORS:
        raise TupaError(f"{path}: output is not compressed; leave out -o and pipe it to a compressor")
    if extension in _OTHER_FILES and not chosen:
        raise TupaError(f"{path}: no output format has this extension; use --to {'|'.join(_EXTENSION_OF)}")
    named = "brackets" if extension in (".txt", ".brackets") else EXTENSIONS.get(extension)
    return chosen or named or "xml", not named and chosen in (None, "xml")
