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


# Each feature's weight for an edge and for a graph, fitted on two models' parses of six dev sets together.
_DEFAULT_WEIGHTS = {
    "bias": (0.14, -0.06),
    "unit": (-0.60, -0.23),
    "remote": (-1.74, -0.45),
    "implicit": (-1.34, 0.00),
    "repaired": (-3.88, -0.01),
    "length": (-0.13, -0.08),
    "own_doubt": (-0.07, 0.46),
    "boundary_doubt": (-0.39, -0.03),
    "children_doubt": (-0.23, -0.36),
    "siblings_doubt": (-0.08, -0.19),
    "sentence_doubt": (-0.10, -0.72),
    "category A": (0.71, -0.10),
    "category C": (0.58, 0.21),
    "category D": (-0.13, -0.22),
    "category E": (0.53, 0.16),
    "category F": (0.56, 0.45),
    "category G": (0.35, 0.05),
    "category H": (0.59, 0.00),
    "category L": (-0.51, -0.20),
    "category N": (0.06, 0.01),
    "category P": (0.18, 0.19),
    "category Q": (0.15, 0.03),
    "category R": (0.78, -0.06),
    "category S": (-0.60, -0.41),
    "category T": (0.58, -0.01),
}
DEFAULT_CALIBRATION = Calibration(
    edge={name: weight for name, (weight, _) in _DEFAULT_WEIGHTS.items()},
    graph={name: weight for name, (_, weight) in _DEFAULT_WEIGHTS.items()},
)
"""For a model that has none of its own, and the start of every fit."""
