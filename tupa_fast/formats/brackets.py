"""The bracket view: one line per graph, with the tokens in their order.

    [H [A Kim] [P#1 gave] [A it] [P#1 up]] [L and] [H [A* Kim] [P left]] .

A star marks a remote edge. A number ties together the parts of a discontinuous unit. An implicit
unit is shown as ∅, and the categories of one edge are joined by plus signs.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

from tupa_fast.base.escaping import printable
from tupa_fast.graph import Graph
from tupa_fast.graph.units import Edge, Unit

_MARKUP = re.compile(r"[\[\]\\]")
_LONGEST_REMOTE = 8
_OPEN, _CLOSE = range(2)


def write_brackets(graph: Graph) -> str:
    """A graph as one line of labelled brackets."""
    events = _events(graph)
    parts = Counter(event[1] for event in events if isinstance(event, tuple) and event[0] == _OPEN)
    numbers = {unit: number for number, unit in enumerate((unit for unit in parts if parts[unit] > 1), 1)}
    unsaid: dict[Unit, list[str]] = {}
    line, last = _remote_and_implicit(graph.root)
    for event in events:
        if isinstance(event, int):
            line.append(" " + _escape(graph.tokens[event]))
            continue
        action, unit = event
        if action == _OPEN:
            line.append(f" [{_escape('+'.join(unit.categories))}" + (f"#{numbers[unit]}" if unit in numbers else ""))
            if unit not in unsaid:
                before, unsaid[unit] = _remote_and_implicit(unit)
                line += before
        else:
            parts[unit] -= 1
            line += [*(() if parts[unit] else unsaid[unit]), "]"]
    return printable(unicodedata.normalize("NFC", "".join(line + last)[1:]))


def _events(graph: Graph) -> list[int | tuple[int, Unit]]:
    """Token positions in order, with each unit opened and closed around each run of its tokens."""
    holders = {position: unit for unit in graph.units for position in unit.own_positions}
    events: list[int | tuple[int, Unit]] = []
    path: dict[Unit, None] = {}  # the open units, outermost first
    for position in range(len(graph.tokens)):
        unit, entered = holders.get(position), []
        while unit is not None and unit not in path:
            if unit is not graph.root and not unit.is_punctuation:
                entered.append(unit)
            unit = unit.parent
        while path and next(reversed(path)) is not unit:
            events.append((_CLOSE, path.popitem()[0]))
        for unit in reversed(entered):
            path[unit] = None
            events.append((_OPEN, unit))
        events.append(position)
    return events + [(_CLOSE, unit) for unit in reversed(path)]


def _remote_and_implicit(unit: Unit) -> tuple[list[str], list[str]]:
    """The children that have no tokens here: those to show before the others, and those to show after."""
    before: list[str] = []
    after: list[str] = []
    side = before
    for edge in unit.edges:
        if edge.remote or edge.child.is_implicit:
            side.append(_mention(edge))
        else:
            side = after
    return before, after


def _mention(edge: Edge) -> str:
    tokens = edge.child.tokens or ["∅"]
    if len(tokens) > _LONGEST_REMOTE:
        tokens = [*tokens[: _LONGEST_REMOTE - 2], "…", tokens[-1]]
    return f" [{_escape('+'.join(edge.categories))}{'*' * edge.remote} {_escape(' '.join(tokens))}]"


def _escape(text: str) -> str:
    return text if text.isalnum() else _MARKUP.sub(r"\\\g<0>", text)
