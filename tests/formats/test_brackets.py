import re

import pytest
from support import graph_of, random_parses

from tupa_fast import Graph, Sentence
from tupa_fast.graph import ORDINARY, PRIMARY, REMOTE, TERMINAL


@pytest.mark.parametrize(
    "brackets",
    [
        "[H [A Kim Lee] [P [F has] [C left]] .]",
        "[H [A Kim] [P#1 gave] [A it] [P#1 up]] [L and] [H [A* Kim] [P left]] .",
        "[H [A Kim] [P+A drove] [A ∅]]",
        "[H [P Leaving] [A* Kim]] , [H [A Kim] [P waved]]",
        "[H [P Wash] [A+D ∅]] [L and] [H [P dry] [A* ∅]] [H ∅]",
        "[H [A#1 Kim] [P#2 gave] [A#1 Lee] [P#2 up] [A#1 too] [D ∅]]",
        "[H [A a b c d e f g h] [P go]] [H [A* a b c d e f g h] [P stay]]",
        "",
    ],
)
def test_the_view_shows_the_whole_graph(brackets):
    assert graph_of(brackets).to_brackets() == brackets


def test_every_token_appears_once_between_balanced_brackets():
    for graph in (graph for seed in range(20) for graph in random_parses(seed, [1, 5, 20])):
        view = re.sub(r"\[\S+\* [^\]]+\]", "", graph.to_brackets())
        assert view.count("[") == view.count("]")
        assert re.sub(r"\[\S+|\]", "", view).replace("∅", "").split() == list(graph.tokens)


def test_tokens_stay_text(parser):
    view = parser.parse(["[", "a\x1b[2Jb", "\u202e", "x\ny", "]"]).to_brackets()
    assert view.isprintable()
    assert all(part in view for part in (r"\[", r"a\x1b\[2Jb", r"\u202e", r"x\ny", r"\]"))


def test_a_long_remote_unit_is_cut_short():
    graph = graph_of("[H [A a b [C c d e f g h] i] [P go]] [H [A* a b c d e f g h i] [P stay]]")
    assert graph.to_brackets().endswith("[H [A* a b c d e f … i] [P stay]]")


def test_a_loose_unit_has_no_label():
    graph = graph_of("[H [A Kim] [P left]]")
    edges = [edge for edge in graph.labelled_edges() if edge[2] != ("P",)]
    assert Graph.build(graph.sentence, edges, graph.unit_kinds).to_brackets() == "[H [A Kim]] [ left]"


def test_accents_are_joined_to_their_letters():
    assert graph_of("[H [A Zoe\u0308]]").to_brackets() == "[H [A Zo\xeb]]"


def test_a_very_deep_graph_with_a_remote_edge_to_each_unit_is_written():
    depth = 50_000
    edges = [(unit, unit + 1, ("C",), PRIMARY) for unit in range(1, depth + 1)] + [(depth + 1, 0, TERMINAL, PRIMARY)]
    edges += [(1, unit + 1, ("A",), REMOTE) for unit in range(1, depth + 1)]
    graph = Graph.build(Sentence("deep", ["go"], b"\0"), edges, [ORDINARY] * (depth + 1))
    assert graph.to_brackets() == "[C " * depth + "go" + "]" * depth + " [A* go]" * depth
