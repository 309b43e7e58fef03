import pytest
from support import graph_of

from tupa_fast import Graph, Sentence, broken_rules
from tupa_fast.graph import IMPLICIT, ORDINARY, PRIMARY, REMOTE, TERMINAL


def test_gold_breaks_no_rule(gold, gold_v2):
    assert [fault for split in (gold | gold_v2).values() for graph in split for fault in broken_rules(graph)] == []


@pytest.mark.parametrize(
    "brackets", ["[H [P Wash] [A ∅]] [L and] [H [P dry] [A* ∅]]", "[H#1 [A Kim] [D kept]] [R on] [H#1 [P going]]"]
)
def test_what_v2_gold_has_is_valid(brackets):
    assert broken_rules(graph_of(brackets)) == []


@pytest.mark.parametrize(
    ("brackets", "fault"),
    [
        ("[A Kim]", "unit 1.1 is the root, so cannot have a child labelled A"),
        ("Kim", "unit 1.1 is the root, so cannot have a child labelled Terminal"),
        ("[H [G Oh]] [G* Oh]", "unit 1.1 is the root, so cannot have a remote edge"),
        ("[H [P go] [S ∅]]", "unit 1.2 has more than one main relation"),
        ("[H [H [P go]] [A home]]", "unit 1.2 has A beside H"),
        ("[L and]", "unit 1.1 has L but no H"),
        ("[F [C it]]", "unit 1.2 is an F unit, so may hold only tokens and punctuation"),
        ("[H [U it]]", "unit 1.3 is reached by U, but U labels exactly the edges into punctuation units"),
        ("[H [F it] [P is]] [H [P go] [F* is]]", "unit 1.4 cannot be the child of a remote F edge"),
        ("[H [N and] [C x]] [H [C y] [N* and]]", "unit 1.3 is reached by two N edges"),
        ("[H [P go] [A [C ∅]]]", "unit 1.4 covers no token"),
    ],
)
def test_each_rule_is_reported(brackets, fault):
    assert broken_rules(graph_of(brackets)) == [fault]


def test_structural_faults_are_reported():
    graph = graph_of("[H [A Kim] [P left]]")
    edges = graph.labelled_edges()

    def faults(rows):
        return " ".join(broken_rules(Graph.build(graph.sentence, rows, graph.unit_kinds)))

    assert "token 0.2 has 0 primary parents" in faults(edges[:-1])
    assert "unit 1.3 has 2 primary parents" in faults([*edges, (5, 4, ("A",), PRIMARY)])
    assert "on a cycle" in faults([*edges, (4, 3, ("A",), REMOTE)])


@pytest.mark.parametrize(
    ("edge", "fault"),
    [
        ((4, 3, ("A",), REMOTE), "unit 1.1 is the root, yet has a parent"),
        ((5, 1, ("A",), REMOTE), "token 0.2 is reached by A, but Terminal labels exactly the edges into tokens"),
        ((7, 6, TERMINAL, REMOTE), "unit 1.5 is a punctuation unit, so must hold exactly one token"),
        ((8, 6, ("C",), REMOTE), "unit 1.6 is implicit, yet has children"),
        ((3, 6, ("Z", "Q"), REMOTE), "unit 1.1 is the root, so cannot have a child labelled Q"),
        ((6, 6, ("C",), REMOTE), "unit 1.4 is on a cycle"),
    ],
)
def test_a_stray_edge_is_reported(edge, fault):
    graph = graph_of("[H [A Kim] [P left] . [A ∅]]")
    assert graph.unit_kinds[-1] == IMPLICIT
    assert fault in broken_rules(Graph.build(graph.sentence, [*graph.labelled_edges(), edge], graph.unit_kinds))


def test_a_cycle_is_found_in_a_very_deep_graph():
    depth = 50_000
    edges = [(unit, unit + 1, ("H",) if unit == 1 else ("C",), PRIMARY) for unit in range(1, depth)]
    edges += [(depth, 0, TERMINAL, PRIMARY), (depth, 3, ("A",), REMOTE)]
    graph = Graph.build(Sentence("deep", ["go"], b"\0"), edges, [ORDINARY] * depth)
    assert broken_rules(graph) == ["unit 1.3 is on a cycle"]
