"""Parse text or tokens into UCCA graphs.

examples:
  tupa-fast parse story.txt                              brackets, a line per sentence
  tupa-fast parse story.txt -o parsed/                   an XML file per sentence
  tupa-fast parse --from lines outputs.txt -o out.mrp    exactly one graph per line
  tupa-fast parse gold/ -o guessed/                      the tokens of XML files, under the same IDs
"""

from __future__ import annotations

import argparse
import functools
import os
from pathlib import Path

from tupa_fast.cli import job, options
from tupa_fast.formats.inputs import sentence_records
from tupa_fast.formats.sources import INPUT_FORMATS
from tupa_fast.graph import Sentence
from tupa_fast.parser import DEFAULT_BATCH_SIZE, Parser
from tupa_fast.runtime.model import BUNDLED_MODEL
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import ready_to_parse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, INPUT_FORMATS)
    job.add_arguments(parser)
    parser.add_argument("--lang", choices=LANGUAGES, help="the language, where the text's own words leave it in doubt")
    parser.add_argument("-m", "--model", "--models", type=Path, help="a model file (default: the bundled one)")
    parser.add_argument(
        "--batch",
        action=argparse.BooleanOptionalAction,
        help="read ahead for speed, or answer each line as it arrives (default: read ahead, except from a terminal)",
    )
    parser.add_argument(
        "--batch-size", type=options.positive, default=DEFAULT_BATCH_SIZE, metavar="TOKENS", help="default: %(default)s"
    )
    parser.add_argument("--threads", type=options.positive, metavar="N", help="default: one per available core")
    parser.add_argument("--device", choices=("auto", "cpu"), default="auto", help="parsing runs on the CPU")


def run(arguments: argparse.Namespace) -> None:
    sources = options.sources(arguments)
    has_stdin = any(source.path is None for source in sources)
    batch = not (has_stdin and os.isatty(0)) if arguments.batch is None else arguments.batch
    line_by_line = has_stdin and not batch
    lang = arguments.lang
    parser = Parser(arguments.model, lang=lang, threads=arguments.threads, batch_size=arguments.batch_size)
    job.Job[Sentence](arguments, sources, lang, arguments.model or BUNDLED_MODEL).run(
        sentence_records(sources, lang, line_by_line),
        lambda record: ready_to_parse(record.read(), lang),
        parser.parse_many if batch else functools.partial(map, parser.parse),
        flush_each=not batch,
    )
