"""Draw one graph as SVG, or many as one HTML page.

examples:
  tupa-fast draw passage.xml -o passage.svg
  tupa-fast draw --parse story.txt -o story.html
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
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.records import graphs_in, sentences_in
from tupa_fast.formats.sources import GRAPH_FORMATS, INPUT_FORMATS, Fields
from tupa_fast.graph import Graph
from tupa_fast.parser import Parser
from tupa_fast.runtime.manifest import SCHEMES
from tupa_fast.scoring.metric import pair_by_id

_FORMAT_OF = {".svg": "svg", ".html": "html", ".htm": "html"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    options.add_input(parser, list(dict.fromkeys([*GRAPH_FORMATS, *INPUT_FORMATS])))
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="a file (default: standard output)")
    parser.add_argument("--to", choices=("svg", "html"), help="default: by extension, or else svg for a single graph")
    parser.add_argument("--gold", metavar="GOLD", help="gold graphs with the same IDs; differences are marked")
    parser.add_argument(
        "--parse",
        action="store_true",
        help="read the input as `parse` does, and draw its parses with their confidences",
    )
    parser.add_argument("-m", "--model", help="with --parse, a model file or `accurate`")
    parser.add_argument("--scheme", choices=SCHEMES, help="with --parse, the UCCA guidelines to follow")
    options.add_fields(parser)
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    source_format, encoding = arguments.source_format, arguments.encoding
    fields = Fields(arguments.text_field, arguments.id_field)
    is_text = any(fields) or source_format not in (None, *GRAPH_FORMATS)
    if not arguments.parse and (arguments.model or arguments.scheme or is_text):
        raise TupaError("--model, --scheme and input that is not XML or MRP need --parse")
    formats = INPUT_FORMATS if arguments.parse else GRAPH_FORMATS
    sources = find_sources(arguments.inputs, formats, source_format, encoding, fields=fields)
    gold_format = source_format if source_format in GRAPH_FORMATS else None
    gold_sources = find_sources([arguments.gold], GRAPH_FORMATS, gold_format, encoding) if arguments.gold else []
    output, chosen = arguments.output, arguments.to
    if output:
        chosen = chosen or _FORMAT_OF.get(output.suffix.lower())
        if not chosen:
            raise TupaError(f"{output}: name a .svg or .html file, or use --to")
        OverwritePolicy((source.path for source in sources + gold_sources), arguments.force).check(output)

    if arguments.parse:
        graphs = list(Parser(arguments.model, scheme=arguments.scheme).parse_many(sentences_in(sources)))
    else:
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
