import dataclasses
import random
from xml.etree import ElementTree

import pytest
from support import graph_of, random_parses, run_with_ucca, shape, write_folder

from tupa_fast import TupaError, broken_rules, read_graphs
from tupa_fast._xml_reader import Reader
from tupa_fast.formats import xml
from tupa_fast.formats.xml import parse_xml, plain_xml, read_graph, read_sentence

GRAPH = graph_of("[H [A Zoë] [P+A came] [A ∅]] [L &] [H [A* Zoë] [P <left>]] .", 'a"b')

UCCA_VIEW = """
import json, pathlib, sys
from ucca import convert
passages = [convert.file2passage(str(path)) for path in pathlib.Path(sys.argv[1]).iterdir()]
print(json.dumps({
    passage.ID: [
        [token.text for token in passage.layer("0").all],
        sorted([node.ID, edge.child.ID, edge.tag, bool(edge.attrib.get("remote"))]
               for node in passage.layer("1").all for edge in node),
    ]
    for passage in passages
}))
"""


def reread(text):
    return read_graph(parse_xml(text))


def test_a_graph_survives_writing_and_reading():
    text = GRAPH.to_xml()
    assert text.isascii()
    again = reread(text)
    assert (again.id, again.sentence.punctuation, str(again)) == (GRAPH.id, GRAPH.sentence.punctuation, str(GRAPH))
    assert again.to_xml() == text


@pytest.mark.parametrize("version", ["1.1.5", "1.3.11"])
def test_ucca_loads_what_we_write(version, tmp_path, parser):
    graphs = [GRAPH, *random_parses(1, range(30)), *parser.parse_many(["", "Il partit. Elle resta « là »."])]
    graphs = [dataclasses.replace(g, sentence=dataclasses.replace(g.sentence, id=str(n))) for n, g in enumerate(graphs)]
    seen = run_with_ucca(version, UCCA_VIEW, write_folder(tmp_path / "xml", graphs))
    for graph in graphs:
        ids = graph.node_ids()
        edges = [
            [ids[parent], ids[child], label[0], kind == 1] for parent, child, label, kind in graph.labelled_edges()
        ]
        assert seen[graph.id] == [list(graph.tokens), sorted(edges)]


def contents(text):
    """All that a file says, whatever its layout, with each edge's categories spelt out."""
    root = ElementTree.fromstring(text)
    for edge in root.iter("edge"):
        if edge.find("category") is None:
            ElementTree.SubElement(edge, "category", tag=edge.get("type"))
    for layer in root.iter("layer"):
        layer[:] = sorted(layer, key=lambda element: element.get("ID", ""))
    return [(element.tag, element.attrib) for element in root.iter()]


def test_real_passages_lose_nothing_from_xml_to_xml(corpora):
    paths = [*corpora.glob("samples/**/*.xml"), *corpora.glob("fr-20k/train/*.xml")]
    assert len(paths) > 40
    for path in paths:
        (graph,) = read_graphs(path)
        assert contents(graph.to_xml()) == contents(path.read_bytes()), path.name


def test_an_empty_token_is_read():
    graph = reread(GRAPH.to_xml().replace('text="."', 'text=""'))
    assert (graph.tokens[-1], graph.sentence.punctuation[-1], broken_rules(graph)) == ("", 1, [])


def test_input_may_be_bare_or_badly_annotated():
    text = GRAPH.to_xml()
    bare = text[: text.index('  <layer layerID="1">')] + "</root>"
    assert shape(reread(bare)) == []
    for document in (bare, text.replace('toID="1.2"', 'toID="1.99"')):
        assert read_sentence(parse_xml(document)).tokens == GRAPH.tokens


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "cut off"),
        (lambda text: "<html/>", "not standard UCCA XML"),
        (lambda text: '<!DOCTYPE root [<!ENTITY e "x">]>' + text, "entities are never expanded"),
        (lambda text: text.replace("<attributes />", "<a>" * 50_000 + "</a>" * 50_000, 1), "limit of 32"),
        (lambda text: text.replace('toID="1.2"', 'toID="1.99"'), "1.99, which does not exist"),
        (lambda text: text.replace('node ID="1.2"', 'node ID="1.3"'), "same ID"),
        (lambda text: text.replace('node ID="1.1"', 'node ID="1.77"'), "root unit"),
        (lambda text: text.replace("passageID", "id"), "lacks its passageID"),
        (lambda text: text.replace('text="came"', ""), "token 0.2 needs a text"),
    ],
)
def test_a_bad_document_is_refused_with_its_cause(damage, message):
    with pytest.raises(TupaError, match=message):
        reread(damage(GRAPH.to_xml()))


@pytest.mark.parametrize("declaration", ["", "<?xml version='1.0' encoding='utf-8'?>\n"])
def test_the_scanner_takes_only_what_expat_does_and_reads_it_alike(declaration, fuzz_rounds, monkeypatch):
    def outcome(read, document):
        try:
            return plain_xml(read_graph(read(document)).to_xml())
        except TupaError as error:
            return str(error)

    def through_expat(document):
        return Reader(plain_xml(document), vouched=True)

    left_to_expat = []
    monkeypatch.setattr(xml, "plain_xml", lambda document: left_to_expat.append(document) or plain_xml(document))
    text = GRAPH.to_xml().replace("<attributes />", '<attributes a="&#233;&gt;ü" /><extra><b /></extra>', 3)
    text = declaration + text
    pieces = [*"<>/&;#\"'= \n\t\0a0:.-xé\x85\u2028\ufffe😀", "", "&#0;", "&#55296;", "&#1114112;", ' a="1"']
    generator = random.Random(0)
    for _ in range(5 * fuzz_rounds):
        place = generator.randrange(len(text))
        piece = generator.choice([*pieces, "<a>", "</a>", "<a/>"])
        document = text[:place] + piece + text[place + generator.choice([0, 1, 1, 9, 9999]) :]
        assert outcome(parse_xml, document) == outcome(through_expat, document)
    assert 0.1 < len(left_to_expat) / (5 * fuzz_rounds) < 0.9


def test_xml_in_any_other_form_reads_the_same():
    text = GRAPH.to_xml()
    for other in (
        '<?xml version="1.0"?>\n<!-- note -->' + text,
        '<?xml version="1.0" encoding="UTF-8"?>\n' + text.replace("&#235;", "ë"),
        text.replace("&#235;", "ë").replace('type="FN"', "type = 'FN'"),
        text.replace("&#235;", "&#xEB;").replace("</node>", "text<![CDATA[<]]></node>"),
    ):
        assert reread(other).to_xml() == text


def test_a_character_that_xml_cannot_hold_is_refused():
    with pytest.raises(TupaError, match=r"U\+0007"):
        graph_of("[H [P ri\x07ng]]").to_xml()
