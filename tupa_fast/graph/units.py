"""A graph as Python objects, made only when someone asks for them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from tupa_fast.graph.arrays import IMPLICIT, LINK, LINKAGE, PUNCTUATION, REMOTE, Graph, Label

_STOPS_AND_COMMAS = ".,;:!?…"


@dataclass(frozen=True, slots=True)
class Edge:
    """A primary or remote edge from one unit to another."""

    parent: Unit
    child: Unit
    categories: Label
    remote: bool

    @property
    def category(self) -> str:
        """The first of the edge's categories, such as "A"."""
        return self.categories[0]


@dataclass(eq=False, repr=False, slots=True)
class Unit:
    """A node of a graph, such as a scene, a participant or a single word's unit."""

    graph: Graph
    id: str
    """The unit's ID in XML, such as "1.4"."""
    is_implicit: bool
    is_punctuation: bool
    parent: Unit | None = None
    """The unit that the primary edge comes from."""
    categories: Label = ()
    """The categories of the primary edge that leads here. The root has none."""
    edges: list[Edge] = field(default_factory=list)
    """The edges to other units, primary and remote, in reading order."""
    own_positions: list[int] = field(default_factory=list)
    """The positions of the tokens that this unit holds directly."""

    @property
    def category(self) -> str | None:
        """The first of `categories`, or None for the root."""
        return self.categories[0] if self.categories else None

    @property
    def children(self) -> list[Unit]:
        """The units that this one's primary edges lead to."""
        return [edge.child for edge in self.edges if not edge.remote]

    def find(self, *categories: str) -> list[Unit]:
        """The children, remote ones included, whose edge has any of the categories."""
        return [edge.child for edge in self.edges if any(category in edge.categories for category in categories)]

    def walk(self, remote: bool = False) -> Iterator[Unit]:
        """This unit and each one below it, parents first; with `remote`, through remote edges too."""
        pending, seen = [self], set()
        while pending:
            unit = pending.pop()
            if unit not in seen:
                seen.add(unit)
                yield unit
                pending += [edge.child for edge in reversed(unit.edges) if remote or not edge.remote]

    @property
    def positions(self) -> list[int]:
        """The indices in `graph.tokens` of the tokens that this unit covers by primary edges."""
        return sorted(position for unit in self.walk() for position in unit.own_positions)

    @property
    def tokens(self) -> list[str]:
        """The tokens that this unit covers, punctuation included."""
        return [self.graph.tokens[position] for position in self.positions]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """The start and end of each of those tokens, as in `graph.offsets`."""
        return [self.graph.offsets[position] for position in self.positions]

    @property
    def text(self) -> str:
        """The tokens, with a space wherever the source has anything between two of them.

        Stops and commas at either end are left out: where they hang in a graph means nothing.
        """
        positions = self.positions
        said = [
            place for place, position in enumerate(positions) if self.graph.tokens[position].strip(_STOPS_AND_COMMAS)
        ]
        parts, last_end = [], None
        for position in positions[said[0] : said[-1] + 1] if said else positions:
            start, end = self.graph.offsets[position]
            parts.append(("" if last_end in (None, start) else " ") + self.graph.tokens[position])
            last_end = end
        return "".join(parts)

    @property
    def is_discontinuous(self) -> bool:
        """Whether a word from outside lies between its tokens."""
        inside = self.positions
        gaps = set(range(inside[0], inside[-1])).difference(inside) if inside else ()
        return not all(self.graph.sentence.punctuation[position] for position in gaps)

    @property
    def is_scene(self) -> bool:
        """Whether the unit has a main relation."""
        return self.main_relation is not None

    @property
    def main_relation(self) -> Unit | None:
        """The process (P) or state (S)."""
        return next(iter(self.find("P", "S")), None)

    @property
    def participants(self) -> list[Unit]:
        """The A children, remote and implicit ones included."""
        return self.find("A")

    @property
    def centers(self) -> list[Unit]:
        """Where the chains of C edges end: the heads of the phrase. Without a C, the unit itself."""
        found, pending, seen = [], [self], {self}
        while pending:
            unit = pending.pop()
            below = unit.find("C")
            if not below:
                found.append(unit)
            pending += [center for center in reversed(below) if center not in seen]
            seen.update(below)
        return found

    def __repr__(self) -> str:
        return f"<Unit {self.id} {'+'.join(self.categories) or 'root'} {self.text!r}>"


def make_units(graph: Graph) -> list[Unit]:
    """The units in reading order, root first. Loose ones, which TUPA can produce, follow the root's."""
    graph.check_tree()
    length = len(graph.tokens)
    units = [
        Unit(graph, f"1.{number}", kind == IMPLICIT, kind == PUNCTUATION)
        for number, kind in zip(graph.unit_numbers(), graph.unit_kinds, strict=True)
    ]
    for parent_number, child_number, label, kind in graph.labelled_edges():
        if kind == LINKAGE:
            continue
        parent = units[parent_number - length]
        if child_number >= length:
            parent.edges.append(Edge(parent, units[child_number - length], label, kind == REMOTE))
        if kind == REMOTE:
            continue
        if child_number < length:
            parent.own_positions.append(child_number)
        else:
            units[child_number - length].parent = parent
            units[child_number - length].categories = label

    units = [unit for unit, kind in zip(units, graph.unit_kinds, strict=True) if kind != LINK]
    tops = [unit for unit in units if unit.parent is None]
    downward = [unit for top in tops for unit in top.walk()]
    first: dict[Unit, int] = {}
    for unit in reversed(downward):
        unit.own_positions.sort()
        first[unit] = min([*unit.own_positions[:1], *(first[child] for child in unit.children)], default=length)
    for unit in downward:
        unit.edges.sort(key=lambda edge: first.get(edge.child, length))
    return [unit for top in tops for unit in top.walk()]
