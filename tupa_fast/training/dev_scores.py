"""The measures by which a recipe can choose its best epoch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tupa_fast.base.batching import by_tokens
from tupa_fast.graph import Graph
from tupa_fast.inputs.store import Stores
from tupa_fast.neural.network import Network
from tupa_fast.scoring.metric import Scores

BATCH_SIZE = 2000


def f1(network: Network, scheme: str, gold: Sequence[Graph], stores: Stores | None) -> float:
    """The labeled average F1 of the network's parses."""
    scores = Scores()
    for batch in by_tokens(gold, BATCH_SIZE):
        sentences = [graph.sentence for graph in batch]
        for pair in zip(
            network.classifiers[scheme].parse(sentences, network.encode(sentences, stores)), batch, strict=True
        ):
            scores.add(*pair)
    return scores.labeled.average.f1


def accuracy(network: Network, scheme: str, gold: Sequence[Graph], stores: Stores | None) -> float:
    """The share of the oracle's actions that the network would choose too."""
    classifier, right = network.classifiers[scheme], []
    for batch in by_tokens(gold, BATCH_SIZE):
        trace = classifier.system.trace(batch)
        vectors = network.encode([graph.sentence for graph in batch], stores)
        right.append(classifier.log_probabilities(vectors, trace).argmax(1).cpu().numpy() == trace.actions)
    return float(np.concatenate(right).mean())


MEASURES = {"f1": f1, "accuracy": accuracy}
