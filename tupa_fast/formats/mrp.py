"""MRP 2019 and 2020: JSON Lines, with tokens as anchors into the text."""

from __future__ import annotations

import dataclasses
import json
import re
from typing import Any

from tupa_fast._mrp_writer import write_mrp
from tupa_fast.errors import TupaError
from tupa_fast.graph import IMPLICIT, ORDINARY, PRIMARY, PUNCTUATION, REMOTE, TERMINAL, Graph, Label, Sentence
from tupa_fast.text.segment import from_line, from_tokens

__all__ = ["read_graph", "read_sentence", "write_mrp"]

_WORD = re.compile(r"\S+")


def read_sentence(line: str, lang: str | None) -> Sentence:
    """The anchored tokens, or else our own. Edges are not looked at."""
    record = _decode(line)
    spans = [span for node in record["nodes"] for span in _spans(node, record)]
    return _sentence(record, spans) if spans else from_line(record["id"], record["input"], lang)


def read_graph(line: str) -> Graph:
    record = _decode(line)
    nodes = {_typed(node, "id", int): node for node in record["nodes"]}
    if len(nodes) < len(record["nodes"]):
        raise TupaError("two nodes have the same id")
    labels: dict[tuple[int, int, int], Label] = {}  # parallel edges are one edge's categories
    for edge in _objects(record, "edges"):
        source, target = _typed(edge, "source", int), _typed(edge, "target", int)
        if source not in nodes or target not in nodes:
            raise TupaError(f"the edge from {source} to {target} ends at a node that does not exist")
        key = (source, target, REMOTE if _has(edge, "remote") else PRIMARY)
        labels[key] = (*labels.get(key, ()), _typed(edge, "label", str))
    children = {target for _, target, kind in labels if kind == PRIMARY}
    tops = _typed(record, "tops", list, []) or [name for name in nodes if name not in children]
    if nodes and not (tops and isinstance(tops[0], int) and tops[0] in nodes):
        raise TupaError("the graph has no top node")
    order = sorted(nodes, key=lambda name: name != tops[0])
    wrappers = {target for (_, target, _), label in labels.items() if "U" in label}

    spans = {name: sorted(_spans(nodes[name], record)) for name in order}
    sentence = _sentence(record, [span for own in spans.values() for span in own])
    positions = {span: position for position, span in enumerate(sentence.offsets or ())}
    numbers = {name: len(positions) + index for index, name in enumerate(order)}
    punctuation = bytearray(sentence.punctuation)
    edges = [(numbers[source], numbers[target], label, kind) for (source, target, kind), label in labels.items()]
    for name, own in spans.items():
        edges += [(numbers[name], positions[span], TERMINAL, PRIMARY) for span in own]
        # Inside a name such as "Spider - Man", only a token's characters can tell its type.
        for span in own if len(own) == 1 or name in wrappers else ():
            punctuation[positions[span]] = name in wrappers
    kinds = [ORDINARY] + [
        PUNCTUATION if name in wrappers else IMPLICIT if _has(nodes[name], "implicit") else ORDINARY
        for name in order[1:]
    ]
    edges.sort(key=lambda edge: edge[:2])
    return Graph.build(dataclasses.replace(sentence, punctuation=bytes(punctuation)), edges, kinds)


def _decode(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except RecursionError:
        raise TupaError("the JSON is nested more deeply than Python's recursion limit") from None
    except ValueError as error:
        raise TupaError(f"not a line of JSON, or cut off: {getattr(error, 'msg', error)}") from None
    if not isinstance(record, dict):
        raise TupaError("not an MRP graph, which is a JSON object")
    if record.get("nodes") and record.get("framework", "ucca") != "ucca":
        raise TupaError(f"the graph's framework is {record['framework']!r}, not 'ucca'")
    name = str(record["id"]) if isinstance(record.get("id"), int) else _typed(record, "id", str)
    return record | {"id": name, "input": _typed(record, "input", str), "nodes": _objects(record, "nodes")}


def _typed(item: dict[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = default if item.get(key) is None else item[key]
    if not isinstance(value, kind) or (value == "" and key != "input"):
        raise TupaError(f'expected "{key}" to be present and of type {kind.__name__}')
    return value


def _objects(item: dict[str, Any], key: str) -> list[dict[str, Any]]:
    values: list[Any] = _typed(item, key, list, [])
    if not all(isinstance(value, dict) for value in values):
        raise TupaError(f'expected "{key}" to be a list of objects')
    return values


def _has(item: dict[str, Any], flag: str) -> bool:
    """MRP 2019 lists an edge's flags as properties, and MRP 2020 as attributes."""
    if "values" not in item:
        return False
    names = _typed(item, "attributes" if "attributes" in item else "properties", list, [])
    pairs = zip(names, _typed(item, "values", list, []), strict=False)
    return any(name == flag and value in (True, "true", "True") for name, value in pairs)


def _spans(node: dict[str, Any], record: dict[str, Any]) -> list[tuple[int, int]]:
    spans = [(_typed(anchor, "from", int), _typed(anchor, "to", int)) for anchor in _objects(node, "anchors")]
    for start, end in spans:
        if not 0 <= start <= end <= len(record["input"]):
            raise TupaError(f"the anchor from {start} to {end} is not within the input")
    return [(start, end) for start, end in spans if start < end]


def _sentence(record: dict[str, Any], spans: list[tuple[int, int]]) -> Sentence:
    """A token for each anchor, and one for each word that no anchor covers."""
    text = record["input"]
    offsets, done = [], 0
    for start, end in [*sorted(set(spans)), (len(text), len(text))]:
        if start < done:
            raise TupaError(f"two anchors overlap at offset {start}")
        if text[done:start].strip():
            if any(0 < cut < len(text) and text[cut - 1 : cut + 1].isalnum() for cut in (done, start)):
                raise TupaError(f"the anchors near offset {done} cover only part of a word; was the input altered?")
            offsets += [word.span() for word in _WORD.finditer(text, done, start)]
        offsets.append((start, end))
        done = end
    offsets.pop()
    return from_tokens(record["id"], [text[start:end] for start, end in offsets], text, offsets)
