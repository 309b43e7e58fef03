"""A graph as Python objects, made only when someone asks for them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tupa_fast.graph.arrays import Graph, Label


class Edge(NamedTuple):
    """A primary or remote edge from one unit to another."""

    parent: Unit
    child: Unit
    categories: Label
    remote: bool
    confidence: float | None = None
    """The chance that the edge is right, if the graph came from the parser."""

    @property
    def category(self) -> str:
        """The first of the edge's categories, such as "A"."""
        return self.categories[0]


@dataclass(eq=False, repr=False, slots=True)
class Unit:
    """A node of a graph, such as a scene, a participant or a single word's unit."""

    graph: Graph
    index: int
    """The unit's place in `graph.unit_kinds`."""
    is_implicit: bool
    is_punctuation: bool
    parent: Unit | None
    """The unit that the primary edge comes from."""
    categories: Label
    """The categories of the primary edge that leads here. The root has none."""
    confidence: float | None
    """The confidence of that edge."""
    edges: list[Edge]
    """The edges to other units, primary and remote, in reading order."""
    own_positions: list[int]
    """The positions of the tokens that this unit holds directly."""

    @property
    def id(self) -> str:
        """The unit's ID in XML, such as "1.4"."""
        return f"1.{self.graph.unit_numbers()[self.index]}"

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
        wanted = set(categories)
        return [edge.child for edge in self.edges if not wanted.isdisjoint(edge.categories)]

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
        return self.graph.reading.text(self.index)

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
    def adverbials(self) -> list[Unit]:
        """The D children, remote ones included. Under v1, expressions of time are among them."""
        return self.find("D")

    @property
    def times(self) -> list[Unit]:
        """The T children, remote ones included. Only v2 has any."""
        return self.find("T")

    @property
    def scene_text(self) -> str:
        """What the scene says: its own words, its remote children, and any negation that governs it from outside."""
        return self.graph.reading.scene_text(self.index)

    @property
    def predicate(self) -> str:
        """`scene_text` without the participants, such as "did not leave"."""
        return self.graph.reading.predicate(self.index)

    @property
    def linker(self) -> str:
        """The words that link a parallel scene to those beside it, such as "because". It is empty if there are none."""
        return self.graph.reading.linker(self.index)

    @property
    def role(self) -> str:
        """What the scene is in its sentence: "parallel", "participant", "elaborator" or "other"."""
        return self.graph.reading.role(self.index)

    @property
    def scene_confidence(self) -> float | None:
        """The mean confidence of the edge that leads to the scene and of the edges to its parts, punctuation aside."""
        return self.graph.reading.scene_confidence(self.index)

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
