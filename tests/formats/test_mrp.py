import datetime
import json

import pytest
from support import graph_of, random_parses, shape

from tupa_fast import TupaError
from tupa_fast.formats import mrp

GRAPH = graph_of("[H [A Zoë Li] [P+A came]] [L and] [H [A* Zoë Li] [P left]] .")


def assert_passes_mtool(line):
    """The checks of mtool's validator."""
    record = json.loads(line)
    assert record["id"] and record["input"]
    assert (record["flavor"], record["framework"], record["version"]) == (1, "ucca", 1.1)
    datetime.date.fromisoformat(record["time"])
    ids = [node["id"] for node in record["nodes"]]
    assert all(isinstance(name, int) for name in ids)
    for edge in record["edges"]:
        assert edge["source"] in ids and edge["target"] in ids and edge["source"] != edge["target"]
        assert edge["label"] in set("HAPSDGCEFNRTQLU")
        assert (edge.get("attributes"), edge.get("values")) in ((None, None), (["remote"], [True]))
    for node in record["nodes"]:
        incoming = [edge for edge in record["edges"] if edge["target"] == node["id"]]
        parents = {edge["source"] for edge in incoming if "values" not in edge}
        assert not incoming if [node["id"]] == record["tops"] else len(parents) == 1
        assert all(0 <= anchor["from"] <= anchor["to"] <= len(record["input"]) for anchor in node.get("anchors", []))
        if not any(edge["source"] == node["id"] for edge in record["edges"]):
            assert node.get("anchors") or node["properties"] == ["implicit"]


def test_any_parse_passes_the_checks_and_reads_back():
    for graph in [GRAPH, *(graph for seed in range(20) for graph in random_parses(seed, [0, 1, 4, 15]))]:
        assert_passes_mtool(graph.to_mrp())
        again = mrp.read_graph(graph.to_mrp())
        assert (list(again.tokens), shape(again)) == (list(graph.tokens), shape(graph))


def test_gold_loses_only_implicit_units_and_linkage(gold):
    for graph in gold["en-wiki/dev"] + gold["de-20k/dev"]:
        assert_passes_mtool(graph.to_mrp())
        assert shape(mrp.read_graph(graph.to_mrp())) == shape(graph)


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
    ("damage", "message"),
    [
        (lambda line: line[:100], "cut off"),
        (lambda line: "[]", "JSON object"),
        (lambda line: "[" * 200_000, "nested"),
        (lambda line: line.replace('"ucca"', '"amr"'), "framework is 'amr'"),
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
