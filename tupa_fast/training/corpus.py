"""The graphs that a recipe names, and the batches made of them."""

from __future__ import annotations

import hashlib
import random
import sys
from collections.abc import Iterable
from pathlib import Path

from tupa_fast.batching import fill
from tupa_fast.errors import TupaError
from tupa_fast.formats.inputs import read_graphs
from tupa_fast.graph import Graph, Sentence
from tupa_fast.training.alter import ALTERATIONS
from tupa_fast.training.recipe import Recipe, Stage

# Sorting by a blurred length keeps padding low, yet mixes each batch afresh in every epoch.
_LENGTH_BLUR = 0.2


class Corpus:
    def __init__(self, recipe: Recipe, folder: Path) -> None:
        training = list(dict.fromkeys(name for stage in recipe.stage for name in stage.train))
        self.parts = {name: _read(folder / name) for name in dict.fromkeys([*training, *recipe.dev])}
        self.training = self.graphs(training)

    def graphs(self, names: Iterable[str]) -> list[Graph]:
        return [graph for name in names for graph in self.parts[name]]

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for graph in self.graphs(self.parts):
            digest.update(repr((graph.tokens, graph.sentence.punctuation, graph.labels)).encode())
            digest.update(graph.edges.tobytes())
        return digest.hexdigest()

    def batches(self, stage: Stage, generator: random.Random) -> list[list[Graph]]:
        """One epoch."""
        graphs = [
            generator.choice(ALTERATIONS)(graph, generator) if generator.random() < stage.altered else graph
            for graph in self.graphs(stage.train)
        ]
        graphs.sort(key=lambda graph: len(graph.tokens) * generator.uniform(1, 1 + _LENGTH_BLUR))
        batches = list(fill(graphs, lambda graph: len(graph.tokens), stage.batch_size))
        generator.shuffle(batches)
        return batches


def _read(path: Path) -> list[Graph]:
    """Only what training needs is kept, since silver data runs to millions of tokens."""
    graphs = [
        Graph(
            Sentence(graph.id, list(map(sys.intern, graph.tokens)), graph.sentence.punctuation),
            graph.edges,
            graph.unit_kinds,
            graph.labels,
            graph.unit_ids,
        )
        for graph in read_graphs([path])
        if graph.tokens
    ]
    if not graphs:
        raise TupaError(f"{path}: no graphs")
    return graphs
