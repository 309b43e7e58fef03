"""MRP 2019 and 2020: JSON Lines, with tokens as anchors into the text."""

from __future__ import annotations

import re

from tupa_fast._mrp_reader import Reader
from tupa_fast._mrp_writer import write_mrp
from tupa_fast.graph import Graph, Sentence
from tupa_fast.text.segment import from_line, from_tokens, with_types

__all__ = ["other_framework", "read_graph", "read_sentence", "write_mrp"]

# Inside a JSON string every quotation mark is escaped, so this can match only a key.
_FRAMEWORK = re.compile(r'"framework"\s*:\s*"([^"]+)"')


def other_framework(line: str) -> str | None:
    """The framework that a line names, such as "amr", unless that is UCCA. The line is not decoded."""
    found = _FRAMEWORK.search(line)
    return found[1] if found and found[1].lower() != "ucca" else None


def read_sentence(line: str, lang: str | None) -> Sentence:
    """The anchored tokens of a line, or its tokenised input if it has no anchors. Edges are not looked at."""
    reader = Reader(line)
    return _anchored(reader) if reader.is_anchored else from_line(reader.id, reader.text, lang)


def read_graph(line: str) -> Graph:
    """The graph on a line, which must be a tree."""
    reader = Reader(line)
    spelt = _anchored(reader)
    punctuation, edges, unit_kinds, labels = reader.graph(spelt.punctuation)
    graph = Graph(Sentence(spelt.id, spelt.tokens, punctuation, spelt.text, spelt.offsets), edges, unit_kinds, labels)
    graph.check_tree()
    return graph


def _anchored(reader: Reader) -> Sentence:
    text = reader.text
    sentence = from_tokens(reader.id, [text[start:end] for start, end in reader.offsets], text, reader.offsets)
    return with_types(sentence, reader.given_types)
