"""The job of converting graphs from one format to another."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, FileNames
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.records import Record, graph_records
from tupa_fast.formats.sources import GRAPH_FORMATS
from tupa_fast.formats.splitting import split_graph
from tupa_fast.graph import Graph
from tupa_fast.jobs.graphs import Destination
from tupa_fast.jobs.job import Job, JobOptions, Summary, Task, ids_of
from tupa_fast.jobs.journal import Fingerprint


def convert_files(
    inputs: FileNames,
    output: FileName,
    *,
    sentences: bool = False,
    input_format: str | None = None,
    encoding: str | None = None,
    output_format: str | None = None,
    rows: str | None = None,
    prefix: str = "",
    force: bool = False,
    resume: bool = False,
    skip_bad: bool = False,
    shard: tuple[int, int] = (1, 1),
    progress: bool = False,
) -> Summary:
    """Write graphs from XML or MRP files as XML, MRP, brackets or a table, as `tupa-fast convert` does.

    With `sentences`, each passage is cut into the graphs of its sentences. The other arguments are those of
    `Parser.parse_files`.
    """
    options = JobOptions(force, resume, skip_bad, shard, progress)
    destination = Destination.named(output, output_format, prefix, rows)
    sources = find_sources(inputs, GRAPH_FORMATS, input_format, encoding, destination.is_output)

    def records(warn: bool) -> Iterator[Record[Graph]]:
        passages = graph_records(sources, warn)
        return _by_sentence(passages) if sentences else passages

    def fingerprint() -> Fingerprint:
        return Fingerprint.of(sources, (), shard, (destination.format, prefix, destination.rows, sentences))

    task: Task[Graph, Graph] = destination.task(options, sources, iter)
    opened = destination.open(options, sources, (), fingerprint, expected_ids=ids_of(records(warn=False)))
    return Job(task, opened, options).run(records(warn=True))


def _by_sentence(passages: Iterable[Record[Graph]]) -> Iterator[Record[Graph]]:
    """A record for each sentence, so that shards and resumed runs count sentences. A bad passage stays one record."""
    for passage in passages:
        try:
            graphs = split_graph(passage.read())
        except TupaError as error:
            yield passage.failing(error)
            continue
        for graph in graphs:
            yield dataclasses.replace(passage.holding(graph), id=graph.id)
