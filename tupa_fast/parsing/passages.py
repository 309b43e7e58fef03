"""Cutting a passage into sentences, and joining their graphs under one root."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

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
    """`graphs` are one model's parses of `split_passage(passage)`."""
    if len(graphs) == 1:
        return graphs[0]
    root = len(passage.tokens)
    first_token, first_unit = 0, root + 1
    parts = []
    for graph in graphs:
        tokens, units = len(graph.tokens), len(graph.unit_kinds) - 1
        numbers = np.concatenate([first_token + np.arange(tokens), [root], first_unit + np.arange(units)])
        parts.append(graph.edges.copy())
        parts[-1][:, :2] = numbers[graph.edges[:, :2]]
        first_token += tokens
        first_unit += units
    edges = np.concatenate(parts)
    kinds = bytes([ORDINARY]) + b"".join(graph.unit_kinds[1:] for graph in graphs)
    return Graph(passage, edges[np.argsort(edges[:, 0], kind="stable")], kinds, graphs[0].labels)
