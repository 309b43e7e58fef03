"""The transition system as training and parsing both use it: labels, features, oracle and decoding."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast._core import Batch, OracleError, System
from tupa_fast.base.errors import TupaError
from tupa_fast.graph import LINKAGE, TERMINAL, Graph, Label, Sentence
from tupa_fast.transitions.confidence import DEFAULT_CALIBRATION, Calibration, feature_names

RULE_CATEGORIES = ("Terminal", "U", "H", "G", "L", "F", "R", "N", "P", "S")
RESERVED_LABELS: tuple[Label, ...] = (TERMINAL, ("U",), ("H",), ("G",))
HEAD_PRIORITY = ("C", "N", "H", "P", "S", "A", "D", "T", "E", "R", "F", "L", "G", "Terminal")
MAX_CATEGORIES = 32
FINISH, UNLABELLED_ACTIONS = 3, 4


class Observation(NamedTuple):
    """What a network sees of some states. All but `joins` have a row per state.

    While decoding, each step writes over the last one's arrays, so a policy must copy what it keeps.
    """

    slots: NDArray[np.int32]
    nodes: NDArray[np.int32]
    flags: NDArray[np.uint8]
    valid: NDArray[np.bool_]
    joins: NDArray[np.int32]
    """The primary edges built since the last observation: new row, parent's row, child's row, label, wave."""


class Trace(NamedTuple):
    """The oracle's path through some graphs, one after the other."""

    states: Observation
    actions: NDArray[np.int32]

    def allowed(self) -> NDArray[np.bool_]:
        """The valid actions, and the oracle's even in the few gold graphs where it breaks a rule."""
        allowed = self.states.valid.copy()
        allowed[np.arange(len(allowed)), self.actions] = True
        return allowed

    def ends(self) -> NDArray[np.int64]:
        """The row after each graph's last."""
        return np.flatnonzero(self.actions == FINISH) + 1


class Explained(NamedTuple):
    """A parse, and what its confidences were worked out from."""

    graph: Graph
    features: NDArray[np.float32]
    """The system's `confidence_features` of each edge, or zeros for one that cannot be wrong."""


class Choices(NamedTuple):
    """A valid action for each state."""

    actions: NDArray[np.int64]
    log_probabilities: NDArray[np.float32]
    """Of each action, among the valid ones of its state."""


Scorer = Callable[[Observation], NDArray[np.float32]]
"""Gives a score for each state and action."""
Policy = Callable[[Observation], Choices | NDArray[np.float32]]
"""Chooses an action for each state, or else gives scores as a `Scorer` does, from which the core chooses."""


def collect_labels(graphs: Iterable[Graph], min_count: int = 1) -> tuple[Label, ...]:
    """The label set of a corpus, in an order that does not depend on the corpus's.

    A label of several categories that fewer than `min_count` graphs have is cut down to its first.
    """
    counts = Counter(
        _as_predicted(graph.labels[label])
        for graph in graphs
        for label in set(graph.edges[graph.edges[:, 3] != LINKAGE, 2].tolist())
    )
    found = {label if count >= min_count else label[:1] for label, count in counts.items()}
    return RESERVED_LABELS + tuple(sorted(found.difference(RESERVED_LABELS)))


def _as_predicted(label: Label) -> Label:
    if "U" in label:
        return ("U",)
    # ucca 1.1.5 never finishes normalising an edge that has H after another category.
    return tuple(sorted(label, key=lambda category: category != "H"))


