"""The loop that `parse`, `convert` and `embed` share: records in, results out, nothing lost or repeated."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from tqdm import tqdm

from tupa_fast.cli import options
from tupa_fast.cli.outputs import FolderOutput, Output, StreamOutput
from tupa_fast.errors import TupaError
from tupa_fast.formats.inputs import Record
from tupa_fast.formats.sources import Source


class _Named(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def tokens(self) -> Sequence[str]: ...


Item = TypeVar("Item", bound=_Named)
Result = TypeVar("Result", bound=_Named)


def add_arguments(parser: argparse.ArgumentParser) -> None:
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


def job_digest(sources: Sequence[Source], files: Iterable[Path], settings: Sequence[object]) -> str | None:
    """What a resumed run must share with the first, or None if the input cannot be read twice."""
    paths = [source.path for source in sources if source.path and source.can_be_reread]
    if len(paths) < len(sources):
        return None
    described = [(source.stem, source.format, source.encoding) for source in sources]
    digest = hashlib.sha256(ascii((described, *settings)).encode())
    for path in (*paths, *files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Job(Generic[Result]):
    """A subclass says how a result is written."""

    noun: str

    def __init__(self, arguments: argparse.Namespace, output: Output) -> None:
        self._arguments = arguments
        self._output = output
        self._results = self._tokens = self._skipped = 0

    def _encode(self, result: Result) -> bytes:
        raise NotImplementedError

    def _admit(self, results: Iterator[Result]) -> Iterator[Result]:
        return results

    def _can_resume_after(self, result: Result) -> bool:
        return True

    def run(
        self,
        records: Iterable[Record[Item]],
        process: Callable[[Iterator[Item]], Iterator[Result]],
        prepare: Callable[[Item], Item] = lambda item: item,
        flush_each: bool = False,
    ) -> None:
        """`prepare` may refuse an item. `process` gives one result for each of the others, in order."""
        started = time.perf_counter()
        try:
            self._write_all(records, prepare, process, flush_each)
        except BaseException as error:
            self._output.close(error)
            raise
        self._output.close(None)
        if not self._arguments.quiet:
            seconds = time.perf_counter() - started
            skipped = f"; skipped {_count(self._skipped, 'bad record')}" if self._skipped else ""
            options.say(
                f"{_count(self._results, self.noun)}, {_count(self._tokens, 'token')} in {seconds:.2f} s "
                f"({self._tokens / seconds:,.0f} tokens/s){skipped}"
            )

    def _items(
        self,
        records: Iterable[Record[Item]],
        prepare: Callable[[Item], Item],
        unanswered: deque[tuple[int, Record[Item]]],
    ) -> Iterator[Item]:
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
                item = prepare(record.read())
            except TupaError as error:
                self._reject(record, error)
                if record.placeholder is None:
                    continue
                item = prepare(record.placeholder())
            unanswered.append((index, record))
            yield item

    def _write_all(
        self,
        records: Iterable[Record[Item]],
        prepare: Callable[[Item], Item],
        process: Callable[[Iterator[Item]], Iterator[Result]],
        flush_each: bool,
    ) -> None:
        unanswered: deque[tuple[int, Record[Item]]] = deque()
        shares_terminal = isinstance(self._output, StreamOutput) and sys.stdout.isatty()
        is_hidden = self._arguments.quiet or flush_each or shares_terminal or not sys.stderr.isatty()
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=is_hidden) as bar:
            for result in self._admit(process(self._items(records, prepare, unanswered))):
                index, record = unanswered.popleft()
                try:
                    contents = self._encode(result)
                except TupaError as error:
                    self._reject(record, error)
                    if record.placeholder is None:
                        continue
                    result = next(process(iter([prepare(record.placeholder())])))
                    contents = self._encode(result)
                self._output.write(result.id, contents)
                if self._can_resume_after(result):
                    self._output.mark_done(index + 1, flush_each)
                self._results += 1
                self._tokens += len(result.tokens)
                bar.update(len(result.tokens))

    def _reject(self, record: Record[Item], error: TupaError) -> None:
        if not self._arguments.skip_bad:
            raise TupaError(record.blame(error)) from None
        self._skipped += 1
        options.say(f"tupa-fast: skipped {record.blame(error)}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
