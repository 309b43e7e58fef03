"""The hard rules of UCCA: those that every gold graph obeys, and that the parser never breaks."""

from __future__ import annotations

from tupa_fast._validity import find_faults
from tupa_fast.graph import Graph


def broken_rules(graph: Graph) -> list[str]:
    """A message for each place where the graph breaks a rule. Linkage and the spelling of tokens are not judged."""
    faults = find_faults(graph)
    if not faults:
        return []
    ids = graph.node_ids()
    return [f"{'token' if node < len(graph.tokens) else 'unit'} {ids[node]} {fault}" for node, fault in faults]