class TransitionSystem:
    """A label set and a feature layout, which together fix a network's inputs and outputs.

    With `implicit`, it has an action that gives a unit an implicit child. Without a `calibration`, its
    graphs' confidences come from the default one.
    """

    def __init__(
        self,
        labels: Sequence[Label],
        slots: Sequence[str],
        flags: Sequence[str],
        nodes: Sequence[str] = (),
        implicit: bool = False,
        calibration: Calibration | None = None,
    ) -> None:
        self.calibration = calibration
        self.implicit = implicit
        self.labels = tuple(map(tuple, labels))
        self.slots = tuple(slots)
        self.flags = tuple(flags)
        self.nodes = tuple(nodes)
        categories = list(dict.fromkeys([*RULE_CATEGORIES, *(c for label in labels for c in label)]))
        if len(categories) > MAX_CATEGORIES:
            raise TupaError(f"{len(categories)} edge categories; the limit is {MAX_CATEGORIES}")
        self.confidence_features = feature_names(categories)
        ranks = {category: rank for rank, category in enumerate(HEAD_PRIORITY)}
        try:
            self.core = System(
                [sum(1 << categories.index(c) for c in set(label)) for label in labels],
                [min((ranks.get(c, len(ranks)) for c in label), default=0) for label in labels],
                1 << categories.index("A") if "A" in categories else 0,
                implicit,
                slots,
                nodes,
                flags,
                *(calibration or DEFAULT_CALIBRATION).rows(self.confidence_features),
            )
        except ValueError as error:
            raise TupaError(str(error)) from None
        self._label_numbers = {label: number for number, label in enumerate(self.labels)}

    def most_joins(self, sentences: Sequence[Sentence]) -> int:
        """The most primary edges that parsing the sentences can build."""
        return self.core.most_joins(sum(len(sentence.tokens) for sentence in sentences), len(sentences))

    def decode(self, sentences: Sequence[Sentence], policy: Policy, implicit: bool = True) -> list[Graph]:
        """Parse, with one call to `policy` per step for all the sentences.

        Without `implicit`, the implicit units that the policy makes are left out of the graphs.
        """
        return self._graphs(self._run(sentences, policy, implicit), sentences)

    def explain(self, sentences: Sequence[Sentence], policy: Policy) -> list[Explained]:
        """Parse as `decode` does, and keep the features to which a calibration is fitted."""
        batch = self._run(sentences, policy, implicit=True)
        features = batch.confidence_features()
        return list(map(Explained, self._graphs(batch, sentences), features))

    def trace(self, graphs: Sequence[Graph]) -> Trace:
        """The states and actions that build the graphs, less their linkage and what the system cannot build."""
        return self._follow_oracle(self._start([graph.sentence for graph in graphs]), graphs)

    def rebuild(self, graphs: Sequence[Graph]) -> list[Graph]:
        """What a parser that always agreed with the oracle would make of the graphs' sentences."""
        sentences = [graph.sentence for graph in graphs]
        batch = self._start(sentences)
        self._follow_oracle(batch, graphs)
        batch.close(self.implicit, repair=False)
        return [
            Graph(sentence, edges, unit_kinds, self.labels)
            for sentence, (edges, unit_kinds, _, _) in zip(sentences, batch.graphs(), strict=True)
        ]

    def _start(self, sentences: Sequence[Sentence]) -> Batch:
        lengths = np.array([len(sentence.tokens) for sentence in sentences], np.int32)
        return Batch(self.core, lengths, b"".join(sentence.punctuation for sentence in sentences))

    def _run(self, sentences: Sequence[Sentence], policy: Policy, implicit: bool) -> Batch:
        batch = self._start(sentences)
        rows = batch.observe()
        while rows:
            arrays, states = rows, Observation._make(rows)
            while rows is arrays:  # the core fills them again until their shapes change
                answer = policy(states)
                rows = batch.take_chosen(*answer) if isinstance(answer, Choices) else batch.take_best(answer)
        batch.close(implicit and self.implicit, repair=True)
        return batch

    def _graphs(self, batch: Batch, sentences: Sequence[Sentence]) -> list[Graph]:
        return [
            Graph(sentence, edges, unit_kinds, self.labels, confidence=whole, edge_confidences=by_edge)
            for sentence, (edges, unit_kinds, whole, by_edge) in zip(sentences, batch.graphs(), strict=True)
        ]

    def _follow_oracle(self, batch: Batch, graphs: Sequence[Graph]) -> Trace:
        edges = [self._own_edges(graph) for graph in graphs]
        edge_counts = np.array([len(rows) for rows in edges], np.int32)
        unit_counts = np.array([len(graph.unit_kinds) for graph in graphs], np.int32)
        unit_kinds = b"".join(graph.unit_kinds for graph in graphs)
        try:
            states, actions = batch.follow_oracle(np.concatenate(edges), edge_counts, unit_counts, unit_kinds)
        except OracleError as error:
            name = graphs[error.args[0]].id
            raise TupaError(f"graph {name} is not a tree over its tokens; `validate` says why") from None
        return Trace(Observation(*states), actions)

    def _own_edges(self, graph: Graph) -> NDArray[np.int32]:
        edges: NDArray[np.int32] = graph.edges[graph.edges[:, 3] != LINKAGE]
        if graph.labels == self.labels:
            return edges
        numbers = np.array([self._label_number(_as_predicted(label)) for label in graph.labels])
        edges[:, 2] = numbers[edges[:, 2]]
        if (edges[:, 2] < 0).any():
            unknown = [label for label in collect_labels([graph]) if self._label_number(label) < 0]
            raise TupaError(f"graph {graph.id} has the label {'+'.join(min(unknown))}, which the model lacks")
        return edges

    def _label_number(self, label: Label) -> int:
        """A label too rare to be in the set is learnt as its first category."""
        return self._label_numbers.get(label, self._label_numbers.get(label[:1], -1))
