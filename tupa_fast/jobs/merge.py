"""Merging the files that shards wrote into the one that a single run would have written."""

from __future__ import annotations

import codecs
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, FileNames
from tupa_fast.formats.paths import find_sources, in_numeric_order
from tupa_fast.formats.sources import Source
from tupa_fast.formats.tables import written_table
from tupa_fast.jobs.graphs import OUTPUT_FORMATS, Destination
from tupa_fast.jobs.job import JobOptions
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.shard_output import shards_in_run_of

_MRP_ID = re.compile(rb'\{"id": ("(?:[^"\\]|\\.)*+")')
_TABLE_ID = re.compile(rb'((?:"[^"]*+")++|[^",\t]*+)[,\t]')
_NUMBER = re.compile(r"\d+")


def merge_shards(shards: FileNames, output: FileName, *, force: bool = False) -> int:
    """Merge the MRP, bracket or table files of all shards of a run into input order, as `tupa-fast merge` does.

    Files whose names differ only in a number are taken in the order of that number, and others as they are given.
    It returns the number of graphs.
    """
    sources = _in_shard_order(find_sources(shards, ["mrp"], "mrp"))
    _check_count(sources)
    format, rows = _format_and_rows(sources)
    destination = Destination.named(output, None)
    if not destination.is_stream and (destination.is_folder or destination.format != format):
        raise TupaError(f"{output}: these shards are merged into a file named *{OUTPUT_FORMATS[format].extension}")
    destination = Destination.named(output, format, rows=rows)
    options = JobOptions(force, resume=False, skip_bad=False, shard=(1, 1), progress=False)
    merged = destination.open(options, sources, (), lambda: Fingerprint("", None), ())
    ids: set[bytes] = set()
    graphs = 0
    try:
        merged.write("", destination.header)
        for source, line in _interleaved(sources, _table_graphs if destination.is_table else _lines):
            if line == OUTPUT_FORMATS[format].gap:
                continue
            if format != "brackets":
                _claim_id(source, line, _TABLE_ID if destination.is_table else _MRP_ID, ids)
            merged.write("", line)
            graphs += 1
        merged.finish(set())
    except BaseException as error:
        merged.abandon(error)
        raise
    return graphs


def _in_shard_order(sources: list[Source]) -> list[Source]:
    """Numbered files are sorted, since a shell puts part10 before part2."""
    for source in sources:
        if not source.can_be_reread:
            raise TupaError(f"{source}: a shard must be a file")
    by_name = {str(source): source for source in sources}
    if len({_NUMBER.sub("", name) for name in by_name}) > 1:
        return sources
    names = in_numeric_order(by_name)
    _check_none_is_missing(names)
    return [by_name[name] for name in names]


def _check_none_is_missing(names: Sequence[str]) -> None:
    """A glob passes over a shard that failed, which shows as a journal or as a gap in the numbers."""
    first = Path(names[0])
    for journal in first.parent.glob("*.resume"):
        if _NUMBER.sub("", journal.stem) == _NUMBER.sub("", first.name):
            raise TupaError(f"{journal.with_suffix('')} is unfinished; repeat its run with --resume")
    for numbers in zip(*(map(int, _NUMBER.findall(name)) for name in names), strict=False):
        for name, (number, following) in zip(names, itertools.pairwise(numbers), strict=False):
            if numbers[0] <= 1 and following > number + 1:
                raise TupaError(f"the shard after {name} is missing")


def _check_count(sources: Sequence[Source]) -> None:
    """Without the last shard, the others still fit together, so only their notes show that it is missing."""
    for source in sources:
        if source.path and (shards := shards_in_run_of(source.path)) and shards != len(sources):
            raise TupaError(f"{source} is one of {shards} shards, not of {len(sources)}; give all shards of one run")


def _format_and_rows(sources: Sequence[Source]) -> tuple[str, str | None]:
    """The shards' format, and what their rows are if they are tables."""
    starts = [next(filter(bytes.strip, _lines(source)), b"").removeprefix(codecs.BOM_UTF8) for source in sources]
    table = next(filter(None, map(written_table, starts)), None)
    if not table:
        return "mrp" if any(map(_MRP_ID.match, starts)) else "brackets", None
    for source, start in zip(sources, starts, strict=True):
        if start != starts[0]:
            raise TupaError(f"{source} and {sources[0]} do not have the same header; give the shards of one run")
    return table


def _table_graphs(source: Source) -> Iterator[bytes]:
    """The rows of each graph together, and the blank line of each skipped record."""
    for name, group in itertools.groupby(itertools.islice(_lines(source), 1, None), _table_id):
        lines = list(group)
        yield from lines if name is None else [b"".join(lines)]


def _table_id(line: bytes) -> bytes | None:
    found = _TABLE_ID.match(line)
    return found[1] if found else None


def _lines(source: Source) -> Iterator[bytes]:
    try:
        with source.open() as file:
            for line in file:
                if not line.endswith(b"\n"):
                    raise TupaError("its last line is cut off")
                yield line.removesuffix(b"\n").removesuffix(b"\r") + b"\n"
    except TupaError as error:
        raise TupaError(f"{source}: {error}") from None


def _interleaved(
    sources: Sequence[Source], graphs_of: Callable[[Source], Iterator[bytes]]
) -> Iterator[tuple[Source, bytes]]:
    """A graph from each shard in turn. Once one has none left, no other may have any."""
    ended = None
    for lines in itertools.zip_longest(*map(graphs_of, sources)):
        for source, line in zip(sources, lines, strict=True):
            if line is None:
                ended = ended or source
            elif ended:
                raise TupaError(f"{ended} has too few lines beside {source}; give all shards of one run, in order")
            else:
                yield source, line


def _claim_id(source: Source, line: bytes, pattern: re.Pattern[bytes], ids: set[bytes]) -> None:
    if not (found := pattern.match(line)):
        raise TupaError(
            f"{source} has a line that is not {'MRP' if pattern is _MRP_ID else 'a row'} as tupa-fast writes it"
        )
    if found[1] in ids:
        raise TupaError(f"{source}: an earlier graph also has the ID {found[1].decode(errors='replace')}")
    ids.add(found[1])
