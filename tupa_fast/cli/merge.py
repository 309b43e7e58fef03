"""Merge the files of all shards of a run into one, in input order.

example:
  tupa-fast merge part*.mrp -o whole.mrp
"""

from __future__ import annotations

import argparse

from tupa_fast.base.errors import counted
from tupa_fast.cli import options
from tupa_fast.jobs.merge import merge_shards


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    parser.add_argument(
        "shards", nargs="+", metavar="SHARD", help="MRP, brackets or tables, numbered or else in the order 1 to N"
    )
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="a file (default: standard output)")
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    options.say(counted(merge_shards(arguments.shards, arguments.output, force=arguments.force), "graph"))
