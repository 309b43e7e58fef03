"""Draw one graph as SVG, or many as one HTML page.

examples:
  tupa-fast draw passage.xml -o passage.svg
  tupa-fast parse story.txt --to mrp | tupa-fast draw -o story.html
  tupa-fast draw guessed/ --gold gold/ -o differences.html
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import OverwritePolicy, replacing, standard_output
from tupa_fast.cli import options
from tupa_fast.drawing.page import draw_page
from tupa_fast.drawing.svg import draw_svg
from tupa_fast.formats.records import graphs_in
from tupa_fast.formats.sources import GRAPH_FORMATS
from tupa_fast.graph import Graph
from tupa_fast.scoring.metric import pair_by_id

_FORMAT_OF = {".svg": "svg", ".html": "html", ".htm": "html"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, GRAPH_FORMATS)
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="a file (default: standard output)")
    parser.add_argument("--to", choices=("svg", "html"), help="default: by extension, or else svg for a single graph")
    parser.add_argument("--gold", metavar="GOLD", help="gold graphs with the same IDs; differences are marked")
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    sources = options.sources(arguments)
    gold_sources = options.sources(arguments, [arguments.gold]) if arguments.gold else []
    output, chosen = arguments.output, arguments.to
    if output:
        chosen = chosen or _FORMAT_OF.get(output.suffix.lower())
        if not chosen:
            raise TupaError(f"{output}: name a .svg or .html file, or use --to")
        OverwritePolicy((source.path for source in sources + gold_sources), arguments.force).check(output)

    graphs = list(graphs_in(sources))
    pairs: Sequence[tuple[Graph, Graph | None]] = [(graph, None) for graph in graphs]
    if gold_sources:
        names = {graph.id for graph in graphs}
        pairs = pair_by_id(graphs, (graph for graph in graphs_in(gold_sources) if graph.id in names))
    if chosen == "svg" and len(pairs) != 1:
        raise TupaError(f"an SVG file holds one graph and there are {len(pairs):,}; write an .html file instead")
    picture = draw_svg(*pairs[0]) if chosen != "html" and len(pairs) == 1 else draw_page(pairs)
    if output:
        with replacing(output) as file:
            file.write(picture.encode())
    else:
        standard_output().buffer.write(picture.encode())
