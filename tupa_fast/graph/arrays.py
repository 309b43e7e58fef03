"""Sentences, and UCCA graphs over them."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast._tree import is_tree
from tupa_fast.base.errors import TupaError

if TYPE_CHECKING:
    from tupa_fast._scenes import Reading
    from tupa_fast.graph.units import Edge, Unit

Label = tuple[str, ...]
"""An edge's categories, in order. Nearly always there is one."""

Remarks = Mapping[str | int, str]
"""The extra XML that a file had for a node (by ID) or an edge (by row), kept so that it can be written back."""

TERMINAL: Final[Label] = ("Terminal",)

# Kinds of edge and of unit. The core uses the same numbers.
PRIMARY, REMOTE, LINKAGE = range(3)
ORDINARY, PUNCTUATION, IMPLICIT, LINK = range(4)


class Syntax(NamedTuple):
    """A dependency parse, which only models that read stored vectors use."""

    heads: Sequence[int]
    """From each token to its head: -1 is the token before it, and 0 means that it has none."""
    tags: Sequence[tuple[str, ...]]
    """Each token's part of speech, dependency type and entity type, each possibly empty."""


# Like Graph, it is never changed once it is made. Neither is frozen, since frozen dataclasses are slow to make.
@dataclass(slots=True, unsafe_hash=True)
class Sentence:
    """The tokens of a sentence, or of a passage of several."""

    id: str
    tokens: Sequence[str]
    punctuation: bytes
    """For each token, 1 if it is punctuation and 0 if it is a word."""
    text: str | None = None
    offsets: Sequence[tuple[int, int]] | None = None
    """Each token's start and end in `text`."""
    origin: int = 0
    """Where `text` starts in the longer text that it was cut from."""
    paragraphs: Sequence[int] | None = None
    """Each token's paragraph number, unless all are in the first."""
    breaks: Sequence[int] | None = None
    """The tokens that start a second or later sentence, once that is known."""
    remarks: Remarks | None = None
    syntax: Syntax | None = None
    row: int | None = None
    """Its first token's row in the vector stores, once it has been looked up."""

    def part(self, start: int, end: int) -> Sentence:
        """The tokens from `start` up to `end`, with only the fields that a model reads."""
        return Sentence(
            self.id,
            self.tokens[start:end],
            self.punctuation[start:end],
            syntax=self.syntax and Syntax(self.syntax.heads[start:end], self.syntax.tags[start:end]),
            row=None if self.row is None else self.row + start,
        )

    def anchored(self) -> tuple[str, Sequence[tuple[int, int]]]:
        """The text and offsets. Tokens that came without a text are joined by spaces."""
        if self.text is not None and self.offsets is not None:
            return self.text, self.offsets
        offsets, start = [], 0
        for token in self.tokens:
            offsets.append((start, start + len(token)))
            start += len(token) + 1
        return " ".join(self.tokens), offsets


