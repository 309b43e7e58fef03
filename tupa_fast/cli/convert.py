"""Convert graphs between XML and MRP, or write them as brackets or a table.

examples:
  tupa-fast convert gold/ -o gold.mrp
  tupa-fast convert parsed.mrp -o parsed/
  tupa-fast convert parsed.mrp -o scenes.csv
  tupa-fast convert passages/ --sentences -o sentences/
  tupa-fast convert passage.xml
"""

from __future__ import annotations

import argparse

from tupa_fast.cli import options
from tupa_fast.formats.sources import GRAPH_FORMATS
from tupa_fast.jobs.convert import convert_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, GRAPH_FORMATS)
    options.add_graph_output(parser)
    parser.add_argument(
        "--sentences", action="store_true", help="cut each passage into sentences: 120 gives 120000, 120001 and so on"
    )
    options.add_job(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    summary = convert_files(
        arguments.inputs,
        arguments.output,
        sentences=arguments.sentences,
        output_format=arguments.to,
        rows=arguments.rows,
        prefix=arguments.prefix,
        **options.job_keywords(arguments),
    )
    options.say_summary(arguments, summary, "graph")
