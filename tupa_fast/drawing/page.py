"""Many graphs on one self-contained HTML page."""

from __future__ import annotations

from collections.abc import Iterable

from tupa_fast.drawing.svg import different_edges, draw_svg, escape
from tupa_fast.graph import Graph

_HEAD = """<!DOCTYPE html>
<html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>UCCA graphs</title>
<style>
body { font: 16px/1.4 Helvetica, Arial, sans-serif; color: #222; background: white; margin: 1.5em }
section { border-top: 1px solid #ccc; content-visibility: auto; contain-intrinsic-size: auto 500px }
h2, figcaption { font-size: 0.85em; color: #666 }
figure { margin: 0; overflow-x: auto }
figcaption { position: sticky; left: 0 }
</style>
<p>H scene, L linker, P process, S state, A participant, D adverbial, T time, G ground, C center, E elaborator,
Q quantifier, N connector, R relator, F function, U punctuation. Dashed edges are remote, and ∅ is an
implicit unit. In a fresh parse, the figure under a label is the chance in percent that its edge is right, and a
question mark means that this is below half.</p>
"""


def draw_page(pairs: Iterable[tuple[Graph, Graph | None]]) -> str:
    """An HTML page of pictures. Each pair is a graph and, if there is one, its gold graph."""
    parts = [_HEAD]
    for graph, gold in pairs:
        parts.append(f"<section>\n<h2>{escape(graph.id)}</h2>\n<p>{escape(graph.text)}</p>\n")
        if gold is None:
            parts.append(f"<figure>{draw_svg(graph)}</figure>\n")
        else:
            parts += _compared("Guessed", graph, "gold", gold), _compared("Gold", gold, "the guess", graph)
        parts.append("</section>\n")
    return "".join(parts) + "</html>\n"


def _compared(title: str, graph: Graph, other_title: str, other: Graph) -> str:
    caption = f"{title}. In red, the edges that {other_title} lacks: {len(different_edges(graph, other))}"
    return f"<figure><figcaption>{caption}</figcaption>{draw_svg(graph, other)}</figure>\n"
