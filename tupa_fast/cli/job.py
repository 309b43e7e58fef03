"""The loop that `parse` and `convert` share: records in, graphs out, nothing lost or repeated."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import functools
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
from tupa_fast.cli.outputs import FileOutput, FolderOutput, Output, Policy
from tupa_fast.errors import TupaError
from tupa_fast.formats.brackets import write_brackets
from tupa_fast.formats.inputs import Record
from tupa_fast.formats.mrp import write_mrp
from tupa_fast.formats.sources import DECOMPRESSORS, EXTENSIONS, Source
from tupa_fast.formats.xml import write_xml
from tupa_fast.graph import Graph, Sentence

Item = TypeVar("Item", Sentence, Graph)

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
        self._format, is_folder = _choose_format(arguments.output, arguments.to)
        self._output = self._open_output(sources, settings, model, is_folder)
        date = datetime.date.fromisoformat(self._output.journal.date)
        writers: dict[str, Callable[[Graph], str]] = {
            "brackets": write_brackets,
            "xml": write_xml,
            "mrp": functools.partial(write_mrp, date=date),
        }
        self._write = writers[self._format]
        self._holds_one = self._format == "xml" and not is_folder
        self._unanswered: deque[tuple[int, Record[Item]]] = deque()
        self._skipped = 0

    def run(
        self,
        records: Iterable[Record[Item]],
        read: Callable[[Record[Item]], Item],
        process: Callable[[Iterator[Item]], Iterator[Graph]],
        flush_each: bool = False,
    ) -> None:
        """`process` gives one graph for each item, in order."""
        started = time.perf_counter()
        graphs = tokens = 0
        shares_terminal = self._arguments.output is None and sys.stdout.isatty()
        is_hidden = self._arguments.quiet or flush_each or shares_terminal or not sys.stderr.isatty()
        with self._output as output, tqdm(unit=" tokens", unit_scale=True, leave=False, disable=is_hidden) as bar:
            for graph in process(self._items(records, read)):
                done, record = self._unanswered.popleft()
                if self._holds_one and (graphs or output.journal.size):
                    raise TupaError(
                        "an XML file holds one passage and there are more; give a folder with -o, or use --to mrp"
                    )
                try:
                    self._emit(graph)
                except TupaError as error:
                    self._reject(record, error)
                    if record.placeholder is None:
                        continue
                    graph = next(process(iter([record.placeholder])))
                    self._emit(graph)
                if flush_each:
                    output.flush()
                output.mark_done(done)
                graphs += 1
                tokens += len(graph.tokens)
                bar.update(len(graph.tokens))
        if not self._arguments.quiet:
            seconds = time.perf_counter() - started
            skipped = f"; skipped {_count(self._skipped, 'bad record')}" if self._skipped else ""
            options.say(
                f"{_count(graphs, 'graph')}, {_count(tokens, 'token')} in {seconds:.2f} s "
                f"({tokens / seconds:,.0f} tokens/s){skipped}"
            )

    def _items(self, records: Iterable[Record[Item]], read: Callable[[Record[Item]], Item]) -> Iterator[Item]:
        index, count = self._arguments.shard
        already_done = self._output.journal.records
        for done, record in enumerate(itertools.islice(records, index - 1, None, count), 1):
            if done <= already_done:
                if isinstance(self._output, FolderOutput):
                    with contextlib.suppress(TupaError):  # it was skipped then, too
                        self._output.claim(record.read().id)
                continue
            try:
                item = read(record)
            except TupaError as error:
                self._reject(record, error)
                if record.placeholder is None:
                    continue
                item = record.placeholder
            self._unanswered.append((done, record))
            yield item

    def _emit(self, graph: Graph) -> None:
        text = self._write(graph)
        self._output.write(graph.id, (text if self._format == "xml" else text + "\n").encode())

    def _reject(self, record: Record[Item], error: TupaError) -> None:
        if not self._arguments.skip_bad:
            raise TupaError(f"{record}: {error}") from None
        self._skipped += 1
        options.say(f"tupa-fast: skipped {record}: {error}")

    def _open_output(self, sources: Sequence[Source], settings: object, model: Path | None, is_folder: bool) -> Output:
        arguments = self._arguments
        if arguments.prefix and not is_folder:
            raise TupaError("--prefix is for the files of an output folder; give one with -o")
        path = None if arguments.output in (None, "-") else Path(arguments.output)
        if path is None or path.is_char_device() or path.is_fifo():
            if arguments.resume:
                raise TupaError("--resume needs an output file or folder; give it with -o")
            return Output(path.open("wb") if path else None)

        inputs = [source.path for source in sources if source.path] + ([model] if model else [])
        job = None
        if all(source.path and source.path.is_file() for source in sources):
            described = [(source.stem, source.format, source.encoding) for source in sources]
            digest = hashlib.sha256(
                ascii((described, self._format, arguments.prefix, arguments.shard, settings)).encode()
            )
            for name in inputs:
                with name.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
            job = digest.hexdigest()
        policy = Policy(Policy.identify(inputs), arguments.force, arguments.resume)
        if not is_folder:
            return FileOutput(path, job, policy)
        tag = "" if arguments.shard == (1, 1) else "-{}-of-{}".format(*arguments.shard)
        return FolderOutput(path, job, policy, arguments.prefix, _EXTENSION_OF[self._format], tag)


def _choose_format(output: str | None, chosen: str | None) -> tuple[str, bool]:
    """The output's format, and whether it is a folder."""
    if output in (None, "-") or Path(output).is_char_device() or Path(output).is_fifo():
        return chosen or "brackets", False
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
