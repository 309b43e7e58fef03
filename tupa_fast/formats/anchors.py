"""Putting two MRP graphs of one text on the same tokens, since MRP leaves open how much an anchor spans."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from tupa_fast.graph import Graph, Sentence


def on_shared_tokens(first: Graph, second: Graph) -> tuple[Graph, Graph]:
    """Cut each graph's tokens wherever the other's are cut, so that "Jean-Luc" can match "Jean", "-" and "Luc".

    The graphs are returned as they are unless both have anchors, and those cover the same characters.
    """
    if first.sentence.text is None or second.sentence.text is None or list(first.tokens) == list(second.tokens):
        return first, second
    ours, theirs = (["".join(token.split()) for token in graph.tokens] for graph in (first, second))
    characters = "".join(ours)
    if characters != "".join(theirs) or not all(ours + theirs):
        return first, second
    our_ends, their_ends = (list(itertools.accumulate(map(len, tokens))) for tokens in (ours, theirs))
    ends = sorted({*our_ends, *their_ends})
    parts = [characters[start:end] for start, end in itertools.pairwise([0, *ends])]
    our_parts, their_parts = _parts_of_tokens(our_ends, ends), _parts_of_tokens(their_ends, ends)
    marks = {
        part
        for graph, spans in ((first, our_parts), (second, their_parts))
        for span in itertools.compress(spans, graph.sentence.punctuation)
        for part in span
    }
    return _cut(first, parts, our_parts, marks), _cut(second, parts, their_parts, marks)


def _parts_of_tokens(token_ends: Sequence[int], part_ends: Sequence[int]) -> list[range]:
    parts_before = {end: count for count, end in enumerate([0, *part_ends])}
    return [range(parts_before[start], parts_before[end]) for start, end in itertools.pairwise([0, *token_ends])]


def _cut(graph: Graph, parts: Sequence[str], spans: Sequence[range], marks: set[int]) -> Graph:
    """The graph over the parts. A whole token keeps its type; a part of one is punctuation if it is among `marks`."""
    punctuation = bytes(
        flag if len(span) == 1 else part in marks
        for span, flag in zip(spans, graph.sentence.punctuation, strict=True)
        for part in span
    )
    shift = len(parts) - len(spans)
    edges = {
        (row, node): (parent + shift, node, label, kind)
        for row, (parent, child, label, kind) in enumerate(graph.labelled_edges())
        for node in (spans[child] if child < len(spans) else [child + shift])
    }
    cut = Graph.build(Sentence(graph.id, parts, punctuation), edges.values(), graph.unit_kinds, graph.unit_ids)
    return cut.with_confidences_of(graph, [row for row, _ in edges])
