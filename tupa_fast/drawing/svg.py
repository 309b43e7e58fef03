"""A graph as in the UCCA papers: units are dots, tokens stand in order, remote edges are dashed."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator

from tupa_fast.base.escaping import printable
from tupa_fast.drawing.layout import FONT_SIZE, Layout, Point, is_leaf
from tupa_fast.graph import Graph
from tupa_fast.graph.units import Edge, Unit

_INK, _REMOTE_INK, _DIFFERENT_INK = "#222", "#1f5fa8", "#d1341f"
_HALO = 'stroke="white" stroke-width="5" stroke-linejoin="round" paint-order="stroke"'  # keeps text clear of lines
_FIGURE_INK = "#555"
_DOUBTFUL = 0.5  # below this, an edge is more likely wrong than right


def draw_svg(graph: Graph, against: Graph | None = None) -> str:
    """A graph as an SVG document. Edges that `against` lacks are red, and a parse shows its confidences."""
    layout = Layout(graph)
    different = different_edges(graph, against) if against else set()
    lines, labels, figures = [], [], list(_heading(graph))
    for unit in graph.units:
        for edge in unit.edges:
            ink = _DIFFERENT_INK if edge in different else _REMOTE_INK if edge.remote else _INK
            line, place = _edge(layout.points[unit], layout.points[edge.child], edge.remote)
            emphasis = ' class="different" stroke-width="2.4"' if edge in different else ""
            lines.append(f'<path {line} stroke="{ink}"{emphasis}/>')
            label = "+".join(edge.categories)
            if (confidence := edge.confidence) is not None and not edge.child.is_punctuation:
                label += "?" * (confidence < _DOUBTFUL)
                figures.append(_text(Point(place.x, place.y + 14), f"{100 * confidence:.0f}"))
            labels.append(_text(Point(place.x, place.y + 4), label, f' fill="{ink}"'))
    for point, _, holder in layout.words:
        if holder and not is_leaf(holder):
            lines.append(f'<path d="M{layout.points[holder]}L{point}" stroke="{_INK}"/>')
    if figures:
        figures = [f'<g class="confidence" font-size="10" fill="{_FIGURE_INK}" {_HALO}>', *figures, "</g>"]
    width, height = round(layout.width), round(layout.height)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
            f'role="img" font-family="Helvetica, Arial, sans-serif" text-anchor="middle" fill="{_INK}">',
            f"<title>{escape(graph.text)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            '<g fill="none" stroke-width="1.1">',
            *lines,
            "</g>",
            *_dots(layout),
            *figures,
            f'<g font-size="12" font-weight="bold" {_HALO}>',
            *labels,
            f'</g>\n<g font-size="{FONT_SIZE}" {_HALO}>',
            *(_text(Point(point.x, point.y + FONT_SIZE + 1), text) for point, text, _ in layout.words),
            "</g>\n</svg>\n",
        ]
    )


def different_edges(graph: Graph, other: Graph) -> set[Edge]:
    """The edges for which the other graph has none of the same kind, words and category."""
    theirs = {(words, edge.remote, category) for edge, words in _scored_edges(other) for category in edge.categories}
    return {
        edge
        for edge, words in _scored_edges(graph)
        if not any((words, edge.remote, category) in theirs for category in edge.categories)
    }


def escape(text: str) -> str:
    """A user's text as one printable line that is safe in SVG and HTML."""
    return html.escape(printable(" ".join(text.split())))


def _heading(graph: Graph) -> Iterator[str]:
    if graph.confidence is not None and graph.tokens:
        yield _text(Point(2, 11), f"confidence {graph.confidence:.0%}", ' text-anchor="start"')


def _scored_edges(graph: Graph) -> Iterator[tuple[Edge, int]]:
    words: dict[Unit, int] = {}
    for unit in reversed(graph.units):
        own = sum(1 << position for position in unit.own_positions if not graph.sentence.punctuation[position])
        words[unit] = own + sum(words[child] for child in unit.children)
    return ((edge, words[edge.child]) for unit in graph.units for edge in unit.edges if words[edge.child])


def _edge(start: Point, end: Point, remote: bool) -> tuple[str, Point]:
    """A path's attributes, and the place for its label."""
    distance = math.dist(start, end) or 1.0
    if not remote:  # labelled near the child, where siblings are furthest apart
        return f'd="M{start}L{end}"', end.toward(start, min(0.32, 36 / distance))
    # A bow keeps a remote edge off the straight primary ones.
    side = math.copysign(min(0.3, 110 / distance), start.x - end.x)
    middle = start.toward(end, 0.5)
    bend = Point(middle.x - side * (end.y - start.y), middle.y + side * (end.x - start.x))
    tip = end.toward(bend, 5 / (math.dist(end, bend) or 1.0))
    angle = math.atan2(bend.y - tip.y, bend.x - tip.x)
    barbs = (Point(tip.x + 8 * math.cos(angle + turn), tip.y + 8 * math.sin(angle + turn)) for turn in (-0.4, 0.4))
    arrow = "".join(f"M{tip}L{barb}" for barb in barbs)
    share = min(0.6, 120 / distance)
    place = start.toward(bend, share).toward(bend.toward(tip, share), share)
    return f'd="M{start}Q{bend} {tip}{arrow}" stroke-dasharray="8 4"', place


def _dots(layout: Layout) -> Iterator[str]:
    for unit, point in layout.points.items():
        if not is_leaf(unit):
            yield f'<circle cx="{point.x:.0f}" cy="{point.y:.0f}" r="4.5"/>'


def _text(point: Point, text: str, attributes: str = "") -> str:
    return f'<text x="{point.x:.0f}" y="{point.y:.0f}"{attributes}>{escape(text)}</text>'
