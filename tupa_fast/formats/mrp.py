"""MRP 2019 and 2020: JSON Lines, with tokens as anchors into the text."""

from __future__ import annotations

from tupa_fast._mrp_reader import Reader
from tupa_fast._mrp_writer import write_mrp
from tupa_fast.graph import Graph, Sentence
from tupa_fast.text.segment import from_line, from_tokens

__all__ = ["read_graph", "read_sentence", "write_mrp"]


def read_sentence(line: str, lang: str | None) -> Sentence:
    """The anchored tokens, or else our own. Edges are not looked at."""
    reader = Reader(line)
    return _anchored(reader) if reader.is_anchored else from_line(reader.id, reader.text, lang)


def read_graph(line: str) -> Graph:
    reader = Reader(line)
    spelt = _anchored(reader)
    punctuation, edges, unit_kinds, labels = reader.graph(spelt.punctuation)
    return Graph(Sentence(spelt.id, spelt.tokens, punctuation, spelt.text, spelt.offsets), edges, unit_kinds, labels)


def _anchored(reader: Reader) -> Sentence:
    text = reader.text
    return from_tokens(reader.id, [text[start:end] for start, end in reader.offsets], text, reader.offsets)
