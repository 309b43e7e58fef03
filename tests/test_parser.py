import itertools
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run_with_ucca, shape

from tupa_fast import Parser, TupaError, broken_rules, read_sentences
from tupa_fast.parsing.passages import split_passage
from tupa_fast.runtime.model import BUNDLED, BUNDLED_MODEL, Model
from tupa_fast.text.segment import from_line

STORY = (ROOT / "examples/story.txt").read_text()


@pytest.fixture(scope="module")
def lines():
    generator = random.Random(0)
    words = STORY.split()
    return [" ".join(words[start : start + generator.randrange(30)]) for start in generator.choices(range(50), k=150)]


def test_a_bundled_models_name_gives_way_only_to_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("accurate").mkdir()
    pickled = pickle.dumps(Parser("accurate"))
    assert pickle.loads(pickled)._pipeline.model_path == BUNDLED["accurate"]
    assert b"accurate.tupa" not in pickled  # it lies elsewhere on a worker
    with pytest.raises(OSError):
        Parser("accurate/")
    Path("default").write_text("mine")
    with pytest.raises(TupaError, match="default: not a tupa-fast model"):
        Parser("default")


@pytest.mark.parametrize(
    ("text", "relation", "participants"),
    [
        ("Mary opened the door.", "opened", ["Mary", "the door"]),
        ("mary opened the door", "opened", ["mary", "the door"]),
        ("MARY OPENED THE DOOR.", "OPENED", ["MARY", "THE DOOR"]),
        ("Mary Opened The Door", "Opened", ["Mary", "The Door"]),
        ("Der Kapitän öffnete die Tür.", "öffnete", ["Der Kapitän", "die Tür"]),
        ("Le capitaine ouvrit la porte.", "ouvrit", ["Le capitaine", "la porte"]),
    ],
)
def test_a_plain_sentence_gets_its_scene(parser, text, relation, participants):
    scene = parser.parse(text).scenes[0]
    assert (scene.main_relation.text, [unit.text for unit in scene.participants]) == (relation, participants)


@pytest.mark.parametrize(
    "text",
    ["", " ", "!", "Hi", "😀 👍🏽", "你好，世界。", "שלום עולם", "<s> </s> <unk>", "x" * 4000, "and so on " * 500],
    ids=lambda text: ascii(text[:12]),
)
def test_any_text_gets_a_whole_well_formed_graph(parser, text):
    graph = parser.parse(text)
    assert "".join(graph.root.tokens) == "".join(text.split())
    assert broken_rules(graph) == []


def test_given_tokens_are_kept(parser):
    tokens = ["He", "didn't", "see", "U.S.-made", "cars,", "``", "\u200b", "Zoe\u0308"]
    assert parser.parse(tokens).root.tokens == tokens


def test_a_graph_does_not_depend_on_neighbours_batches_or_threads(parser, lines):
    alone = [shape(parser.parse(line)) for line in lines]
    for options in ({"threads": 1}, {"threads": 3, "batch_size": 37}):
        assert list(map(shape, Parser(**options).parse_many(lines[::-1]))) == alone[::-1]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(shape, pool.map(parser.parse, lines))) == alone


def test_scores_are_identical_to_the_bit_in_any_company(lines):
    model = Model(BUNDLED_MODEL)
    sentences = [from_line("", line, None) for line in lines if line]

    def first_sentences_scores(batch):
        rows, score = [], model.engine.scorer(model.engine.encode(model.reader.read(batch)), 0)
        model.system.decode(batch, lambda states: rows.append(score(states).copy()) or rows[-1])
        return [scores[0] for scores in rows]

    for start in range(10):
        alone = first_sentences_scores(sentences[start : start + 1])
        np.testing.assert_array_equal(first_sentences_scores(sentences[start:])[: len(alone)], alone)


def test_a_passage_is_its_sentences_under_one_root(parser):
    sentences = ["Kim came and left.", "Lee stayed at home.", "It rained."]
    whole = parser.parse(" ".join(sentences))
    assert str(whole) == " ".join(str(parser.parse(sentence)) for sentence in sentences)
    assert str(parser.parse(whole.tokens)) == str(whole)
    assert broken_rules(whole) == []


def test_a_short_quotation_is_parsed_whole():
    def parts(text):
        return [len(part.tokens) for part in split_passage(from_line("", text, None))]

    assert parts('She said: "Go home. It is late." He left.') == [12, 3]
    assert parts('She said: "' + "Go home. " * 40 + 'Now."')[:2] == [7, 3]


