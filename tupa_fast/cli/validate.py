"""Report the UCCA rules that graphs break. The exit status is 1 if any is broken.

example:
  tupa-fast validate parsed/
"""

from __future__ import annotations

import argparse

from tupa_fast.base.errors import TupaError
from tupa_fast.base.escaping import printable
from tupa_fast.base.files import standard_output
from tupa_fast.cli import options
from tupa_fast.formats.records import graph_records
from tupa_fast.formats.sources import GRAPH_FORMATS
from tupa_fast.graph import Graph, NotATreeError
from tupa_fast.scoring.validate import broken_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, GRAPH_FORMATS)


def run(arguments: argparse.Namespace) -> int:
    """Run the command."""
    graphs = invalid = 0
    for record in graph_records(options.sources(arguments)):
        try:
            faults = _faults(record.read())
        except NotATreeError as error:
            faults = _faults(error.graph)
        except TupaError as error:
            faults = [str(error)]
        for fault in faults:
            print(printable(record.blame(fault)), file=standard_output())
        graphs += 1
        invalid += bool(faults)
    options.say(f"{graphs - invalid:,} of {graphs:,} graphs are valid")
    return int(invalid > 0)


def _faults(graph: Graph) -> list[str]:
    return [f"graph {graph.id}: {rule}" for rule in broken_rules(graph)]
