import pytest
import spacy
from spacy.tokens import Doc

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
