"""A graph that is not a tree is never scored or passed on."""

import json
import pickle

import pytest
from support import graph_of

from tupa_fast import Graph, TupaError, evaluate, read_graphs
from tupa_fast.graph import PRIMARY, NotATreeError

GRAPH = graph_of("[H [A [C Kim]] [P left]]", "g7")  # in MRP the units are 0 to 4, and in XML 1.1 to 1.5
DAMAGE = {
    "a loop": (None, (3, 1)),
    "a loop apart from the root": ((0, 1), (2, 1)),
    "a unit under itself": ((1, 2), (2, 2)),
    "two parents": (None, (1, 3)),
    "a parent above the root": (None, (4, 0)),
}


def damaged_mrp(lost, added):
    record = json.loads(GRAPH.to_mrp())
    edges = [edge for edge in record["edges"] if (edge["source"], edge["target"]) != lost]
    return json.dumps(record | {"edges": [*edges, {"source": added[0], "target": added[1], "label": "A"}]})


def damaged_xml(lost, added):
    text = GRAPH.to_xml()
    if lost:
        start = text.index(f'<edge toID="1.{lost[1] + 1}"')
        text = text[:start] + text[text.index("</edge>", start) + len("</edge>") :]
    node = f'<node ID="1.{added[0] + 1}" type="FN">'
    return text.replace(node, f'{node}<edge toID="1.{added[1] + 1}" type="A" />')


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize(("name", "write"), [("bad.mrp", damaged_mrp), ("bad.xml", damaged_xml)])
def test_a_file_is_refused_by_id_and_validate_says_why(name, write, damage, cli, tmp_path):
    (tmp_path / name).write_text(write(*damage))
    message = "graph g7: its primary edges are not a tree"
    with pytest.raises(TupaError, match=message):
        list(read_graphs(tmp_path / name))
    for command in (["evaluate", name, name], ["convert", name, "--to", "mrp"], ["draw", name]):
        assert message in cli(*command).refusal()
    explained = cli("validate", name)
    assert explained.status == 1
    assert any(why in explained.out for why in ("is on a cycle", "has 2 primary parents"))


def test_a_graph_made_by_hand_is_refused_too():
    graph = Graph.build(GRAPH.sentence, [*GRAPH.labelled_edges(), (5, 3, ("A",), PRIMARY)], GRAPH.unit_kinds)
    for use in (graph.to_xml, graph.to_mrp, graph.to_svg, lambda: evaluate([graph], [GRAPH])):
        with pytest.raises(ValueError, match="a tree"):
            use()
    assert pickle.loads(pickle.dumps(NotATreeError(graph))).graph.id == "g7"


def test_a_loose_unit_such_as_tupa_leaves_is_scored_as_unattached():
    edges = [edge for edge in GRAPH.labelled_edges() if edge[2] != ("P",)]
    counts = evaluate([Graph.build(GRAPH.sentence, edges, GRAPH.unit_kinds)], [GRAPH]).labeled.primary
    assert counts.matched < counts.gold
