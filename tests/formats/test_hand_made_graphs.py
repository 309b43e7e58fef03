"""Compiled code is given graphs that no reader or parser would make. tests/sanitize watches its memory meanwhile."""

import dataclasses
import random
import re
from collections import Counter

import numpy as np
import pytest

from tupa_fast import Graph, Sentence, broken_rules, evaluate, scene_rows, unit_rows
from tupa_fast.graph import IMPLICIT, LINKAGE, ORDINARY, PRIMARY, PUNCTUATION, REMOTE, TERMINAL

LABELS = [TERMINAL, *map(tuple, ["A", "P", "H", "L", "F", "U", "C", "E", "PA", "FF"])]


def tangled_graph(generator):
    """A forest with any kind of unit and any label anywhere, and further edges between any nodes."""
    length, count = generator.randrange(14), generator.randint(1, 8)
    units = [length, *generator.sample(range(length + 1, length + count), count - 1)]
    ends = [(generator.choice(units[:place]), units[place], PRIMARY) for place in range(1, count)]
    ends += [(generator.choice(units), token, PRIMARY) for token in range(length)]
    for kind in generator.choices([REMOTE, LINKAGE], k=generator.randrange(6)):
        ends.append((generator.choice(units), generator.randrange(length + count), kind))
    edges = [(parent, child, generator.choice(LABELS), kind) for parent, child, kind in ends]
    sentence = Sentence("1", [f"w{token}" for token in range(length)], bytes(length))
    kinds = generator.choices([ORDINARY, ORDINARY, ORDINARY, PUNCTUATION, IMPLICIT], k=count)
    return Graph.build(sentence, generator.sample(edges, len(edges) * generator.choice([9, 10]) // 10), kinds)


def damaged(graph, generator):
    """The graph with one field that is out of range, of the wrong size or of the wrong type."""
    edges, sentence = graph.edges.copy(), graph.sentence
    if edges.size:
        edges.flat[generator.randrange(edges.size)] = generator.choice([-(2**31), -1, 2**31 - 1, *range(20)])
    kinds = bytes(generator.choices([*range(4), 255], k=len(graph.unit_kinds)))
    choices = {
        "edges": [edges, edges, edges, edges[::-1], edges[:, :3], edges.astype(np.int64), None],
        "unit_kinds": [b"", kinds[1:], kinds, kinds, None],
        "labels": [(), graph.labels[1:], *([label] * len(graph.labels) for label in [(), [], (None,), None])],
        "unit_ids": [[1], range(-9, 0)],
        "sentence": [
            dataclasses.replace(sentence, tokens=tokens)
            for tokens in (sentence.tokens[1:], [*sentence.tokens, "more"], [None] * len(sentence.tokens), None)
        ],
    }
    field = generator.choice([*choices, "edges"])
    return dataclasses.replace(graph, **{field: generator.choice(choices[field])})


def worded(graph):
    """The graph with the words that scenes take from each other."""
    words = {"w1": "not", "w3": "or", "w4": ".", "w6": "or", "w7": "instead"}
    tokens = [words.get(token, token) for token in graph.tokens]
    return dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, tokens=tokens))


@pytest.mark.parametrize(
    "use",
    [
        Graph.to_brackets,
        Graph.to_xml,
        broken_rules,
        lambda graph: evaluate([graph], [graph]),
        lambda graph: (scene_rows(worded(graph)), unit_rows(graph), graph.units),
    ],
    ids=["brackets", "xml", "validate", "evaluate", "scenes"],
)
def test_a_damaged_graph_is_used_or_refused_but_never_crashes(use, fuzz_rounds):
    generator = random.Random(0)
    outcomes = set()
    for _ in range(2 * fuzz_rounds):
        graph = damaged(tangled_graph(generator), generator)
        try:
            use(graph)
            outcomes.add("used")
        except (ValueError, TypeError, IndexError):
            outcomes.add("refused")
    assert outcomes == {"used", "refused"}


def test_brackets_hold_the_tokens_that_their_units_do(fuzz_rounds):
    generator = random.Random(1)
    for _ in range(fuzz_rounds):
        graph = tangled_graph(generator)
        # An implicit unit that has tokens would show them twice.
        graph = dataclasses.replace(graph, unit_kinds=graph.unit_kinds.replace(bytes([IMPLICIT]), bytes([ORDINARY])))
        line = re.sub(r"\[\S+\* [^\]]+\]", "", graph.to_brackets())
        shown, path = Counter(), []
        for piece in re.findall(r"\[[^\s#]*|\]|w\d+", line):
            if piece == "]":
                path.pop()
            elif piece.startswith("["):
                path.append(piece[1:])
            else:
                shown.update((label, piece) for label in path)
        units = [unit for unit in graph.units[1:] if not unit.is_punctuation]
        assert shown == Counter(("+".join(unit.categories), token) for unit in units for token in unit.tokens)
        assert not path
