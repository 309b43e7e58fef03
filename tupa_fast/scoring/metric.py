"""The SemEval-2019 Task 1 metric: F1 over the yields of primary and remote edges."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from tupa_fast._metric import Comparison
from tupa_fast.base.errors import TupaError, log
from tupa_fast.formats.anchors import on_shared_tokens
from tupa_fast.graph import Graph

# Quantifiers (Q) are 1 to 2% of the edges of each v2 corpus, and v1 has none. T is no sign, as some v1 files have it.
_FEWEST_QUANTIFIERS, _LEAST_SHARE_OF_QUANTIFIERS = 5, 0.005


@dataclass
class Counts:
    """How many items the guessed graphs have, how many the gold ones have, and how many of them match."""

    matched: int = 0
    guessed: int = 0
    gold: int = 0

    def add(self, matched: int, guessed: int, gold: int) -> None:
        """Count some more items."""
        self.matched += matched
        self.guessed += guessed
        self.gold += gold

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.matched + other.matched, self.guessed + other.guessed, self.gold + other.gold)

    @property
    def precision(self) -> float:
        """The share of the guessed items that match."""
        return self.matched / self.guessed if self.guessed else 1.0

    @property
    def recall(self) -> float:
        """The share of the gold items that match."""
        return self.matched / self.gold if self.gold else 1.0

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.matched / (self.guessed + self.gold) if self.guessed or self.gold else 1.0

    def as_dict(self) -> dict[str, float]:
        """The scores and the counts, by name."""
        return {name: getattr(self, name) for name in ("f1", "precision", "recall", "matched", "guessed", "gold")}


@dataclass
class EdgeCounts:
    """The counts of primary edges and of remote ones."""

    primary: Counts = field(default_factory=Counts)
    remote: Counts = field(default_factory=Counts)

    @property
    def average(self) -> Counts:
        """The headline figure. It pools the counts, and is not the mean of two F1s."""
        return self.primary + self.remote

    def by_name(self) -> dict[str, Counts]:
        """The three rows of a table."""
        return {"average": self.average, "primary": self.primary, "remote": self.remote}


@dataclass
class Scores:
    """All that `evaluate` counts over some pairs of graphs."""

    graphs: int = 0
    labeled: EdgeCounts = field(default_factory=EdgeCounts)
    unlabeled: EdgeCounts = field(default_factory=EdgeCounts)
    implicit: Counts = field(default_factory=Counts)
    """Implicit units, matched by their parent's words and their category. They are no part of the other figures."""
    categories: defaultdict[str, Counts] = field(default_factory=lambda: defaultdict(Counts))
    """Primary and remote yields, each under every category that its own graph gives it."""

    def add(self, guessed: Graph, gold: Graph) -> None:
        """Score one more pair, which must have the same tokens."""
        found = Comparison(guessed, gold)
        self.graphs += 1
        self.implicit.add(*found.implicit)
        totals = (self.labeled.primary, self.unlabeled.primary, self.labeled.remote, self.unlabeled.remote)
        for total, counts in zip(totals, itertools.chain(*found.edges), strict=True):
            total.add(*counts)
        for category, counts in found.by_category.items():
            self.categories[category].add(*counts)

    @property
    def mismatched_schemes(self) -> tuple[str, str] | None:
        """The schemes of the guess and of the gold, such as ("v1", "v2"), if they plainly differ."""
        quantifiers, edges = self.categories.get("Q", Counts()), self.labeled.primary
        if not quantifiers.guessed and _shows_v2(quantifiers.gold, edges.gold):
            return "v1", "v2"
        if not quantifiers.gold and _shows_v2(quantifiers.guessed, edges.guessed):
            return "v2", "v1"
        return None

    def tables(self) -> dict[str, dict[str, Counts]]:
        """All counts, by table and row."""
        return {
            "labeled": self.labeled.by_name() | {"implicit": self.implicit},
            "unlabeled": self.unlabeled.by_name(),
            "categories": dict(sorted(self.categories.items())),
        }

    def as_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        return {"graphs": self.graphs} | {
            title: {name: counts.as_dict() for name, counts in table.items()} for title, table in self.tables().items()
        }


def evaluate(guessed: Iterable[Graph], gold: Iterable[Graph]) -> Scores:
    """Score guessed graphs against gold ones, paired by ID. It warns if they plainly follow different guidelines."""
    scores = Scores()
    for pair in pair_by_id(guessed, gold):
        scores.add(*pair)
    if schemes := scores.mismatched_schemes:
        log.warning(
            f"the guess seems to follow the {schemes[0]} guidelines and the gold {schemes[1]}, since only one has "
            f"quantifiers (Q); that alone costs 10 to 20 points, so parse with --scheme {schemes[1]}"
        )
    return scores


def _shows_v2(quantifiers: int, edges: int) -> bool:
    return quantifiers >= max(_FEWEST_QUANTIFIERS, _LEAST_SHARE_OF_QUANTIFIERS * edges)


def pair_by_id(guessed: Iterable[Graph], gold: Iterable[Graph]) -> list[tuple[Graph, Graph]]:
    """Pair graphs in the guessed order. Each must have one partner, with the same tokens."""
    ours, theirs = _by_id(guessed, "guessed"), _by_id(gold, "gold")
    for side, absent in (("guessed", theirs.keys() - ours.keys()), ("gold", ours.keys() - theirs.keys())):
        if absent:
            others = f", nor for {len(absent) - 1} more" if len(absent) > 1 else ""
            raise TupaError(f"no {side} graph for the ID {min(absent)}{others}")
    if not ours:
        raise TupaError("no graphs to compare")
    return [_checked_pair(graph, theirs[name]) for name, graph in ours.items()]


def _checked_pair(guessed: Graph, gold: Graph) -> tuple[Graph, Graph]:
    if guessed.tokens and not len(gold.edges):
        raise TupaError(f"graph {gold.id}: the gold graph has no annotation")
    guessed, gold = on_shared_tokens(guessed, gold)
    if list(guessed.tokens) != list(gold.tokens):
        pairs = enumerate(itertools.zip_longest(guessed.tokens, gold.tokens), 1)
        position, (left, right) = next((position, pair) for position, pair in pairs if pair[0] != pair[1])
        raise TupaError(f"graph {gold.id}: token {position} is {left!r} in the guess and {right!r} in gold")
    return guessed, gold


def _by_id(graphs: Iterable[Graph], side: str) -> dict[str, Graph]:
    found: dict[str, Graph] = {}
    for graph in graphs:
        if found.setdefault(graph.id, graph) is not graph:
            raise TupaError(f"two {side} graphs have the ID {graph.id}")
    return found
