import dataclasses
import json

import pytest
from mtool_checks import assert_passes_mtool
from support import graph_of, random_parses, shape

from tupa_fast import TupaError, broken_rules, evaluate
from tupa_fast.formats import mrp
from tupa_fast.formats.anchors import on_shared_tokens

GRAPH = graph_of("[H [A Zoë Li] [P+A came]] [L and] [H [A* Zoë Li] [P left]] .")


def test_any_parse_passes_the_checks_and_reads_back():
    for graph in [GRAPH, *(graph for seed in range(20) for graph in random_parses(seed, [0, 1, 4, 15]))]:
        assert_passes_mtool(graph.to_mrp())
        again = mrp.read_graph(graph.to_mrp())
        assert (list(again.tokens), shape(again)) == (list(graph.tokens), shape(graph))


def test_gold_loses_only_linkage(gold):
    for graph in gold["en-wiki/dev"] + gold["de-20k/dev"]:
        assert_passes_mtool(graph.to_mrp())
        again = mrp.read_graph(graph.to_mrp())
        assert (shape(again), str(again)) == (shape(graph), str(graph))
        assert again.sentence.punctuation == graph.sentence.punctuation
        assert evaluate([again], [graph]).labeled.average.f1 == 1


def test_anchors_point_into_the_unchanged_text(parser):
    text = "  Zoe\u0308\u00a0 left 😀, didn't she?"
    record = json.loads(parser.parse(text).to_mrp())
    spans = sorted((anchor["from"], anchor["to"]) for node in record["nodes"] for anchor in node.get("anchors", []))
    assert record["input"] == text
    assert [text[start:end] for start, end in spans] == ["Zoe\u0308", "left", "😀", ",", "did", "n't", "she", "?"]


def test_the_2019_spelling_of_remote_is_read():
    assert shape(mrp.read_graph(GRAPH.to_mrp().replace("attributes", "properties"))) == shape(GRAPH)


def test_input_for_parsing_keeps_anchored_tokens_and_ignores_edges():
    annotated = mrp.read_sentence(graph_of("[H [A New-York] [U x] [P won]]").to_mrp(), None)
    assert (annotated.tokens, annotated.punctuation) == (["New-York", "x", "won"], b"\0\0\0")
    bare = mrp.read_sentence('{"id": 7, "input": "It isn\'t."}', None)
    assert (bare.id, bare.tokens) == ("7", ["It", "is", "n't", "."])


def test_punctuation_inside_a_name_stays_punctuation():
    assert mrp.read_graph(graph_of("[H [A Spider - Man]] .").to_mrp()).sentence.punctuation == b"\0\1\0\1"


@pytest.mark.parametrize(
    ("brackets", "punctuation"),
    [("[H [A Hale & Moss] [P closed]] .", b"\0\0\0\0\1"), ("[H [A [C Cats] [N &] [C dogs]]] .", b"\0\1\0\0")],
)
def test_token_types_survive_where_neither_spelling_nor_structure_shows_them(brackets, punctuation):
    graph = graph_of(brackets)
    line = dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, punctuation=punctuation)).to_mrp()
    assert mrp.read_graph(line).sentence.punctuation == mrp.read_sentence(line, None).punctuation == punctuation


def test_ordinary_tokens_get_plain_anchors():
    assert '"type"' not in graph_of("[H [A Spider - Man] [F did] [D n't] [P go]] .").to_mrp()


def test_implicit_units_and_several_categories_survive():
    brackets = "[H [P+A Wash] [A ∅]] [L and] [H [P dry] [A+D* ∅]] [H ∅]"
    graph = graph_of(brackets)
    assert_passes_mtool(graph.to_mrp())
    assert str(mrp.read_graph(graph.to_mrp())) == brackets


def scene(text, *leaves):
    """A line of MRP with one scene. Each leaf is its label, and then the start and end of each anchor."""
    nodes = [{"anchors": [{"from": start, "to": end} for start, end in spans]} for _, *spans in leaves]
    edges = [{"source": 1, "target": number, "label": leaf[0]} for number, leaf in enumerate(leaves, 2)]
    nodes = [node | {"id": number} for number, node in enumerate([{}, {}, *nodes])]
    edges.append({"source": 0, "target": 1, "label": "H"})
    return json.dumps({"id": "1", "input": text, "tops": [0], "nodes": nodes, "edges": edges})


def test_an_anchor_over_several_words_is_a_token_for_each():
    graph = mrp.read_graph(scene("San  Remo grew", ("A", (0, 10)), ("P", (10, 14))))
    assert (str(graph), graph.offsets) == ("[H [A San Remo] [P grew]]", [(0, 3), (5, 9), (10, 14)])


def test_graphs_whose_anchors_cut_a_word_differently_can_be_compared():
    text = "Jean-Luc can't"
    guess = mrp.read_graph(scene(text, ("A", (0, 8)), ("P", (9, 11), (11, 14))))
    gold = mrp.read_graph(scene(text, ("A", (0, 4), (4, 5), (5, 8)), ("P", (9, 14))))
    guess, gold = on_shared_tokens(guess, gold)
    assert str(guess) == str(gold) == "[H [A Jean - Luc] [P ca n't]]"
    assert evaluate([guess], [gold]).labeled.average.f1 == 1
    other = mrp.read_graph(scene("Jean-Lou can't", ("A", (0, 8)), ("P", (9, 14))))
    assert on_shared_tokens(other, mrp.read_graph(gold.to_mrp()))[0] is other


def test_between_anchors_only_visible_words_are_tokens():
    graph = mrp.read_graph(scene("\u200eKim \u200b left\x07 \u00adit\ufeff", ("A", (1, 4)), ("P", (7, 11))))
    assert graph.tokens == ["Kim", "left", "it"]
    assert broken_rules(graph) == ["token 0.3 has 0 primary parents, not one"]


def test_terminal_codes_between_anchors_are_no_tokens():
    graph = mrp.read_graph(scene("\x1b[32mKim\x1b[0m left", ("A", (5, 8)), ("P", (13, 17))))
    assert (graph.tokens, broken_rules(graph)) == (["Kim", "left"], [])


def test_another_framework_is_told_by_its_key_alone():
    assert mrp.other_framework(GRAPH.to_mrp().replace('"ucca"', '"amr"')) == "amr"
    assert mrp.other_framework(GRAPH.to_mrp()) is None
    assert mrp.other_framework(json.dumps({"id": "1", "input": 'It says "framework": "amr".'})) is None


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:100], "cut off"),
        (lambda line: "[]", "JSON object"),
        (lambda line: "[" * 200_000, "nested"),
        (lambda line: line.replace('"to": 3', '"to": 300'), "not within the input"),
        (lambda line: line.replace('"to": 3', '"to": 5'), "overlap"),
        (lambda line: line.replace('"to": 3', '"to": 2'), "only part of a word"),
        (lambda line: line.replace('"target": 1', '"target": 99'), "does not exist"),
        (lambda line: line.replace('"input"', '"text"'), '"input"'),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(damage, message):
    with pytest.raises(TupaError, match=message):
        mrp.read_graph(damage(GRAPH.to_mrp()))
