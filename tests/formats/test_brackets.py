import re

import pytest
from support import graph_of, random_parses


@pytest.mark.parametrize(
    "brackets",
    [
        "[H [A Kim Lee] [P [F has] [C left]] .]",
        "[H [A Kim] [P#1 gave] [A it] [P#1 up]] [L and] [H [A* Kim] [P left]] .",
        "[H [A Kim] [P+A drove] [A ∅]]",
        "[H [P Leaving] [A* Kim]] , [H [A Kim] [P waved]]",
        "[H [P Wash] [A+D ∅]] [L and] [H [P dry] [A* ∅]] [H ∅]",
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
