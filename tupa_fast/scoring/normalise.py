"""The normalisation that the SemEval-2019 metric applies before it counts.

The rules, their order and their tie-breaks are those of the shared task's scorer, oddities
included, since figures must be comparable with published ones.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from operator import attrgetter

from tupa_fast.graph import IMPLICIT, LINK, ORDINARY, PUNCTUATION, REMOTE, TERMINAL, Graph, Label

WORD_TOKEN, PUNCTUATION_TOKEN = -1, -2
_STAYS_ABOVE_SCENE = ("H", "U", "L", "G")
_by_id = attrgetter("id")


@dataclass(eq=False, slots=True)
class Node:
    id: tuple[int, int]
    kind: int
    outgoing: list[Edge] = field(default_factory=list)
    incoming: list[Edge] = field(default_factory=list)
    edits: int = 0  # of the outgoing edges

    @property
    def is_unit(self) -> bool:
        """Whether this is what the XML calls an FN."""
        return self.kind in (ORDINARY, IMPLICIT)

    def edges(self, *categories: str) -> list[Edge]:
        return [edge for edge in self.outgoing if any(category in edge.label for category in categories)]

    def primary_edge(self) -> Edge | None:
        for edge in self.incoming:
            if not edge.remote and edge.parent.kind != LINK:
                return edge
        return None

    def parents(self) -> list[Node]:
        return sorted((edge.parent for edge in self.incoming), key=_by_id)

    def ancestors(self) -> set[Node]:
        """This node and all that reach it, along any edges."""
        found, pending = {self}, [self]
        while pending:
            for edge in pending.pop().incoming:
                if edge.parent not in found:
                    found.add(edge.parent)
                    pending.append(edge.parent)
        return found


@dataclass(eq=False, slots=True)
class Edge:
    parent: Node
    child: Node
    label: Label
    remote: bool

    def remove(self) -> None:
        self.parent.outgoing.remove(self)
        self.child.incoming.remove(self)
        self.parent.edits += 1


def link(parent: Node, child: Node, label: Label, remote: bool = False) -> None:
    edge = Edge(parent, child, label, remote)
    parent.outgoing.append(edge)
    child.incoming.append(edge)
    parent.edits += 1


def _copy(parent: Node, child: Node, label: Label, remote: bool) -> None:
    if child not in parent.ancestors():
        link(parent, child, label, remote)


class NormalisedGraph:
    """An editable copy of a graph, in normal form."""

    def __init__(self, graph: Graph) -> None:
        self.tokens = [
            Node((0, position), PUNCTUATION_TOKEN if is_punctuation else WORD_TOKEN)
            for position, is_punctuation in enumerate(graph.sentence.punctuation)
        ]
        numbers = graph.unit_numbers()
        self.units = {number: Node((1, number), kind) for number, kind in zip(numbers, graph.unit_kinds, strict=True)}
        nodes = [*self.tokens, *self.units.values()]
        self.root = nodes[len(self.tokens)]
        for parent, child, label, kind in graph.labelled_edges():
            link(nodes[parent], nodes[child], label, kind == REMOTE)

        self._rehang_punctuation()
        self._walk()
        self._rehang_punctuation()

    def _new_unit(self, parent: Node, category: str, kind: int) -> Node:
        number = next(n for n in itertools.count(len(self.units) + 1) if n not in self.units)
        unit = self.units[number] = Node((1, number), kind)
        link(parent, unit, (category,))
        return unit

    def _delete(self, unit: Node) -> None:
        """Remove a unit, and the ancestors that this leaves childless, short of the root."""
        while self.units.get(unit.id[1]) is unit:
            primary = unit.primary_edge()
            for edge in {*unit.outgoing, *unit.incoming}:
                edge.remove()
            del self.units[unit.id[1]]
            if primary is None or primary.parent.outgoing or primary.parent is self.root:
                return
            unit = primary.parent

    def _rehang_punctuation(self) -> None:
        for unit in [unit for unit in self.units.values() if unit.kind == PUNCTUATION]:
            self._delete(unit)
        words = [token for token in self.tokens if token.kind == WORD_TOKEN]
        passed = 0
        for token in self.tokens:
            if token.kind == WORD_TOKEN:
                passed += 1
            elif not token.incoming:
                right = words[passed] if passed < len(words) else None
                host = self._host(words[passed - 1], right) if words else self.root
                link(self._new_unit(host, "U", PUNCTUATION), token, TERMINAL)

    def _host(self, left: Node, right: Node | None) -> Node:
        above_right = right.ancestors() if right else set()
        level, seen = [left], {left}
        while level:
            for node in level:
                if node.is_unit and (node in above_right if right else not node.edges("Terminal")):
                    return node
            level = [parent for node in level for parent in node.parents() if parent not in seen]
            seen.update(level)
        return self.root

    def _walk(self) -> None:
        visited: set[Node] = set()
        for top in sorted((unit for unit in self.units.values() if not unit.incoming), key=_by_id):
            # Each unit on the path, with the children still to visit and its edits when those were listed.
            path: dict[Node, tuple[list[Node], int]] = {top: ([], -1)}
            while path:
                unit = next(reversed(path))
                if unit not in visited:
                    visited.add(unit)
                    if unit.is_unit:
                        self._apply_rules(unit)
                waiting, edits = path[unit]
                if edits != unit.edits:
                    for edge in [edge for edge in unit.outgoing if edge.child in path]:
                        edge.remove()
                    waiting = sorted((edge.child for edge in unit.outgoing if edge.child.kind >= 0), key=_by_id)[::-1]
                    path[unit] = waiting, unit.edits
                if not waiting:
                    path.popitem()
                elif (child := waiting.pop()) not in visited:
                    path[child] = [], -1

    def _apply_rules(self, unit: Node) -> None:
        if len(unit.outgoing) == 1 and unit.outgoing[0].label == TERMINAL:
            return  # no rule fits the commonest unit
        self._wrap_scene(unit)
        self._flatten_participants(self._flatten_functions(self._flatten_centers(unit)))

    def _wrap_scene(self, unit: Node) -> None:
        if unit.edges("P", "S", "A") and (not unit.incoming or unit.edges("H")):
            moving = [edge for edge in unit.outgoing if edge.label[0] not in _STAYS_ABOVE_SCENE]
            scene = self._new_unit(unit, "H", ORDINARY)
            for edge in moving:
                _copy(scene, edge.child, edge.label, edge.remote)
                edge.remove()

    def _flatten_centers(self, unit: Node) -> Node:
        centers = unit.edges("C")
        if len(centers) != 1:
            return unit
        center, primary = centers[0], unit.primary_edge()
        if primary and primary.label[0] == "C" and len(primary.parent.edges("C")) == 1:
            for edge in list(unit.outgoing):
                _copy(primary.parent, edge.child, edge.label, edge.remote)
            for edge in list(unit.incoming):
                if edge.remote:
                    _copy(edge.parent, center.child, edge.label, True)
            self._delete(unit)
            return primary.parent
        return self._collapse(unit, center.remote) if len(unit.outgoing) == 1 else unit

    def _flatten_functions(self, unit: Node) -> Node:
        if not unit.incoming:
            return unit
        for function in sorted((edge.child for edge in unit.edges("F")), key=_by_id):
            if len(function.edges("Terminal")) < len(function.outgoing):
                for edge in list(function.outgoing):
                    _copy(unit, edge.child, ("F" if edge.label[0] == "C" else edge.label[0],), edge.remote)
                self._delete(function)
        return self._collapse(unit) if len(unit.outgoing) == 1 and unit.edges("F") else unit

    def _flatten_participants(self, unit: Node) -> None:
        if len(unit.outgoing) == 1 and unit.edges("A"):
            self._collapse(unit)
        elif not unit.edges("P", "S"):
            for edge in unit.edges("A"):
                if edge.child.kind == IMPLICIT:
                    self._delete(edge.child)

    def _collapse(self, unit: Node, remote: bool = False) -> Node:
        """Replace a unit by its only child. Gives its former parent, for the rules still to come."""
        primary = unit.primary_edge()
        for edge in list(unit.incoming):
            _copy(edge.parent, unit.outgoing[0].child, edge.label, edge.remote or remote)
        self._delete(unit)
        return primary.parent if primary else unit
