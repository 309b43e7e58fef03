"""Where each unit and token of a picture goes."""

from __future__ import annotations

import itertools
import unicodedata
from collections import defaultdict
from typing import NamedTuple

from tupa_fast.base.escaping import printable
from tupa_fast.graph import Graph
from tupa_fast.graph.units import Unit

FONT_SIZE = 15
_LETTER_WIDTH = 8.6
_GAP = 16
_MARGIN = 20
_SHORTEST_ROW, _TALLEST_ROW = 62, 180
_FLATTEST_SLOPE = 0.15
_IMPLICIT = "∅"


class Point(NamedTuple):
    """A place in the picture, in pixels from its top left corner."""

    x: float
    y: float

    def __str__(self) -> str:
        return f"{self.x:.0f} {self.y:.0f}"

    def toward(self, other: Point, share: float) -> Point:
        """The point that lies this share of the way to the other."""
        return Point(self.x + share * (other.x - self.x), self.y + share * (other.y - self.y))


class _Reach(NamedTuple):
    """The first and last column that a unit or token covers, how many it covers, and its x."""

    first: int
    last: int
    columns: int
    x: float


class Layout:
    """The places in a graph's picture. Each token and implicit unit has a column, and each depth has a row."""

    def __init__(self, graph: Graph) -> None:
        depths: dict[Unit, int] = {}
        for unit in graph.units:
            depths[unit] = depths[unit.parent] + 1 if unit.parent else int(unit is not graph.root)

        words = []
        below: defaultdict[Unit | None, list[_Reach]] = defaultdict(list)
        left = float(_MARGIN)
        for column, (text, holder) in enumerate(_columns(graph)):
            width = _text_width(text) + _GAP
            words.append((left + width / 2, depths[holder] + (not is_leaf(holder)) if holder else 1, text, holder))
            below[holder].append(_Reach(column, column, 1, left + width / 2))
            left += width

        xs: dict[Unit, float] = {}
        heights = [float(_SHORTEST_ROW)] * (max(depths.values()) + 2)
        for unit in reversed(graph.units):
            reach = _combine(below[unit] or [_Reach(0, 0, 1, _MARGIN)])
            below[unit.parent].append(reach)
            xs[unit] = reach.x
            widest = max((abs(child.x - reach.x) for child in below[unit]), default=0)
            heights[depths[unit]] = min(_TALLEST_ROW, max(heights[depths[unit]], widest * _FLATTEST_SLOPE))

        ys = list(itertools.accumulate(heights, initial=_MARGIN))
        self.points = {unit: Point(x, ys[depths[unit]]) for unit, x in xs.items()}
        self.words = [(Point(x, ys[depth]), text, holder) for x, depth, text, holder in words]
        self.width = left + _MARGIN
        self.height = max((point.y for point, _, _ in self.words), default=0) + FONT_SIZE + _MARGIN


def is_leaf(unit: Unit) -> bool:
    """Whether the unit is drawn as its one word, with no dot."""
    return unit.parent is not None and not unit.edges and len(unit.own_positions) <= 1


def _columns(graph: Graph) -> list[tuple[str, Unit | None]]:
    holders = {position: unit for unit in graph.units for position in unit.own_positions}
    columns = [(float(position), token, holders.get(position)) for position, token in enumerate(graph.tokens)]
    for unit in graph.units[1:]:
        if not unit.children and not unit.own_positions:
            columns.append((max((unit.parent or graph.root).positions, default=0) + 0.5, _IMPLICIT, unit))
    return [(text, holder) for _, text, holder in sorted(columns, key=lambda column: column[0])]


def _combine(children: list[_Reach]) -> _Reach:
    """A parent's reach. It stands midway over its children, or over their widest run if it is discontinuous."""
    runs: list[list[_Reach]] = []
    last = -2
    for child in sorted(children):
        if child.first > last + 1:
            runs.append([])
        runs[-1].append(child)
        last = max(last, child.last)
    xs = [child.x for child in max(reversed(runs), key=lambda run: sum(child.columns for child in run))]
    return _Reach(runs[0][0].first, last, sum(child.columns for child in children), (min(xs) + max(xs)) / 2)


def _text_width(text: str) -> float:
    """An estimate in pixels, since the viewer's fonts are unknown."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw" for letter in text)
    return max(1.5, len(printable(text)) + 0.8 * wide + 0.25 * sum(map(str.isupper, text))) * _LETTER_WIDTH
