"""The graphs that a recipe names, and the batches made of them."""

from __future__ import annotations

import hashlib
import itertools
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast.batching import fill
from tupa_fast.errors import TupaError
from tupa_fast.formats.inputs import read_graphs
from tupa_fast.graph import Graph, Sentence
from tupa_fast.training.alter import ALTERATIONS
from tupa_fast.training.recipe import Recipe, Stage
from tupa_fast.vectors.store import Stores
from tupa_fast.vectors.stored import with_syntax

ADVICE = np.dtype([("actions", np.int16, 6), ("shares", np.float16, 6)])
Advice = NDArray[np.void]
"""A row of ADVICE for each of the oracle's steps through one graph."""

# Sorting by a blurred length keeps padding low, yet mixes each batch afresh in every epoch.
_LENGTH_BLUR = 0.2


class Example(NamedTuple):
    graph: Graph
    advice: Advice | None = None


class Corpus:
    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self._vectors = recipe.vectors
        self.stores = Stores([folder / name for name in recipe.vectors.stores]) if recipe.vectors else None
        training = list(dict.fromkeys(name for stage in recipe.stage for name in stage.train))
        self.parts = {name: self._read(folder / name) for name in dict.fromkeys([*training, *recipe.dev])}
        self.training = self.graphs(training)

    def graphs(self, names: Iterable[str]) -> list[Graph]:
        return [graph for name in names for graph in self.parts[name]]

    def sample(self, count: int, seed: int) -> list[Graph]:
        return random.Random(seed).sample(self.training, min(len(self.training), count))

    def fingerprint(self) -> str:
        return digest_graphs(self.graphs(self.parts)) + (self.stores.embedder.digest if self.stores else "")

    def _read(self, path: Path) -> list[Graph]:
        """Only what training needs is kept, since silver data runs to millions of tokens."""
        graphs = [
            Graph(self._sentence(graph), graph.edges, graph.unit_kinds, graph.labels, graph.unit_ids)
            for graph in read_graphs([path])
            if graph.tokens
        ]
        if not graphs:
            raise TupaError(f"{path}: no graphs")
        return graphs

    def _sentence(self, graph: Graph) -> Sentence:
        sentence = Sentence(graph.id, list(map(sys.intern, graph.tokens)), graph.sentence.punctuation)
        if self.stores and self._vectors:
            sentence = self.stores.locate(sentence)
            return with_syntax(sentence) if self._vectors.heads or self._vectors.tags else sentence
        return sentence


def digest_graphs(graphs: Iterable[Graph]) -> str:
    digest = hashlib.sha256()
    for graph in graphs:
        syntax = [graph.sentence.syntax] if graph.sentence.syntax else []
        digest.update(repr((graph.tokens, graph.sentence.punctuation, graph.labels, *syntax)).encode())
        digest.update(graph.edges.tobytes())
    return digest.hexdigest()


def epochs(examples: Sequence[Example], stage: Stage, seed: str, first: int) -> Iterator[list[list[Example]]]:
    """The batches of each epoch from the first. An epoch is a pass over the data, or so many batches."""
    numbers = itertools.count(0 if stage.epoch_batches else first)
    passes = (_one_pass(examples, stage, random.Random(f"{seed} {number}")) for number in numbers)
    if not stage.epoch_batches:
        return passes
    batches = itertools.islice(itertools.chain.from_iterable(passes), first * stage.epoch_batches, None)
    return fill(batches, lambda _: 1, stage.epoch_batches)


def _one_pass(examples: Sequence[Example], stage: Stage, generator: random.Random) -> list[list[Example]]:
    examples = [_altered(example, generator) if generator.random() < stage.altered else example for example in examples]
    examples.sort(key=lambda example: len(example.graph.tokens) * generator.uniform(1, 1 + _LENGTH_BLUR))
    batches = list(fill(examples, lambda example: len(example.graph.tokens), stage.batch_size))
    generator.shuffle(batches)
    return batches


def _altered(example: Example, generator: random.Random) -> Example:
    graph = generator.choice(ALTERATIONS)(example.graph, generator)
    # With tokens missing, the oracle takes other steps than the teachers saw.
    return Example(graph, example.advice if len(graph.tokens) == len(example.graph.tokens) else None)
