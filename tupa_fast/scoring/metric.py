"""The SemEval-2019 Task 1 metric: F1 over the yields of primary and remote edges."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tupa_fast.errors import TupaError
from tupa_fast.graph import ORDINARY, PUNCTUATION, Graph
from tupa_fast.scoring.normalise import WORD_TOKEN, Node, NormalisedGraph, link

Yield = int
"""A set of word positions, one bit each."""

_UNSCORED = frozenset(("Terminal", "U", "LA", "LR"))


@dataclass
class Counts:
    matched: int = 0
    guessed: int = 0
    gold: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.matched + other.matched, self.guessed + other.guessed, self.gold + other.gold)

    @property
    def precision(self) -> float:
        return self.matched / self.guessed if self.guessed else 1.0

    @property
    def recall(self) -> float:
        return self.matched / self.gold if self.gold else 1.0

    @property
    def f1(self) -> float:
        return 2 * self.matched / (self.guessed + self.gold) if self.guessed or self.gold else 1.0

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("f1", "precision", "recall", "matched", "guessed", "gold")}


@dataclass
class EdgeCounts:
    primary: Counts = field(default_factory=Counts)
    remote: Counts = field(default_factory=Counts)

    @property
    def average(self) -> Counts:
        """The headline figure. It pools the counts, and is not the mean of two F1s."""
        return self.primary + self.remote

    def by_name(self) -> dict[str, Counts]:
        return {"average": self.average, "primary": self.primary, "remote": self.remote}


@dataclass
class Scores:
    graphs: int = 0
    labeled: EdgeCounts = field(default_factory=EdgeCounts)
    unlabeled: EdgeCounts = field(default_factory=EdgeCounts)
    categories: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    """Primary and remote yields, each under every category that its own graph gives it."""

    def add(self, guessed: Graph, gold: Graph) -> None:
        ours, theirs = NormalisedGraph(guessed), NormalisedGraph(gold)
        _move_shared_functions(ours, theirs)
        self.graphs += 1
        for found, wanted, labeled, unlabeled in zip(
            _items(ours),
            _items(theirs),
            (self.labeled.primary, self.labeled.remote),
            (self.unlabeled.primary, self.unlabeled.remote),
            strict=True,
        ):
            for counts in (labeled, unlabeled):
                counts.guessed += len(found)
                counts.gold += len(wanted)
            for words, categories in found.items():
                unlabeled.matched += words in wanted
                labeled.matched += not categories.isdisjoint(wanted.get(words, ()))
                for category in categories:
                    self.categories[category].guessed += 1
                    self.categories[category].matched += category in wanted.get(words, ())
            for categories in wanted.values():
                for category in categories:
                    self.categories[category].gold += 1

    def tables(self) -> dict[str, dict[str, Counts]]:
        return {
            "labeled": self.labeled.by_name(),
            "unlabeled": self.unlabeled.by_name(),
            "categories": dict(sorted(self.categories.items())),
        }

    def as_dict(self) -> dict[str, Any]:
        return {"graphs": self.graphs} | {
            title: {name: counts.as_dict() for name, counts in table.items()} for title, table in self.tables().items()
        }


def evaluate(guessed: Iterable[Graph], gold: Iterable[Graph]) -> Scores:
    """Score guessed graphs against gold ones, paired by ID."""
    scores = Scores()
    for pair in pair_by_id(guessed, gold):
        scores.add(*pair)
    return scores


def pair_by_id(guessed: Iterable[Graph], gold: Iterable[Graph]) -> list[tuple[Graph, Graph]]:
    """Pair graphs in the guessed order. Each must have one partner, with the same tokens."""
    ours, theirs = _by_id(guessed, "guessed"), _by_id(gold, "gold")
    for side, absent in (("guessed", theirs.keys() - ours.keys()), ("gold", ours.keys() - theirs.keys())):
        if absent:
            others = f", nor for {len(absent) - 1} more" if len(absent) > 1 else ""
            raise TupaError(f"no {side} graph for the ID {min(absent)}{others}")
    if not ours:
        raise TupaError("no graphs to compare")
    for name, graph in ours.items():
        if graph.tokens and not len(theirs[name].edges):
            raise TupaError(f"graph {name}: the gold graph has no annotation")
        for position, (left, right) in enumerate(
            zip([*graph.tokens, None], [*theirs[name].tokens, None], strict=False)
        ):
            if left != right:
                raise TupaError(f"graph {name}: token {position + 1} is {left!r} in the guess and {right!r} in gold")
    return [(graph, theirs[name]) for name, graph in ours.items()]


def _by_id(graphs: Iterable[Graph], side: str) -> dict[str, Graph]:
    found: dict[str, Graph] = {}
    for graph in graphs:
        if found.setdefault(graph.id, graph) is not graph:
            raise TupaError(f"two {side} graphs have the ID {graph.id}")
    return found


def _yields(graph: NormalisedGraph) -> defaultdict[Node, Yield]:
    yields: defaultdict[Node, Yield] = defaultdict(int)
    for position, token in enumerate(graph.tokens):
        if token.kind == WORD_TOKEN:
            bit = 1 << position
            pending = [token]
            while pending:
                for edge in pending.pop().incoming:
                    if not edge.remote and edge.parent.kind != PUNCTUATION and not yields[edge.parent] & bit:
                        yields[edge.parent] |= bit
                        pending.append(edge.parent)
    return yields


def _move_shared_functions(*graphs: NormalisedGraph) -> None:
    """Where both graphs have the same F unit, its place in the tree is not scored."""
    functions = []
    for graph in graphs:
        yields = _yields(graph)
        edges = (unit.primary_edge() for _, unit in sorted(graph.units.items()))
        functions.append({yields[edge.child]: edge for edge in edges if edge and edge.label[0] == "F"})
    shared = set.intersection(*map(set, functions))
    for graph, found in zip(graphs, functions, strict=True):
        for words in shared:
            found[words].remove()
            link(graph.root, found[words].child, ("F",))


def _items(graph: NormalisedGraph) -> tuple[dict[Yield, set[str]], dict[Yield, set[str]]]:
    """The categories of each distinct yield, among primary and among remote edges."""
    yields = _yields(graph)
    items: tuple[dict[Yield, set[str]], dict[Yield, set[str]]] = ({}, {})
    for unit in graph.units.values():
        if unit.kind == ORDINARY:
            for edge in unit.incoming:
                if edge.label[0] not in _UNSCORED:
                    items[edge.remote].setdefault(yields[unit], set()).update(edge.label)
    return items
