"""A graph as in the UCCA papers: units are dots, tokens stand in order, remote edges are dashed."""

from __future__ import annotations

import html
import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tupa_fast.graph import Graph
from tupa_fast.terminal import printable
from tupa_fast.units import Edge, Unit

_ROW = 62
_MARGIN = 20
_FONT_SIZE = 15
_LETTER_WIDTH = 8.6
_GAP = 16
_INK, _REMOTE_INK, _DIFFERENT_INK = "#222", "#1f5fa8", "#d1341f"
_HALO = 'stroke="white" stroke-width="5" stroke-linejoin="round" paint-order="stroke"'  # keeps text clear of lines
_IMPLICIT = "∅"


class _Point(NamedTuple):
    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x:.0f} {self.y:.0f}"

    def toward(self, other: _Point, share: float) -> _Point:
        return _Point(self.x + share * (other.x - self.x), self.y + share * (other.y - self.y))


class _Layout:
    """Each token and implicit unit has a column, and each unit stands in the row of its depth."""

    def __init__(self, graph: Graph) -> None:
        depths: dict[Unit, int] = {}
        for unit in graph.units:
            depths[unit] = depths[unit.parent] + 1 if unit.parent else int(unit is not graph.root)
        holders = {position: unit for unit in graph.units for position in unit.own_positions}
        columns: list[tuple[float, str, Unit | None]] = [
            (position, token, holders.get(position)) for position, token in enumerate(graph.tokens)
        ]
        for unit in graph.units[1:]:
            if not unit.children and not unit.own_positions:
                columns.append((max((unit.parent or graph.root).positions, default=0) + 0.5, _IMPLICIT, unit))

        self.words: list[tuple[_Point, str, Unit | None]] = []
        below: defaultdict[Unit, list[float]] = defaultdict(list)
        left = float(_MARGIN)
        for _, text, holder in sorted(columns, key=lambda column: column[0]):
            width = _text_width(text) + _GAP
            depth = depths[holder] + (not _is_leaf(holder)) if holder else 1
            self.words.append((_Point(left + width / 2, _MARGIN + depth * _ROW), text, holder))
            if holder:
                below[holder].append(left + width / 2)
            left += width
        self.points: dict[Unit, _Point] = {}
        for unit in reversed(graph.units):
            xs = below[unit] + [self.points[child].x for child in unit.children] or [float(_MARGIN)]
            self.points[unit] = _Point((min(xs) + max(xs)) / 2, _MARGIN + depths[unit] * _ROW)
        self.width = left + _MARGIN
        self.height = max((point.y for point, _, _ in self.words), default=0) + _FONT_SIZE + 2 * _MARGIN


def draw_svg(graph: Graph, against: Graph | None = None) -> str:
    layout = _Layout(graph)
    different = different_edges(graph, against) if against else set()
    lines, labels = [], []
    for unit in graph.units:
        for edge in unit.edges:
            ink = _DIFFERENT_INK if edge in different else _REMOTE_INK if edge.remote else _INK
            line, place = _edge(layout.points[unit], layout.points[edge.child], edge.remote)
            emphasis = ' class="different" stroke-width="2.4"' if edge in different else ""
            lines.append(f'<path {line} stroke="{ink}"{emphasis}/>')
            labels.append(_text(_Point(place.x, place.y + 4), "+".join(edge.categories), f' fill="{ink}"'))
    for point, _, holder in layout.words:
        if holder and not _is_leaf(holder):
            lines.append(f'<path d="M{layout.points[holder]}L{point}" stroke="{_INK}"/>')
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
            f'<g font-size="12" font-weight="bold" {_HALO}>',
            *labels,
            f'</g>\n<g font-size="{_FONT_SIZE}" {_HALO}>',
            *(_text(_Point(point.x, point.y + _FONT_SIZE + 1), text) for point, text, _ in layout.words),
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
    return html.escape(printable(" ".join(text.split())))


def _scored_edges(graph: Graph) -> Iterator[tuple[Edge, int]]:
    words: dict[Unit, int] = {}
    for unit in reversed(graph.units):
        own = sum(1 << position for position in unit.own_positions if not graph.sentence.punctuation[position])
        words[unit] = own + sum(words[child] for child in unit.children)
    return ((edge, words[edge.child]) for unit in graph.units for edge in unit.edges if words[edge.child])


def _is_leaf(unit: Unit) -> bool:
    """Whether the unit is drawn as its one word, with no dot."""
    return unit.parent is not None and not unit.edges and len(unit.own_positions) <= 1


def _edge(start: _Point, end: _Point, remote: bool) -> tuple[str, _Point]:
    """A path's attributes, and the place for its label: near the child, where siblings are furthest apart."""
    if not remote:
        return f'd="M{start}L{end}"', start.toward(end, 0.68)
    # A bow keeps a remote edge off the straight primary ones.
    distance = math.dist(start, end) or 1.0
    side = math.copysign(min(0.25, 60 / distance), end.x - start.x)
    middle = start.toward(end, 0.5)
    bend = _Point(middle.x - side * (end.y - start.y), middle.y + side * (end.x - start.x))
    tip = end.toward(bend, 5 / (math.dist(end, bend) or 1.0))
    angle = math.atan2(bend.y - tip.y, bend.x - tip.x)
    left, right = (
        _Point(tip.x + 8 * math.cos(angle + turn), tip.y + 8 * math.sin(angle + turn)) for turn in (-0.4, 0.4)
    )
    arrow = "".join(f"M{tip}L{barb}" for barb in (left, right))
    return f'd="M{start}Q{bend} {tip}{arrow}" stroke-dasharray="8 4"', middle.toward(bend, 0.5)


def _dots(layout: _Layout) -> Iterator[str]:
    for unit, point in layout.points.items():
        if not _is_leaf(unit):
            yield f'<circle cx="{point.x:.0f}" cy="{point.y:.0f}" r="4.5"/>'


def _text(point: _Point, text: str, attributes: str = "") -> str:
    return f'<text x="{point.x:.0f}" y="{point.y:.0f}"{attributes}>{escape(text)}</text>'


def _text_width(text: str) -> float:
    """An estimate, since the viewer's fonts are unknown."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw" for letter in text)
    return max(1.5, len(printable(text)) + 0.8 * wide + 0.25 * sum(map(str.isupper, text))) * _LETTER_WIDTH