@dataclass(eq=False, repr=False)
class Graph:
    """A UCCA graph. Start from `root`, `units` or `scenes` to explore it.

    Underneath it is a few arrays. Nodes are numbered tokens first, then units, of which the
    first is the root.
    """

    sentence: Sentence
    edges: NDArray[np.int32]
    """A row per edge: parent, child, index into `labels`, kind."""
    unit_kinds: bytes
    labels: Sequence[Label]
    unit_ids: Sequence[int] | None = None
    """The numbers in the units' XML IDs, if those are not 1, 2, 3 and so on."""
    remarks: Remarks | None = None
    confidence: float | None = None
    """The F1 that the parser expects of this graph, from 0 to 1. A graph that was read from a file has none."""
    edge_confidences: NDArray[np.float32] | None = None
    """For each row of `edges`, the chance that it is right."""

    @classmethod
    def build(
        cls,
        sentence: Sentence,
        edges: Iterable[tuple[int, int, Label, int]],
        unit_kinds: Iterable[int],
        unit_ids: Sequence[int] | None = None,
        remarks: Remarks | None = None,
    ) -> Graph:
        """Make a graph from edges that spell their labels out."""
        labels: dict[Label, int] = {}
        rows = [(parent, child, labels.setdefault(label, len(labels)), kind) for parent, child, label, kind in edges]
        array = np.array(rows, np.int32).reshape(-1, 4)
        return cls(sentence, array, bytes(unit_kinds), tuple(labels), unit_ids, remarks)

    def with_confidences_of(self, source: Graph, rows: Sequence[int]) -> Graph:
        """This graph with the confidences of the one that it was made from. `rows` has each edge's row there."""
        edge_confidences = None if source.edge_confidences is None else source.edge_confidences[list(rows)]
        return replace(self, confidence=source.confidence, edge_confidences=edge_confidences)

    def check_tree(self) -> None:
        """Raise `NotATreeError` if a node has two primary parents, the root has one, or primary edges loop."""
        if not is_tree(self):
            raise NotATreeError(self)

    def labelled_edges(self) -> list[tuple[int, int, Label, int]]:
        """The parent, child, label and kind of each edge."""
        labels = self.labels
        return [(parent, child, labels[label], kind) for parent, child, label, kind in self.edges.tolist()]

    def unit_numbers(self) -> Sequence[int]:
        """The number in each unit's XML ID."""
        return self.unit_ids or range(1, len(self.unit_kinds) + 1)

    def node_ids(self) -> list[str]:
        """The XML ID of every node."""
        tokens = [f"0.{position}" for position in range(1, len(self.tokens) + 1)]
        return tokens + [f"1.{number}" for number in self.unit_numbers()]

    @property
    def id(self) -> str:
        """The name of the sentence or passage, by which graphs are paired and their files named."""
        return self.sentence.id

    @property
    def tokens(self) -> Sequence[str]:
        """The words and punctuation marks, in order."""
        return self.sentence.tokens

    @property
    def text(self) -> str:
        """The source text, or else the tokens joined by spaces."""
        return self.sentence.anchored()[0]

    @functools.cached_property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's start and end in the string that was parsed, or else in `text`."""
        origin = self.sentence.origin
        return [(origin + start, origin + end) for start, end in self.sentence.anchored()[1]]

    # The rest are conveniences over modules that build on this one, and so import them late.

    @functools.cached_property
    def _units_and_scenes(self) -> tuple[list[Unit], list[Unit]]:
        from tupa_fast._units import make_units
        from tupa_fast.graph.units import Edge, Unit

        self.check_tree()
        return make_units(self, Unit, Edge)

    @functools.cached_property
    def reading(self) -> Reading:
        """The compiled view from which units and tables take their texts."""
        from tupa_fast._scenes import Reading

        self.check_tree()
        return Reading(self)

    @property
    def units(self) -> list[Unit]:
        """Every unit but linkage, parents before their children, in reading order."""
        return self._units_and_scenes[0]

    @property
    def root(self) -> Unit:
        """The unit above all others."""
        return self.units[0]

    @property
    def scenes(self) -> list[Unit]:
        """The units that have a main relation."""
        return list(self._units_and_scenes[1])

    @property
    def remote_edges(self) -> list[Edge]:
        """The edges that give a unit a further parent."""
        return [edge for unit in self.units for edge in unit.edges if edge.remote]

    def to_xml(self) -> str:
        """Standard UCCA XML."""
        from tupa_fast.formats.xml import write_xml

        return write_xml(self)

    def to_mrp(self) -> str:
        """One line of MRP, without its newline."""
        from tupa_fast.formats.mrp import write_mrp

        return write_mrp(self)

    def to_brackets(self) -> str:
        """One line of labelled brackets, for people to read."""
        from tupa_fast.formats.brackets import write_brackets

        return write_brackets(self)

    def to_svg(self, against: Graph | None = None) -> str:
        """A picture. Edges that `against` lacks are marked."""
        from tupa_fast.drawing.svg import draw_svg

        return draw_svg(self, against)

    def to_networkx(self) -> Any:
        """A `networkx.MultiDiGraph` of the units and tokens. This needs the networkx package."""
        from tupa_fast.formats.networkx_graphs import to_networkx

        return to_networkx(self)

    def to_ucca(self) -> Any:
        """A `ucca.core.Passage`. This needs the ucca package."""
        from tupa_fast.formats.ucca_objects import to_passage

        return to_passage(self)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __str__(self) -> str:
        return self.to_brackets()

    def __repr__(self) -> str:
        return f"<Graph {self.id!r}: {len(self.tokens)} tokens, {len(self.unit_kinds)} units>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Leaves out the cached units, whose depth could overflow pickle's stack.
        return Graph, tuple(getattr(self, field.name) for field in fields(self))


class NotATreeError(TupaError):
    """A graph's primary edges are not a tree. `broken_rules(error.graph)` says why."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.graph = graph

    def __str__(self) -> str:
        return f"graph {self.graph.id}: its primary edges are not a tree; `validate` says why"
