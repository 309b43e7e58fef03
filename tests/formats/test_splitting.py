import dataclasses
from xml.etree import ElementTree

import pytest
from support import graph_of, run_with_ucca, shape, write_folder

from tupa_fast import broken_rules, read_graphs
from tupa_fast.formats.splitting import sentence_cuts, split_graph
from tupa_fast.formats.xml import parse_xml, read_graph
from tupa_fast.graph import LINK
from tupa_fast.parsing.passages import join_graphs
from tupa_fast.text.segment import from_tokens

UCCA_SENTENCES = """
import json, pathlib, sys
from xml.etree.ElementTree import tostring
from ucca import convert
passages = [convert.file2passage(str(path)) for path in pathlib.Path(sys.argv[1]).iterdir()]
print(json.dumps({
    passage.ID: [tostring(convert.to_standard(part)).decode() for part in convert.split2sentences(passage)]
    for passage in passages
}))
"""


@pytest.mark.parametrize(
    "sentences",
    [
        ["[H [A Kim] [P left]] ."],
        ["[H [A Kim] [P left] .]", "[H [A Lee] [D+P stayed]] ? !", "[H [P Go] [A ∅]] ."],
        ["[H [A Dr . Kim] [P said] [A [P go] !] [D twice]] ."],
        [""],
    ],
)
def test_a_stop_at_the_end_of_a_top_scene_ends_a_sentence(sentences):
    parts = split_graph(graph_of(" ".join(sentences), "12"))
    assert [(part.id, str(part)) for part in parts] == [(f"1200{n}", text) for n, text in enumerate(sentences)]


def test_a_straddling_unit_is_in_both_sentences_and_a_remote_edge_across_becomes_implicit():
    passage = graph_of("[H [H [A Kim] [P came]] [L and] [H [A* Kim] [P sat]] . [H [A* Kim] [P ate]]] .")
    assert list(map(str, split_graph(passage))) == [
        "[H [H [A Kim] [P came]] [L and] [H [A* Kim] [P sat]] .]",
        "[H [H [P ate] [A ∅]]] .",
    ]


def test_a_unit_is_left_out_of_a_sentence_that_has_only_its_punctuation():
    parts = split_graph(graph_of("[H [P Go]] . [H , [P Stay] [A ∅]] ."))
    assert list(map(str, parts)) == ["[H [P Go]] . ,", "[H [P Stay] [A ∅]] ."]


def test_parts_keep_their_text_and_remarks_and_name_their_old_paragraph():
    graph = graph_of("[H [A Part] [D one]] [H [P Go] [D on]]")
    sentence = dataclasses.replace(
        graph.sentence,
        text=" Part one\nGo  on",
        offsets=[(1, 5), (6, 9), (10, 12), (14, 16)],
        paragraphs=[1, 1, 2, 2],
        remarks={"0.3": '<attributes text="Go" paragraph="2" paragraph_position="1" /><extra tag="VB" />'},
    )
    remarks = {"root": '<attributes lang="en" />', "1.6": '<attributes uncertain="True" />'}
    _, second = split_graph(dataclasses.replace(graph, sentence=sentence, remarks=remarks))
    assert (second.text, second.offsets) == ("Go  on", [(10, 12), (14, 16)])
    root = ElementTree.fromstring(second.to_xml())
    assert [child.attrib for child in root.find(".//node[@ID='0.1']")] == [
        {"text": "Go", "paragraph": "1", "paragraph_position": "1"},
        {"tag": "VB", "orig_paragraph": "2"},
    ]
    assert root.find("attributes").attrib == {"lang": "en"}
    assert root.find(".//node[@ID='1.3']/attributes").attrib == {"uncertain": "True"}


def test_a_very_long_passage_is_cut_into_all_its_sentences():
    sentence = graph_of("[H [A Kim] [P left] [A home] [D again]] .")
    passage = join_graphs(from_tokens("7", list(sentence.tokens) * 10_000), [sentence] * 10_000)
    assert sentence_cuts(passage) == list(range(5, 50_000, 5))
    last = split_graph(passage)[-1]
    assert (last.id, str(last)) == ("79999", str(sentence))


def test_real_passages_are_cut_as_ucca_cuts_them(corpora, tmp_path):
    def view(graph):
        implicit = sorted((unit.parent.positions, unit.categories) for unit in graph.units if unit.is_implicit)
        return graph.id, list(graph.tokens), shape(graph), implicit, graph.unit_kinds.count(LINK)

    passages = list(read_graphs(sorted(corpora.glob("samples/**/*.xml"))[::3]))
    expected = run_with_ucca("1.3.11", UCCA_SENTENCES, write_folder(tmp_path / "xml", passages))
    assert len(passages) > 5
    for passage in passages:
        parts = split_graph(passage)
        assert list(map(view, parts)) == [view(read_graph(parse_xml(text))) for text in expected[passage.id]]
        assert [fault for part in parts for fault in broken_rules(part)] == []
