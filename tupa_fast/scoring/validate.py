"""The hard rules of UCCA: those that every gold graph obeys, and that the parser never breaks."""

from __future__ import annotations

import graphlib
from collections import Counter, defaultdict
from collections.abc import Iterator

from tupa_fast.graph import IMPLICIT, LINK, LINKAGE, ORDINARY, PRIMARY, PUNCTUATION, REMOTE, Graph, Label

_BESIDE_SCENES = frozenset("HLGRFU")
_ONCE_PER_CHILD = "FHLN"
_TOKEN = -1

_Edge = tuple[int, int, Label, int]


def broken_rules(graph: Graph) -> list[str]:
    """A message for each place where the graph breaks a rule. Linkage and the spelling of tokens are not judged."""
    root = len(graph.tokens)
    kinds = [*[_TOKEN] * root, *graph.unit_kinds]
    incoming: defaultdict[int, list[_Edge]] = defaultdict(list)
    outgoing: defaultdict[int, list[_Edge]] = defaultdict(list)
    for edge in graph.labelled_edges():
        if edge[3] != LINKAGE:
            outgoing[edge[0]].append(edge)
            incoming[edge[1]].append(edge)

    covering, pending = set(range(root)), list(range(root))
    while pending:
        for parent, _, _, kind in incoming[pending.pop()]:
            if kind == PRIMARY and parent not in covering:
                covering.add(parent)
                pending.append(parent)

    ids = graph.node_ids()
    messages = []
    for node, kind in enumerate(kinds):
        if kind == LINK:
            continue
        faults = list(_as_child(kind, node == root, incoming[node]))
        if kind != _TOKEN:
            faults += _as_parent(kind, node == root, incoming[node], outgoing[node])
        if node not in covering and kind != IMPLICIT and graph.tokens:
            faults.append("covers no token")
        messages += [f"{'token' if kind == _TOKEN else 'unit'} {ids[node]} {fault}" for fault in faults]
    try:
        graphlib.TopologicalSorter({child: [edge[0] for edge in edges] for child, edges in incoming.items()}).prepare()
    except graphlib.CycleError as error:
        messages.append(f"unit {ids[error.args[1][0]]} is on a cycle")
    return messages


def _as_child(kind: int, is_root: bool, incoming: list[_Edge]) -> Iterator[str]:
    parents = sum(edge[3] == PRIMARY for edge in incoming)
    if is_root and incoming:
        yield "is the root, yet has a parent"
    if not is_root and parents != 1:
        yield f"has {parents} primary parents, not one"
    for _, _, label, edge_kind in incoming:
        if ("Terminal" in label) != (kind == _TOKEN):
            yield f"is reached by {label[0]}, but Terminal labels exactly the edges into tokens"
        if ("U" in label) != (kind == PUNCTUATION):
            yield f"is reached by {label[0]}, but U labels exactly the edges into punctuation units"
        if edge_kind == REMOTE and (kind not in (ORDINARY, IMPLICIT) or "F" in label):
            yield f"cannot be the child of a remote {label[0]} edge"
    if len(incoming) > 1:
        counts = Counter(category for edge in incoming for category in edge[2])
        yield from (f"is reached by two {category} edges" for category in _ONCE_PER_CHILD if counts[category] > 1)


def _as_parent(kind: int, is_root: bool, incoming: list[_Edge], outgoing: list[_Edge]) -> Iterator[str]:
    labels = [edge[2] for edge in outgoing]
    present = {category for label in labels for category in label}
    if kind == PUNCTUATION and labels != [("Terminal",)]:
        yield "is a punctuation unit, so must hold exactly one token"
    if kind == IMPLICIT and outgoing:
        yield "is implicit, yet has children"
    if is_root and present - _BESIDE_SCENES:
        yield f"is the root, so cannot have a child labelled {min(present - _BESIDE_SCENES)}"
    if is_root and any(edge[3] == REMOTE for edge in outgoing):
        yield "is the root, so cannot have a remote edge"
    if sum("P" in label or "S" in label for label in labels) > 1:
        yield "has more than one main relation"
    if "H" in present and (others := {c for label in labels if "H" not in label for c in label} - _BESIDE_SCENES):
        yield f"has {min(others)} beside H"
    if "L" in present and "H" not in present:
        yield "has L but no H"
    if any("F" in edge[2] for edge in incoming) and present - {"Terminal", "U"}:
        yield "is an F unit, so may hold only tokens and punctuation"
