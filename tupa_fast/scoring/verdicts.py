"""Which of a graph's edges are right. The metric only counts them, and calibration needs a verdict on each."""

from __future__ import annotations

import functools
import operator

import numpy as np
from numpy.typing import NDArray

from tupa_fast.graph import IMPLICIT, LINKAGE, PRIMARY, Graph, Label


def is_scored(label: Label, kind: int) -> bool:
    """Whether the metric can find such an edge wrong. It ignores linkage, and edges into tokens and punctuation."""
    return kind != LINKAGE and label[0] not in ("Terminal", "U")


def right_edges(guessed: Graph, gold: Graph) -> NDArray[np.bool_]:
    """For each guessed edge, whether gold has one of its kind, with its yield and one of its categories.

    As in the metric, a function unit that both graphs have is right anywhere and leaves its ancestors'
    yields, an implicit unit is known by its parent's yield, and an edge that is not scored is
    never wrong. Unlike the metric, this does not normalise the graphs first, so it also judges the few
    edges that normalising would drop.
    """
    ours, theirs = _Yields(guessed), _Yields(gold)
    shared = ours.functions() & theirs.functions()
    wanted = set().union(*theirs.items(shared))
    return np.array([not items or not wanted.isdisjoint(items) for items in ours.items(shared)], np.bool_)


class _Yields:
    """A graph's edges, and each node's words as a bit per position."""

    def __init__(self, graph: Graph) -> None:
        graph.check_tree()
        self._edges = graph.labelled_edges()
        self._implicit = {node for node, kind in enumerate(graph.unit_kinds, len(graph.tokens)) if kind == IMPLICIT}
        self._words = [0] * (len(graph.tokens) + len(graph.unit_kinds))
        parents = {child: parent for parent, child, _, kind in self._edges if kind == PRIMARY}
        for position, is_punctuation in enumerate(graph.sentence.punctuation):
            node = None if is_punctuation else position
            while node is not None:
                self._words[node] |= 1 << position
                node = parents.get(node)

    def functions(self) -> set[int]:
        """The yields of the function units."""
        return {self._words[child] for _, child, label, kind in self._edges if kind == PRIMARY and label[0] == "F"}

    def items(self, shared_functions: set[int]) -> list[set[tuple[bool, int, int, str]]]:
        """What each edge is matched by: whether its child is implicit, its kind, a yield and each category."""
        moved = functools.reduce(operator.or_, shared_functions, 0)
        found = []
        for parent, child, label, kind in self._edges:
            is_implicit = kind == PRIMARY and child in self._implicit
            words = self._words[parent if is_implicit else child]
            if not (is_implicit or (label[0] == "F" and words in shared_functions)):
                words &= ~moved
            found.append({(is_implicit, kind, words, category) for category in label if is_scored(label, kind)})
        return found
