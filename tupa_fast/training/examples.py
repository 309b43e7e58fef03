"""Training examples, and the batches made of them."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.batching import fill
from tupa_fast.graph import Graph, Sentence
from tupa_fast.training.alter import ALTERATIONS
from tupa_fast.training.recipe import Stage

SOFT_TARGET = np.dtype([("actions", np.int16, 6), ("shares", np.float16, 6)])
"""The teachers' likeliest actions at one step, with their probabilities."""

# Sorting by a blurred length keeps padding low, yet mixes each batch afresh in every epoch.
_LENGTH_BLUR = 0.2


class Annotation(NamedTuple):
    """A sentence's graph under one scheme."""

    graph: Graph
    soft_targets: NDArray[np.void] | None = None
    """A SOFT_TARGET for each of the oracle's steps through the graph."""


class Example(NamedTuple):
    """A sentence, with all that the network is to learn of it."""

    sentence: Sentence
    annotations: Mapping[str, Annotation]
    """By scheme."""
    teacher_vectors: NDArray[np.float16] | None = None
    """[tokens, the teacher's width]"""


def gold_examples(graphs: Iterable[Graph], scheme: str) -> list[Example]:
    """An example for each graph, with nothing from a teacher."""
    return [Example(graph.sentence, {scheme: Annotation(graph)}) for graph in graphs]


def merge_schemes(examples: Iterable[Example]) -> list[Example]:
    """Join the examples that annotate one sentence under different schemes, so that it is encoded once for all."""
    merged: dict[Hashable, Example] = {}
    copies: Counter[Hashable] = Counter()
    for example in examples:
        text = tuple(example.sentence.tokens), example.sentence.punctuation
        copies[text, *example.annotations] += 1
        key = text, copies[text, *example.annotations]
        twin = merged.get(key, example)
        merged[key] = twin._replace(annotations={**twin.annotations, **example.annotations})
    return list(merged.values())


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
    examples.sort(key=lambda example: len(example.sentence.tokens) * generator.uniform(1, 1 + _LENGTH_BLUR))
    batches = list(fill(examples, lambda example: len(example.sentence.tokens), stage.batch_size))
    generator.shuffle(batches)
    return batches


def _altered(example: Example, generator: random.Random) -> Example:
    alter, seed = generator.choice(ALTERATIONS), generator.getrandbits(32)
    graphs = {scheme: alter(graph, random.Random(seed)) for scheme, (graph, _) in example.annotations.items()}
    sentence = next(iter(graphs.values())).sentence
    if len(sentence.tokens) < len(example.sentence.tokens):  # the oracle then takes other steps than the teachers saw
        return Example(sentence, {scheme: Annotation(graph) for scheme, graph in graphs.items()})
    annotations = {scheme: example.annotations[scheme]._replace(graph=graph) for scheme, graph in graphs.items()}
    return Example(sentence, annotations, example.teacher_vectors)
