"""Helpers that several test files share."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tupa_fast import Graph
from tupa_fast.graph import IMPLICIT, LINKAGE, ORDINARY, PRIMARY, PUNCTUATION, REMOTE, TERMINAL
from tupa_fast.text.segment import from_tokens
from tupa_fast.transitions.layouts import DEFAULT
from tupa_fast.transitions.system import RESERVED_LABELS, TransitionSystem

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
RELEASED = ROOT / "tests/released"
COMMAND = [sys.executable, "-m", "tupa_fast"]
V1_SYSTEM = TransitionSystem([*RESERVED_LABELS, *map(tuple, "ACDEFLNPRS")], *DEFAULT, implicit=True)


def graph_of(brackets, name="1"):
    """Read the bracket view back. `[A* Kim]` points to the first unit with just those tokens."""
    tokens, kinds, edges, remotes, numbered = [], [ORDINARY], [], [], {}
    path, words_below = [0], {0: []}
    for opening, mention, token in re.findall(r"\[(\S+)(?: (∅|(?<=\* )[^\]]+)\])?|(\]|[^\s\]]+)", brackets):
        label = tuple(re.split("[#*]", opening)[0].split("+"))
        if opening.endswith("*"):
            remotes.append((path[-1], mention.split(), label))
        elif opening in numbered:
            path.append(numbered[opening])
        elif opening:
            edges.append((path[-1], len(kinds), label, PRIMARY))
            words_below[len(kinds)] = []
            if "#" in opening:
                numbered[opening] = len(kinds)
            if not mention:
                path.append(len(kinds))
            kinds.append(IMPLICIT if mention else ORDINARY)
        elif token == "]":
            path.pop()
        else:
            holder = path[-1]
            if token in ".,!?":
                edges.append((holder, len(kinds), ("U",), PRIMARY))
                holder = len(kinds)
                kinds.append(PUNCTUATION)
            edges.append((holder, ~len(tokens), TERMINAL, PRIMARY))
            tokens.append(token)
            for unit in path:
                words_below[unit].append(token)
    for parent, words, label in remotes:
        edges.append(
            (
                parent,
                next(unit for unit, below in words_below.items() if unit and (below or ["∅"]) == words),
                label,
                REMOTE,
            )
        )
    root = len(tokens)
    rows = [(root + parent, ~child if child < 0 else root + child, *rest) for parent, child, *rest in edges]
    return Graph.build(from_tokens(name, tokens), rows, kinds)


def shape(graph):
    """What two graphs share if they differ only in numbering and linkage."""
    length = len(graph.tokens)
    edges = [edge for edge in graph.labelled_edges() if edge[3] != LINKAGE]
    parents = {child: parent for parent, child, _, kind in edges if kind == PRIMARY}
    names = {}  # a node is known by its first token and how far above that it is
    for token in range(length):
        node, height = token, 0
        while node is not None and node not in names:
            names[node] = (token, height, graph.unit_kinds[node - length] if height else None)
            node, height = parents.get(node), height + 1
    for unit, kind in enumerate(graph.unit_kinds, length):
        if kind == IMPLICIT and parents.get(unit) in names:
            names[unit] = (-1, -1, IMPLICIT)
    return sorted(
        (names[parent], names[child], *rest) for parent, child, *rest in edges if {parent, child} <= names.keys()
    )


def random_sentence(generator, length):
    return from_tokens("random", ["," if mark else "word" for mark in generator.random(length) < 0.2])


def random_parses(seed, lengths, system=V1_SYSTEM):
    """Well-formed graphs of every odd shape, from a scorer with a random taste in actions."""
    generator = np.random.default_rng(seed)
    taste = generator.normal(size=system.core.action_count) * generator.choice([0, 1, 3])
    taste[:3] += generator.normal(2, 2, 3)

    def score(states):
        return (taste + generator.normal(size=(len(states.slots), len(taste)))).astype(np.float32)

    return system.decode([random_sentence(generator, length) for length in lengths], score)


def ucca_folder(version):
    folder = Path(sys.prefix) / f"ucca-{version}"
    if not folder.is_dir():
        pytest.skip(f"ucca {version} is not in {folder}; tests/run puts it there")
    return folder


def run_with_ucca(version, code, *arguments):
    """Run code in a process that can import that version of ucca, and give the JSON that it prints."""
    environment = os.environ | {"PYTHONPATH": str(ucca_folder(version)), "LD_PRELOAD": ""}  # no sanitiser for ucca
    result = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
    return json.loads(result.stdout)


def write_folder(folder, graphs):
    folder.mkdir()
    for graph in graphs:
        (folder / f"{graph.id}.xml").write_text(graph.to_xml())
    return folder
