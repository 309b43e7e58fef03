"""Parse text or tokens into UCCA graphs.

examples:
  tupa-fast parse story.txt                              brackets, a line per sentence
  tupa-fast parse story.txt -o parsed/                   an XML file per sentence
  tupa-fast parse --from lines outputs.txt -o out.mrp    exactly one graph per line
  tupa-fast parse gold/ -o guessed/                      the tokens of XML files, under the same IDs
"""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from tupa_fast.cli import graph_job, options
from tupa_fast.errors import TupaError
from tupa_fast.formats.inputs import sentence_records
from tupa_fast.formats.sources import INPUT_FORMATS, Source
from tupa_fast.graph import Graph, Sentence
from tupa_fast.pipeline import CPU_BATCH_SIZE, GPU_BATCH_SIZE, Pipeline, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, INPUT_FORMATS)
    graph_job.add_arguments(parser)
    options.add_language(parser)
    parser.add_argument(
        "-m",
        "--model",
        "--models",
        help="a model file, or `accurate` for the deeper and slower bundled model",
    )
    parser.add_argument(
        "--vectors",
        type=Path,
        action="append",
        default=[],
        metavar="STORE.h5",
        help="what `embed` made of the input, for a model that needs it; repeat it for several stores",
    )
    parser.add_argument(
        "--batch",
        action=argparse.BooleanOptionalAction,
        help="read ahead for speed, or answer each line as it arrives (default: read ahead, except from a terminal)",
    )
    parser.add_argument(
        "--batch-size",
        type=options.positive,
        metavar="TOKENS",
        help=f"default: {CPU_BATCH_SIZE} on the CPU, {GPU_BATCH_SIZE} on a GPU",
    )
    options.add_device(parser, "a GPU where one works and the input is large")


def run(arguments: argparse.Namespace) -> None:
    sources = options.sources(arguments)
    has_stdin = any(source.path is None for source in sources)
    batch = not (has_stdin and os.isatty(0)) if arguments.batch is None else arguments.batch
    pipeline = Pipeline(
        Settings(
            arguments.model,
            arguments.vectors,
            arguments.device,
            arguments.lang,
            arguments.threads,
            arguments.batch_size,
        )
    )

    def one_by_one(sentences: Iterator[Sentence]) -> Iterator[Graph]:
        return (next(pipeline.stream(iter([sentence]))) for sentence in sentences)

    settings = arguments.lang
    # Shards and resumed runs must choose as the whole run would.
    if all(source.can_be_reread for source in sources) and pipeline.settle_device(_readable(sources, arguments.lang)):
        settings = (settings, "cuda", arguments.batch_size)
    job = graph_job.GraphJob(arguments, sources, settings, pipeline.model_path, arguments.vectors)
    records = sentence_records(sources, arguments.lang, line_by_line=has_stdin and not batch)
    job.run(records, pipeline.stream if batch else one_by_one, pipeline.prepare, flush_each=not batch)


def _readable(sources: Sequence[Source], lang: str | None) -> Iterator[Sentence]:
    for record in sentence_records(sources, lang):
        with contextlib.suppress(TupaError):  # the job itself reports it
            yield record.read()
