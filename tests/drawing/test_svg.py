from xml.etree import ElementTree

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
