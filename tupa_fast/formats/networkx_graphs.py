"""The bridge to the networkx package, which stays optional."""

from __future__ import annotations

from typing import Any

from tupa_fast.graph import TERMINAL, Graph


def to_networkx(graph: Graph) -> Any:
    """A graph as a `networkx.MultiDiGraph`, whose nodes are its tokens and units under their XML IDs.

    Every attribute is a string, a number or a truth value, so that networkx can write it as GraphML.
    """
    try:
        import networkx
    except ImportError as error:
        raise ImportError("this needs the networkx package: pip install networkx") from error
    result = networkx.MultiDiGraph(id=graph.id, text=graph.text, root=graph.root.id, **_confidence(graph.confidence))
    ids = graph.node_ids()
    for position, (token, is_punctuation) in enumerate(zip(graph.tokens, graph.sentence.punctuation, strict=True)):
        result.add_node(ids[position], kind="punctuation" if is_punctuation else "word", text=token, position=position)
    for unit in graph.units:
        kind = "implicit" if unit.is_implicit else "scene" if unit.is_scene else "unit"
        result.add_node(unit.id, kind=kind, text=unit.scene_text if unit.is_scene else unit.text)
        for position in unit.own_positions:
            result.add_edge(unit.id, ids[position], category=TERMINAL[0], remote=False)
        for edge in unit.edges:
            category = "+".join(edge.categories)
            result.add_edge(
                unit.id, edge.child.id, category=category, remote=edge.remote, **_confidence(edge.confidence)
            )
    return result


def _confidence(confidence: float | None) -> dict[str, float]:
    return {} if confidence is None else {"confidence": float(confidence)}
