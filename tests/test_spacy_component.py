import dataclasses
import json
import pickle

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc
from support import graph_of

TEXT = "Kim came and left.\n\n  Lee stayed at home."


@pytest.mark.parametrize("earlier", [[], ["sentencizer"]])
def test_a_doc_gets_a_graph_per_sentence(earlier, parser):
    nlp = spacy.blank("en")
    for name in [*earlier, "ucca"]:
        nlp.add_pipe(name)
    doc, empty, again = nlp.pipe([TEXT, "", TEXT])
    expected = [str(graph) for graph in parser.parse_text(TEXT)]
    assert list(map(str, doc._.ucca)) == list(map(str, again._.ucca)) == expected
    assert empty._.ucca == []
    assert [doc.char_span(*span).text for span in doc._.ucca[1].offsets] == ["Lee", "stayed", "at", "home", "."]
    assert list(map(str, Doc(nlp.vocab).from_bytes(doc.to_bytes())._.ucca)) == expected


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("ucca")
    return nlp


def views(doc):
    """Each graph, after checking that its offsets point at its tokens in this document."""
    for graph in doc._.ucca:
        assert [doc.text[start:end] for start, end in graph.offsets] == list(graph.tokens)
    return list(map(str, doc._.ucca))


def test_a_slice_keeps_the_graphs_of_its_whole_sentences(nlp):
    doc = nlp("Kim left. Lee stayed at home. It rained.")
    first, second, third = views(doc)
    assert views(doc[3:].as_doc(copy_user_data=True)) == [second, third]
    assert views(doc[1:-1].as_doc(copy_user_data=True)) == [second]
    assert views(doc) == [first, second, third]


def test_joined_documents_keep_all_their_graphs(nlp):
    docs = list(nlp.pipe([TEXT, "It rained."]))
    joined = Doc.from_docs(docs)
    assert views(joined) == views(docs[0]) + views(docs[1])
    assert [graph.id for graph in joined._.ucca] == ["0", "1", "2"]


def test_graphs_survive_json_and_pickle(nlp):
    doc = nlp(TEXT)
    written = json.loads(json.dumps(doc.to_json(underscore=["ucca"])))
    assert [(graph["start"], graph["input"]) for graph in written["_"]["ucca"]] == [
        (0, "Kim came and left."),
        (22, "Lee stayed at home."),
    ]
    assert views(Doc(nlp.vocab).from_json(written)) == views(doc)
    assert list(map(str, pickle.loads(pickle.dumps(doc._.ucca)))) == views(doc)


def test_merged_tokens_keep_their_graph_and_can_be_parsed_again(nlp):
    doc = nlp("Kim Lee left. It rained.")
    before = views(doc)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    assert views(doc) == before
    assert [graph.tokens[0] for graph in nlp(doc)._.ucca] == ["Kim Lee", "It"]


def test_a_document_saved_by_release_0_3_keeps_its_graphs(nlp):
    doc = nlp.make_doc(" Go")
    edges = np.array([[1, 2, 0, 0], [2, 0, 1, 0]], np.int32)
    doc.user_data["tupa_fast"] = [([(1, 3)], edges, b"\0\0", (("H",), ("Terminal",)))]
    assert views(Doc(nlp.vocab).from_bytes(doc.to_bytes())) == ["[H Go]"]


@pytest.fixture
def annotated(nlp, monkeypatch):
    """A document whose graphs are known, with the confidences of their edges all different."""
    graphs = [graph_of("[H [A Kim] [P left]] [L without] [H [A* Kim] [P+A paying]] ."), graph_of("[H [P Go]] !")]

    def parse_many(sentences):
        for sentence, graph in zip(sentences, graphs, strict=True):
            edges = graph.edges[::-1].copy()  # not the order in which MRP is read
            confidences = (edges[:, 1] / 32 + edges[:, 3] / 2).astype(np.float32)
            yield dataclasses.replace(
                graph, sentence=sentence, edges=edges, confidence=0.5, edge_confidences=confidences
            )

    monkeypatch.setattr(nlp.get_pipe("ucca")._parser, "parse_many", parse_many)
    return nlp("Kim left  without paying. Go!")


def scenes(doc):
    return [(span.text, span.label_, span._.ucca_scene.scene_text) for span in doc.spans["ucca_scenes"]]


def test_scenes_are_spans_and_tokens_have_categories(nlp, annotated):
    saved = Doc(nlp.vocab).from_bytes(annotated.to_bytes())
    joined = Doc.from_docs([nlp.make_doc("So. "), annotated])
    for doc in (annotated, saved, joined):
        assert [token._.ucca_category for token in doc][-8:] == ["A", "P", None, "L", "P+A", "U", "P", "U"]
        assert scenes(doc) == [
            ("Kim left", "parallel", "Kim left"),
            ("paying", "parallel", "Kim without paying"),
            ("Go", "parallel", "Go"),
        ]
    assert annotated[:2]._.ucca_scene is None


def test_confidences_survive_saving(nlp, annotated):
    as_json = json.loads(json.dumps(annotated.to_json(underscore=["ucca"])))
    for doc in (annotated, Doc(nlp.vocab).from_bytes(annotated.to_bytes()), Doc(nlp.vocab).from_json(as_json)):
        graph = doc._.ucca[0]
        assert graph.confidence == 0.5
        assert graph.edge_confidences.tolist() == (graph.edges[:, 1] / 32 + graph.edges[:, 3] / 2).tolist()
        assert scenes(doc)[1][2] == "Kim without paying"
