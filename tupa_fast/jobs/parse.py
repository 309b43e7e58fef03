"""The job of parsing files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_WRITTEN_GRAPH_TOKENS
from tupa_fast.formats.records import Record, sentence_records
from tupa_fast.formats.sources import GRAPH_FORMATS, Source
from tupa_fast.graph import Graph, Sentence
from tupa_fast.jobs.graphs import Destination
from tupa_fast.jobs.job import Job, JobOptions, Summary, ids_of
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.vocabulary import VocabularyCheck
from tupa_fast.parsing.pipeline import Pipeline


def parse_sources(
    pipeline: Pipeline,
    vocabulary: VocabularyCheck,
    sources: Sequence[Source],
    destination: Destination,
    options: JobOptions,
    batch: bool,
) -> Summary:
    """Parse the sources into the destination. Without `batch`, each record is answered before the next is read."""
    settings = pipeline.settings
    if all(source.can_be_reread for source in sources):
        # Shards and resumed runs must choose the device as the whole run would.
        pipeline = pipeline.settled_for(_good_sentences(sentence_records(sources, settings.lang, warn=False)))

    def fingerprint() -> Fingerprint:
        # Stores are too large to read, and each shard may have its own.
        stamps = [(status.st_size, status.st_mtime_ns) for status in (store.stat() for store in settings.vectors)]
        shared = (destination.format, destination.prefix, destination.rows, settings.affecting_graphs())
        return Fingerprint.of(sources, [pipeline.model_path], options.shard, shared, (stamps, pipeline.rounding))

    def prepare(passage: Sentence) -> Sentence:
        if len(passage.tokens) > MAX_WRITTEN_GRAPH_TOKENS and destination.format in GRAPH_FORMATS:
            raise TupaError(
                f"one graph would have {len(passage.tokens):,} tokens, and the limit is {MAX_WRITTEN_GRAPH_TOKENS:,}; "
                "--from text gives each sentence a graph of its own"
            )
        return pipeline.prepare(passage)

    def one_by_one(passages: Iterator[Sentence]) -> Iterator[Graph]:
        return (next(pipeline.stream(iter([passage]))) for passage in passages)

    is_dialogue = not batch and any(source.path is None for source in sources)
    records = sentence_records(sources, settings.lang, line_by_line=is_dialogue)
    if not is_dialogue:
        records = vocabulary.screen(records, len(sources))
    task = destination.task(options, sources, pipeline.stream if batch else one_by_one, prepare, flush_each=not batch)
    expected_ids = ids_of(sentence_records(sources, settings.lang, warn=False))
    output = destination.open(options, sources, [pipeline.model_path, *settings.vectors], fingerprint, expected_ids)
    return Job(task, output, options).run(records)


def _good_sentences(records: Iterable[Record[Sentence]]) -> Iterator[Sentence]:
    for record in records:
        with contextlib.suppress(TupaError):  # the job itself reports it
            yield record.read()
