import pickle

import pytest
from support import graph_of

from tupa_fast import Graph, TupaError
from tupa_fast.graph import PRIMARY

GRAPH = graph_of(
    "[H [A [C [E Old] [C Kim]] [N and] [C Lee]] [P#1 gave] [A it] [P#1 up]] [L then] [H [A* it] [S broken] [A ∅]] ."
)


def test_scenes_have_a_main_relation_and_participants():
    first, second = GRAPH.scenes
    assert (first.main_relation.text, first.main_relation.category) == ("gave up", "P")
    assert [unit.text for unit in first.participants] == ["Old Kim and Lee", "it"]
    assert [(unit.text, unit.is_implicit) for unit in second.participants] == [("it", False), ("", True)]
    assert [unit.text for unit in first.participants[0].centers] == ["Kim", "Lee"]


def test_units_know_their_place():
    assert [unit.category for unit in GRAPH.root.children] == ["H", "L", "H", "U"]
    assert [(unit.positions, unit.offsets) for unit in GRAPH.units if unit.is_discontinuous] == [
        ([4, 6], [(16, 20), (24, 26)])
    ]
    (remote,) = GRAPH.remote_edges
    assert (remote.parent, remote.category, remote.child.parent) == (GRAPH.scenes[1], "A", GRAPH.scenes[0])
    assert remote.child in remote.parent.walk(remote=True)
    assert remote.child not in remote.parent.walk()


def test_text_leaves_out_stops_at_the_ends():
    assert [unit.text for unit in graph_of("[H , [A Kim , Lee] .] !").root.children] == ["Kim , Lee", "!"]


def test_a_very_deep_graph_needs_no_recursion():
    graph = graph_of("[H " * 3000 + "go" + "]" * 3000)
    assert len(graph.units) == 3001
    assert pickle.loads(pickle.dumps(graph)).to_brackets() == graph.to_brackets()
    assert graph.to_svg().count("<circle") == 3000


def test_a_graph_that_is_no_tree_is_refused():
    edges = [*GRAPH.labelled_edges(), (len(GRAPH.tokens), 0, ("Terminal",), PRIMARY)]
    with pytest.raises(TupaError, match="not a tree"):
        Graph.build(GRAPH.sentence, edges, GRAPH.unit_kinds).to_brackets()
