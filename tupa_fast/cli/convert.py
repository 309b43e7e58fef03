"""Convert graphs between XML and MRP, or show them as brackets.

examples:
  tupa-fast convert gold/ -o gold.mrp
  tupa-fast convert parsed.mrp -o parsed/
  tupa-fast convert passage.xml
"""

from __future__ import annotations

import argparse

from tupa_fast.cli import graph_job, options
from tupa_fast.formats.inputs import graph_records
from tupa_fast.formats.sources import GRAPH_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_input(parser, GRAPH_FORMATS)
    graph_job.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    sources = options.sources(arguments)
    graph_job.GraphJob(arguments, sources).run(graph_records(sources), iter)
