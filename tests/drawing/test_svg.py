import dataclasses
from xml.etree import ElementTree

import numpy as np
from support import graph_of, random_parses

from tupa_fast.drawing.page import draw_page
from tupa_fast.drawing.svg import different_edges

SVG = "{http://www.w3.org/2000/svg}"


def words(picture):
    return list(ElementTree.fromstring(picture).findall(f"{SVG}g")[-1])


def test_tokens_stand_in_order_inside_the_picture():
    for graph in (graph for seed in range(10) for graph in random_parses(seed, [0, 1, 7, 30])):
        picture = graph.to_svg()
        root, shown = ElementTree.fromstring(picture), words(picture)
        assert [word.text for word in shown if word.text != "∅"] == list(graph.tokens)
        assert len(shown) == len(graph.tokens) + sum(unit.is_implicit for unit in graph.units)
        places = [0, *(int(word.get("x")) for word in shown), int(root.get("width"))]
        assert places == sorted(set(places))
        assert all(int(word.get("y")) < int(root.get("height")) for word in shown)
        assert picture.count("stroke-dasharray") == len(graph.remote_edges)


def test_implicit_units_and_several_categories_are_drawn():
    picture = graph_of("[H [P+A Wash] [A ∅]] [L and] [H [P dry] [A* ∅]]").to_svg()
    assert [word.text for word in words(picture)] == ["Wash", "∅", "and", "dry"]
    assert (picture.count(">P+A<"), picture.count("stroke-dasharray")) == (1, 1)


def test_differences_are_marked():
    guess = graph_of("[H [A [E the] [C dog]] [S barks]]")
    truth = graph_of("[H [A [F the] [C dog]] [P barks]]")
    assert sorted(edge.category for edge in different_edges(guess, truth)) == ["E", "S"]
    assert guess.to_svg(truth).count('class="different"') == 2
    assert 'class="different"' not in truth.to_svg(truth)


def test_users_text_stays_text():
    graph = graph_of("[H [<b> <script>alert(1)</script>] [P a&\x01]]", "<img>")
    assert [word.text for word in words(graph.to_svg())] == ["<script>alert(1)</script>", "a&\\x01"]
    page = draw_page([(graph, graph)])
    assert not any(tag in page for tag in ("<script", "<img", "<b>"))


def test_confidences_are_written_out():
    plain = graph_of("[H [A Kim] [P came]] [H [A* Kim] [P ate]] .")
    by_kind = np.array([0.9, 0.25], np.float32)[plain.edges[:, 3]]
    picture = dataclasses.replace(plain, confidence=0.75, edge_confidences=by_kind).to_svg()
    figures = ElementTree.fromstring(picture).find(f"{SVG}g[@class='confidence']")
    assert sorted(figure.text for figure in figures) == ["25", *["90"] * 5, "confidence 75%"]
    assert (picture.count(">A?<"), picture.count(">A<")) == (1, 1)
    assert "confidence" not in plain.to_svg()


def test_the_command_draws_a_fresh_parse_with_its_confidence(cli, parser, tmp_path):
    (tmp_path / "in.txt").write_text("Kim came and left.")
    assert cli("draw", "--parse", "in.txt").out == parser.parse("Kim came and left.").to_svg()
    assert "need --parse" in cli("draw", "in.txt", "--scheme", "v2").refusal()
    (tmp_path / "bad.txt").write_bytes(b"Go.\n\xe9\n")
    assert "bad.txt: line 2" in cli("draw", "--parse", "bad.txt", "--from", "lines").refusal()
