"""The loop that parsing, converting and embedding share: records in, results out, nothing lost or repeated."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from tupa_fast.base.errors import TupaError, log
from tupa_fast.formats.records import Record
from tupa_fast.jobs.outputs import Output


class Tokenised(Protocol):
    """What a job needs to know of a sentence or a graph."""

    @property
    def id(self) -> str:
        """What it is called in the output."""

    @property
    def tokens(self) -> Sequence[str]:
        """Its tokens, by which progress is counted."""


@dataclass(frozen=True)
class JobOptions:
    """The options of every job. `Parser.parse_files` says what they mean."""

    force: bool
    resume: bool
    skip_bad: bool
    shard: tuple[int, int]
    progress: bool

    def __post_init__(self) -> None:
        if self.force and self.resume:
            raise TupaError("force starts again and resume goes on; choose one")
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise TupaError(f"a shard is (I, N) with I from 1 to N, not {self.shard}")


@dataclass
class Summary:
    """What a job did. A resumed run counts only its own part."""

    written: int = 0
    """Graphs, or for `embed_files` sentences."""
    tokens: int = 0
    skipped: int = 0
    """Bad records, each of which was also logged."""
    seconds: float = 0.0


@dataclass(frozen=True)
class Task[Item: Tokenised, Result: Tokenised]:
    """What a job does with the items that it reads."""

    process: Callable[[Iterator[Item]], Iterator[Result]]
    """Gives one result for each item, in order. It may read ahead."""
    encode: Callable[[Result], bytes]
    prepare: Callable[[Item], Item] = lambda item: item
    """Runs before `process`. Like `encode`, it may refuse its argument as a bad record."""
    can_resume_after: Callable[[Result], bool] | None = None
    """If it is not given, a run can be resumed after any result."""
    needs_unique_ids: bool = False
    gap: bytes = b""
    """What takes the place of a skipped record, so that shards stay aligned."""
    header: bytes = b""
    """What is written once, before the first result."""
    flush_each: bool = False


class Job[Item: Tokenised, Result: Tokenised]:
    """One run of a task over the records of its shard."""

    def __init__(self, task: Task[Item, Result], output: Output, options: JobOptions) -> None:
        self._task, self._output, self._options = task, output, options
        self._summary = Summary()
        self._ids: set[str] = set()
        self._tracks_ids = task.needs_unique_ids or output.is_shared
        # Each record that awaits its result: its index, itself, and how many records were dropped just before it.
        self._pending: deque[tuple[int, Record[Item], int]] = deque()
        self._dropped = 0

    def run(self, records: Iterable[Record[Item]]) -> Summary:
        """Write every result and complete the output. After an error, the output can be resumed."""
        started = time.perf_counter()
        try:
            with self._progress_bar() as advance:
                self._write_all(records, advance)
            self._output.finish(self._ids)
        except BaseException as error:
            self._output.abandon(error)
            raise
        self._summary.seconds = time.perf_counter() - started
        return self._summary

    def _write_all(self, records: Iterable[Record[Item]], advance: Callable[[int], object] | None) -> None:
        task, output, summary = self._task, self._output, self._summary
        if task.header and not output.records_done:
            output.write("", task.header)
        for result in task.process(self._items(records)):
            index, record, dropped = self._pending.popleft()
            if dropped:
                self._write_gaps(dropped)
            try:
                contents = task.encode(result)
            except TupaError as error:
                self._reject(record, error)
                if record.placeholder is None:
                    self._write_gaps(1)
                    continue
                result = next(task.process(iter([task.prepare(record.placeholder())])))
                contents = task.encode(result)
            output.write(result.id, contents)
            if task.can_resume_after is None or task.can_resume_after(result):
                output.mark_done(index + 1, task.flush_each)
            tokens = len(result.tokens)
            summary.written += 1
            summary.tokens += tokens
            if advance:
                advance(tokens)
        self._write_gaps(self._dropped)

    def _items(self, records: Iterable[Record[Item]]) -> Iterator[Item]:
        (shard, shards), output, prepare = self._options.shard, self._output, self._task.prepare
        for index, record in enumerate(records):
            is_ours = index % shards == shard - 1
            if index < output.records_done or not is_ours:
                if self._tracks_ids and (is_ours or output.is_shared):
                    self._ids.update(ids_of([record]))
                continue
            try:
                item = self._claim_id(prepare(record.read()))
            except TupaError as error:
                self._reject(record, error)
                if record.placeholder is None or record.id in self._ids:
                    self._dropped += 1
                    continue
                item = self._claim_id(prepare(record.placeholder()))
            self._pending.append((index, record, self._dropped))
            self._dropped = 0
            yield item

    def _claim_id(self, item: Item) -> Item:
        if self._tracks_ids:
            if item.id in self._ids:
                raise TupaError(f"an earlier input also has the ID {item.id}, and an output holds one graph per ID")
            self._ids.add(item.id)
        return item

    def _write_gaps(self, count: int) -> None:
        if count and self._task.gap:
            self._output.write("", self._task.gap * count)

    def _reject(self, record: Record[Item], error: TupaError) -> None:
        if not self._options.skip_bad:
            raise TupaError(record.blame(error)) from None
        self._summary.skipped += 1
        log.warning(f"skipped {record.blame(error)}")

    @contextlib.contextmanager
    def _progress_bar(self) -> Iterator[Callable[[int], object] | None]:
        if not self._options.progress or self._task.flush_each or self._output.is_terminal:
            yield None
            return
        from tqdm import tqdm  # too slow to import on every run

        with tqdm(unit=" tokens", unit_scale=True, leave=False) as bar:
            yield bar.update


def ids_of[Item: Tokenised](records: Iterable[Record[Item]]) -> Iterator[str]:
    """The ID of each record that has one. A bad record is passed over, for the run that owns it to report."""
    for record in records:
        with contextlib.suppress(TupaError):
            yield record.id or record.read().id
