"""Parse text or tokens into UCCA graphs.

examples:
  tupa-fast parse story.txt                              brackets, a line per sentence
  tupa-fast parse story.txt --scheme v2                  the same, under today's guidelines
  tupa-fast parse story.txt -o parsed/                   an XML file per sentence
  tupa-fast parse --from lines outputs.txt -o out.mrp    exactly one graph per line
  tupa-fast parse reviews.csv -o scenes.csv              a table of texts in, and a row per scene out
  tupa-fast parse gold/ -o guessed/                      the tokens of XML files, under the same IDs
"""

from __future__ import annotations

import argparse
from pathlib import Path

from tupa_fast.cli import options
from tupa_fast.formats.sources import INPUT_FORMATS
from tupa_fast.parser import Parser
from tupa_fast.parsing.pipeline import CPU_BATCH_SIZE, GPU_BATCH_SIZE
from tupa_fast.runtime.manifest import SCHEMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, INPUT_FORMATS)
    options.add_fields(parser)
    options.add_graph_output(parser)
    options.add_job(parser)
    options.add_language(parser)
    parser.add_argument(
        "-m",
        "--model",
        "--models",
        help="a model file, or `accurate` for the larger and slower bundled model",
    )
    parser.add_argument(
        "--scheme", choices=SCHEMES, help="the UCCA guidelines to follow: v1, as TUPA does (the default), or today's v2"
    )
    parser.add_argument(
        "--implicit",
        action=argparse.BooleanOptionalAction,
        help="whether graphs have implicit units (default: in v2, but not in v1)",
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
    """Run the command."""
    parser = Parser(
        arguments.model,
        scheme=arguments.scheme,
        implicit=arguments.implicit,
        vectors=arguments.vectors,
        device=arguments.device,
        lang=arguments.lang,
        threads=arguments.threads,
        batch_size=arguments.batch_size,
    )
    summary = parser.parse_files(
        arguments.inputs,
        arguments.output,
        text_field=arguments.text_field,
        id_field=arguments.id_field,
        output_format=arguments.to,
        rows=arguments.rows,
        prefix=arguments.prefix,
        batch=arguments.batch,
        **options.job_keywords(arguments),
    )
    options.say_summary(arguments, summary, "graph")
