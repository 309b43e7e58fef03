"""Score graphs against gold ones, with the SemEval-2019 metric.

examples:
  tupa-fast evaluate guessed/ gold/
  tupa-fast evaluate guessed.mrp gold/ --json
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping

from tupa_fast.base.escaping import printable
from tupa_fast.base.files import standard_output
from tupa_fast.cli import options
from tupa_fast.formats.records import graphs_in
from tupa_fast.formats.sources import GRAPH_FORMATS
from tupa_fast.scoring.metric import Counts, evaluate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    parser.add_argument("guessed", metavar="GUESSED", help="a file, folder or glob of XML or MRP")
    parser.add_argument("gold", metavar="GOLD", help="the same, with the same IDs and tokens")
    options.add_input_format(parser, GRAPH_FORMATS)
    parser.add_argument("--json", action="store_true", help="print JSON, with scores from 0 to 1")


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    guessed, gold = (graphs_in(options.sources(arguments, [name])) for name in (arguments.guessed, arguments.gold))
    scores = evaluate(guessed, gold)
    if arguments.json:
        report = json.dumps(scores.as_dict(), indent=2)
    else:
        report = "\n\n".join("\n".join(_table(title, rows)) for title, rows in scores.tables().items())
    print(report, file=standard_output())


def _table(title: str, rows: Mapping[str, Counts]) -> Iterator[str]:
    yield f"{title:<10}{'F1':>7}{'precision':>11}{'recall':>8}{'matched':>9}{'guessed':>9}{'gold':>9}"
    for name, counts in rows.items():
        yield (
            f"  {printable(name):<8}{100 * counts.f1:>7.1f}{100 * counts.precision:>11.1f}{100 * counts.recall:>8.1f}"
            f"{counts.matched:>9}{counts.guessed:>9}{counts.gold:>9}"
        )
