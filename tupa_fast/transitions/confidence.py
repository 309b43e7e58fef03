"""The weights that turn a parse's log-probabilities into confidences. docs/confidence.md describes the features."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

FEATURES = (
    *("bias", "unit", "remote", "implicit", "repaired", "length"),
    *("own_doubt", "boundary_doubt", "children_doubt", "siblings_doubt", "sentence_doubt"),
)
"""In the core's order. A released name keeps its meaning, because model files refer to it."""


@dataclass(frozen=True)
class Calibration:
    """Two logistic models, each with a weight by the name of a feature. A feature that is not named has none."""

    edge: Mapping[str, float]
    """From an edge's features to the chance that it is right."""
    graph: Mapping[str, float]
    """From the mean features of a graph's scored edges to its expected F1."""

    def rows(self, features: Sequence[str]) -> tuple[list[float], list[float]]:
        """The edge model's weights for these features, and the graph model's."""
        return [self.edge.get(name, 0.0) for name in features], [self.graph.get(name, 0.0) for name in features]


def feature_names(categories: Sequence[str]) -> tuple[str, ...]:
    """All the features of a system with these categories."""
    return (*FEATURES, *(f"category {category}" for category in categories))


DEFAULT_CALIBRATION = Calibration(edge={}, graph={})
"""For a model that has none of its own, and the start of every fit."""
