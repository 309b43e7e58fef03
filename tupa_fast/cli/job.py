"""The loop that `parse` and `convert` share: records in, graphs out, nothing lost or repeated."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import itertools
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from tqdm import tqdm

from tupa_fast.cli import options
from tupa_fast.cli.outputs import FileNames, FileOutput, FolderOutput, Output, Policy, StreamOutput
from tupa_fast.errors import TupaError
from tupa_fast.formats.brackets import write_brackets
from tupa_fast.formats.inputs import Record
from tupa_fast.formats.mrp import write_mrp
from tupa_fast.formats.sources import DECOMPRESSORS, EXTENSIONS, Source
from tupa_fast.formats.xml import write_xml
from tupa_fast.graph import Graph, Sentence

Item = TypeVar("Item", Sentence, Graph)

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
    existing = parser.add_mutually_exclusive_group()
    options.add_force(existing)
    existing.add_argument("--resume", action="store_true", help="go on with a run that was stopped or killed")
    parser.add_argument("--skip-bad", action="store_true", help="list bad records and go on, instead of stopping")
    parser.add_argument(
        "--shard",
        type=options.shard,
        default=(1, 1),
        metavar="I/N",
        help="take every Nth record, from the Ith (1 to N)",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show neither progress nor the closing line")


class Job(Generic[Item]):
    def __init__(
        self,
        arguments: argparse.Namespace,
        sources: Sequence[Source],
        settings: object = None,
        model: Path | None = None,
    ) -> None:
        """`settings` and `model` are whatever else the results depend on."""
        self._arguments = arguments
        self._format, self._output = _open_output(arguments, sources, settings, model)
        self._unanswered: deque[tuple[int, Record[Item]]] = deque()
        self._graphs = self._tokens = self._skipped = 0

    def run(
        self,
        records: Iterable[Record[Item]],
        read: Callable[[Record[Item]], Item],
        process: Callable[[Iterator[Item]], Iterator[Graph]],
        flush_each: bool = False,
    ) -> None:
        """`process` gives one graph for each item, in order."""
        started = time.perf_counter()
        try:
            self._write_all(self._items(records, read), process, flush_each)
        except BaseException as error:
            self._output.close(error)
            raise
        self._output.close(None)
        if not self._arguments.quiet:
            seconds = time.perf_counter() - started
            skipped = f"; skipped {_count(self._skipped, 'bad record')}" if self._skipped else ""
            options.say(
                f"{_count(self._graphs, 'graph')}, {_count(self._tokens, 'token')} in {seconds:.2f} s "
                f"({self._tokens / seconds:,.0f} tokens/s){skipped}"
            )

    def _items(self, records: Iterable[Record[Item]], read: Callable[[Record[Item]], Item]) -> Iterator[Item]:
        output, (shard, shards) = self._output, self._arguments.shard
        already_done = output.records_done
        for index, record in enumerate(records):
            if index < already_done or index % shards != shard - 1:
                # Otherwise a repeated ID is caught by the file that it finds in its place.
                if isinstance(output, FolderOutput) and output.may_replace:
                    with contextlib.suppress(TupaError):  # the run that owns the record reports it
                        output.reserve(record.read().id)
                continue
            try:
                item = read(record)
            except TupaError as error:
                self._reject(record, error)
                if record.placeholder is None:
                    continue
                item = record.placeholder
            self._unanswered.append((index, record))
            yield item

    def _write_all(
        self, items: Iterator[Item], process: Callable[[Iterator[Item]], Iterator[Graph]], flush_each: bool
    ) -> None:
        graphs = process(items)
        if self._format == "xml" and not isinstance(self._output, FolderOutput):
            graphs = _only(graphs)
        write, ending = _WRITERS[self._format], "" if self._format == "xml" else "\n"
        shares_terminal = isinstance(self._output, StreamOutput) and sys.stdout.isatty()
        is_hidden = self._arguments.quiet or flush_each or shares_terminal or not sys.stderr.isatty()
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=is_hidden) as bar:
            for graph in graphs:
                index, record = self._unanswered.popleft()
                try:
                    text = write(graph)
                except TupaError as error:
                    self._reject(record, error)
                    if record.placeholder is None:
                        continue
                    graph = next(process(iter([record.placeholder])))
                    text = write(graph)
                self._output.write(graph.id, (text + ending).encode())
                self._output.mark_done(index + 1, flush_each)
                self._graphs += 1
                self._tokens += len(graph.tokens)
                bar.update(len(graph.tokens))

    def _reject(self, record: Record[Item], error: TupaError) -> None:
        if not self._arguments.skip_bad:
            raise TupaError(f"{record}: {error}") from None
        self._skipped += 1
        options.say(f"tupa-fast: skipped {record}: {error}")


def _only(graphs: Iterator[Graph]) -> Iterator[Graph]:
    first = list(itertools.islice(graphs, 2))
    if len(first) != 1:
        found = "several; give a folder with -o, or use --to mrp" if first else "none"
        raise TupaError(f"an XML file holds one passage, and the input has {found}")
    return iter(first)


def _open_output(
    arguments: argparse.Namespace, sources: Sequence[Source], settings: object, model: Path | None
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
    inputs = [source.path for source in sources if source.path] + ([model] if model else [])
    policy = Policy(inputs, arguments.force, arguments.resume)
    job = None
    if all(source.path and source.path.is_file() for source in sources):
        described = [(source.stem, source.format, source.encoding) for source in sources]
        job = _digest(inputs, (described, format, arguments.prefix, arguments.shard, settings))
    if is_folder:
        return format, FolderOutput(
            path, job, policy, FileNames(arguments.prefix, _EXTENSION_OF[format]), arguments.shard
        )
    if arguments.prefix:
        raise TupaError("--prefix is for the files of an output folder")
    return format, FileOutput(path, job, policy)


def _digest(files: Iterable[Path], settings: object) -> str:
    digest = hashlib.sha256(ascii(settings).encode())
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