def test_offsets_point_into_the_text_that_was_given(parser):
    text = "\ufeff" + STORY.replace("\n", "\r\n")
    graphs = parser.parse_text(text)
    assert [graph.id for graph in graphs] == [f"text_{passage}00{index}" for passage in range(2) for index in range(3)]
    assert all([text[start:end] for start, end in graph.offsets] == graph.tokens for graph in graphs)


def test_input_is_read_lazily(parser):
    first = next(parser.parse_many(f"Item {number} arrived." for number in itertools.count()))
    assert first.tokens == ["Item", "0", "arrived", "."]


def test_graphs_before_a_bad_item_are_delivered(parser):
    graphs = parser.parse_many(["Go.", "Stop.", 3])
    assert [next(graphs).text, next(graphs).text] == ["Go.", "Stop."]
    with pytest.raises(TypeError, match="not int"):
        next(graphs)


def test_misuse_is_explained(parser):
    with pytest.raises(TypeError, match="use parse or parse_text"):
        parser.parse_many("Go home.")
    with pytest.raises(TupaError, match="empty token"):
        parser.parse(["Go", ""])
    with pytest.raises(TupaError, match="lang must be"):
        Parser(lang="english")
    with pytest.raises(TupaError, match="lang must be"):
        read_sentences(__file__, "lines", lang="english")


@pytest.mark.parametrize(
    "sentences", [["Kim left.", "Lee stayed."], ["Kim left"], ["Hi.", "Go!", "we met at noon"], ["OK", "Kim left"]]
)
def test_a_list_of_sentences_is_not_taken_for_tokens(sentences, parser):
    with pytest.raises(TupaError, match="parse_many"):
        parser.parse(sentences)
    with pytest.raises(TupaError, match="parse_many"):
        list(parser.parse_many([sentences]))


@pytest.mark.parametrize("tokens", [["3 200", "euros"], ["New York", "is", "big", "."]])
def test_the_odd_token_may_hold_a_space(tokens, parser):
    assert parser.parse(tokens).tokens == tokens


def test_a_pickled_parser_gives_the_same_graphs(parser):
    graph = pickle.loads(pickle.dumps(parser)).parse(STORY)
    assert pickle.loads(pickle.dumps(graph)).to_xml() == parser.parse(STORY).to_xml()


def test_parsing_is_silent_and_needs_no_training_packages():
    code = """if True:
        import os, sys
        os.environ.pop("ORT_DISABLE_TELEMETRY")
        import tupa_fast.cli
        tupa_fast.Parser().parse("Go home.").to_xml()
        assert not {"torch", "h5py", "transformers", "spacy", "onnx", "pydantic"} & set(sys.modules)
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("version", ["1.1.5", "1.3.11"])
def test_ucca_passages_go_in_and_come_out(version, parser):
    code = """if True:
        import json
        from ucca import core, layer0
        from tupa_fast import Parser
        passage = core.Passage("p7")
        tokens = layer0.Layer0(passage)
        for paragraph, token in [(1, "Title"), (2, "Kim"), (2, "left"), (2, ".")]:
            tokens.add_terminal(token, token == ".", paragraph)
        parsed = Parser().parse(passage).to_ucca()
        assert isinstance(parsed, core.Passage)
        print(json.dumps([parsed.ID, [t.paragraph for t in parsed.layer("0").all], len(parsed.layer("1").all)]))
    """
    units = len(parser.parse("Title").units) + len(parser.parse("Kim left.").units) - 1
    assert run_with_ucca(version, code) == ["p7", [1, 2, 2, 2], units]


def test_without_ucca_the_error_says_how_to_get_it(parser, monkeypatch):
    monkeypatch.setitem(sys.modules, "ucca.convert", None)
    with pytest.raises(ImportError, match="pip install --no-deps ucca"):
        parser.parse("Go.").to_ucca()


def test_a_list_of_one_word_sentences_is_not_taken_for_tokens(parser):
    for sentences in (["Hi.", "Go!"], ["Why?", '"Don\'t!"', "Wait..."]):
        with pytest.raises(TupaError, match="list of sentences"):
            parser.parse(sentences)
    for tokens in (["Mr.", "J.", "Smith"], ["etc."], ["Yahoo!", "rocks"], ["1.", "2."], ["?", "!"]):
        assert parser.parse(tokens).tokens == tokens
