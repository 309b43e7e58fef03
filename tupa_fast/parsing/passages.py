"""Cutting a passage into sentences, and joining their graphs under one root."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from tupa_fast._joining import renumber
from tupa_fast.graph import ORDINARY, Graph, Sentence
from tupa_fast.text.segment import quotations

# Quoted speech of several sentences is one participant of "she said", so it is parsed whole.
_LONGEST_WHOLE_QUOTATION = 100


def split_passage(passage: Sentence) -> list[Sentence]:
    """The parts of a passage that are parsed one by one: its sentences, but for those inside a short quotation."""
    if not passage.breaks:
        return [passage]
    quoted = {
        place
        for start, end in quotations(passage)
        if end - start <= _LONGEST_WHOLE_QUOTATION
        for place in range(start + 1, end + 1)
    }
    cuts = [place for place in passage.breaks if place not in quoted]
    if not cuts:
        return [passage]
    return list(itertools.starmap(passage.part, itertools.pairwise([0, *cuts, len(passage.tokens)])))


def join_graphs(passage: Sentence, graphs: Sequence[Graph]) -> Graph:
    """One graph for a passage, from one model's parses of `split_passage(passage)`."""
    if len(graphs) == 1:
        return graphs[0]
    edges = np.concatenate([graph.edges for graph in graphs])
    sizes = [(len(graph.edges), len(graph.sentence.tokens), len(graph.unit_kinds)) for graph in graphs]
    order = renumber(edges, sizes, len(passage.tokens))
    kinds = bytes([ORDINARY]) + b"".join([graph.unit_kinds[1:] for graph in graphs])
    by_edge = [graph.edge_confidences for graph in graphs if graph.edge_confidences is not None]
    return Graph(
        passage,
        edges.take(order, 0),
        kinds,
        graphs[0].labels,
        confidence=_pooled_confidence(graphs) if by_edge else None,
        edge_confidences=np.concatenate(by_edge).take(order) if by_edge else None,
    )


def _pooled_confidence(graphs: Sequence[Graph]) -> float:
    """F1 pools its counts, so each graph weighs as much as it has scored units."""
    total, units = 0.0, 0
    for graph in graphs:
        scored = graph.unit_kinds.count(ORDINARY) - 1  # the root is not scored
        total += scored * (graph.confidence or 0.0)
        units += scored
    return total / units if units else 1.0
