"""Fitting a run's confidences to how well it parses its dev sets."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from tupa_fast.base.batching import by_tokens
from tupa_fast.graph import Graph
from tupa_fast.inputs.store import Stores
from tupa_fast.neural.checkpoint import BEST, ENSEMBLE_CALIBRATION, load_checkpoint, load_ensemble, save_checkpoint
from tupa_fast.neural.network import Network
from tupa_fast.scoring.metric import Scores
from tupa_fast.scoring.verdicts import right_edges
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.dev_scores import BATCH_SIZE
from tupa_fast.training.recipe import Recipe, by_scheme
from tupa_fast.transitions.confidence import DEFAULT_CALIBRATION, Calibration
from tupa_fast.transitions.system import Explained, Observation

# How hard each weight is pulled toward its default, which is what keeps a small dev set from giving wild ones.
_EDGE_PRIOR, _GRAPH_PRIOR = 10.0, 20.0
_MOST_ITERATIONS, _SMALLEST_STEP = 200, 1e-6


class _Sample(NamedTuple):
    """Rows of features, each with the share of its trials that succeeded."""

    features: NDArray[np.floating]
    successes: NDArray[np.floating]
    trials: NDArray[np.floating]


def calibrate_run(run: Path, corpus: Corpus, device: torch.device) -> None:
    """Calibrate a run's best checkpoint, and its ensemble, for each scheme that has dev sets, unless that is done."""
    network, saved = load_checkpoint(run / BEST)
    if any(classifier.system.calibration for classifier in network.classifiers.values()):
        return
    recipe = Recipe.model_validate(saved["recipe"])
    dev = by_scheme(recipe.dev, recipe.scheme or network.default_scheme)

    def fitted(members: Sequence[Network]) -> dict[str, Calibration]:
        torch.nn.ModuleList(members).to(device).eval()
        return {
            scheme: fit_calibration(
                _parse(members, scheme, corpus.graphs(paths), corpus.stores),
                network.classifiers[scheme].system.confidence_features,
            )
            for scheme, paths in dev.items()
        }

    if recipe.ensemble > 1:
        found = fitted(load_ensemble(run, saved))
        saved[ENSEMBLE_CALIBRATION] = {scheme: dataclasses.asdict(each) for scheme, each in found.items()}
    network.calibrate(fitted([network]))
    save_checkpoint(run / BEST, network, **saved)


def fit_calibration(parses: Iterable[tuple[Explained, Graph]], features: Sequence[str]) -> Calibration:
    """The calibration that best predicts how right some parses are, each of which comes with its gold graph."""
    edges, graphs = [], []
    for (graph, rows), gold in parses:
        rated = rows[:, features.index("bias")] > 0
        edges.append(_Sample(rows[rated], right_edges(graph, gold)[rated].astype(float), np.ones(rated.sum())))
        scored = rows[rated & (rows[:, features.index("implicit")] == 0)]
        if len(scored):
            scores = Scores()
            scores.add(graph, gold)
            f1 = scores.labeled.average.f1
            graphs.append(_Sample(scored.mean(0, keepdims=True), np.array([f1]), np.array([len(scored)], float)))
    edge_default, graph_default = DEFAULT_CALIBRATION.rows(features)
    return Calibration(
        dict(zip(features, _fit_logistic(edges, edge_default, _EDGE_PRIOR), strict=True)),
        dict(zip(features, _fit_logistic(graphs, graph_default, _GRAPH_PRIOR), strict=True)),
    )


def _parse(
    members: Sequence[Network], scheme: str, gold: Sequence[Graph], stores: Stores | None
) -> Iterator[tuple[Explained, Graph]]:
    for batch in by_tokens(gold, BATCH_SIZE):
        yield from zip(_explain(members, scheme, batch, stores), batch, strict=True)


@torch.no_grad()
def _explain(members: Sequence[Network], scheme: str, gold: Sequence[Graph], stores: Stores | None) -> list[Explained]:
    """Parse with the mean of the members' scores, as an exported ensemble does."""
    sentences = [graph.sentence for graph in gold]
    vectors = members[0].encode(sentences, stores)
    scorers = [member.classifiers[scheme].scorer(sentences, vectors) for member in members]

    def score(states: Observation) -> NDArray[np.float32]:
        mean: NDArray[np.float32] = np.mean([scorer(states) for scorer in scorers], 0)
        return mean

    return members[0].classifiers[scheme].system.explain(sentences, score)


def _fit_logistic(samples: Sequence[_Sample], default: Sequence[float], prior: float) -> list[float]:
    """Logistic regression by Newton's method, with a Gaussian prior around the default weights."""
    if not samples:
        return list(default)
    features, successes, trials = (np.concatenate(parts, dtype=np.float64) for parts in zip(*samples, strict=True))

    def loss(weights: NDArray[np.float64]) -> float:
        logits = features @ weights
        return float(
            trials @ (np.logaddexp(0, logits) - successes * logits) + prior / 2 * sum((weights - default) ** 2)
        )

    weights = np.array(default, np.float64)
    for _ in range(_MOST_ITERATIONS):
        chances = np.exp(-np.logaddexp(0, -features @ weights))
        gradient = features.T @ (trials * (chances - successes)) + prior * (weights - default)
        hessian = (features.T * (trials * chances * (1 - chances))) @ features + prior * np.eye(len(weights))
        step = np.linalg.solve(hessian, gradient)
        while loss(weights - step) > loss(weights):  # a whole step can overshoot when the start is far off
            step /= 2
        weights -= step
        if np.abs(step).max() < _SMALLEST_STEP:
            break
    return [round(weight, 4) for weight in weights.tolist()]
