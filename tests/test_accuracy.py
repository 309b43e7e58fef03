"""The bundled models score as the model card says. Each floor is within a point of its figure."""

import random

import pytest
from support import ROOT, graph_of

from tupa_fast import Parser, broken_rules, evaluate
from tupa_fast.runtime.model import BUNDLED
from tupa_fast.training.alter import ALTERATIONS, UNDONE_BY_RECASING

FLOORS = {
    ("default", "v1"): {"en-wiki": 79.7, "en-20k": 75.5, "de-20k": 84.8, "fr-20k": 77.4},
    ("default", "v2"): {"en-ewt": 78.7, "en-20k-v2": 75.8, "de-20k-v2": 83.4, "fr-20k-v2": 77.3},
    ("accurate", "v1"): {"en-wiki": 80.5, "en-20k": 75.9, "de-20k": 85.8, "fr-20k": 78.6},
    ("accurate", "v2"): {"en-ewt": 80.0, "en-20k-v2": 76.5, "de-20k-v2": 84.3, "fr-20k-v2": 78.0},
}
ALTERED_FLOORS = {
    "lower_case": 78.9,
    "upper_case": 78.8,
    "title_case": 78.8,
    "drop_final_stop": 80.7,
    "bare_words": 74.6,
    "typos": 80.0,
    "foreign_names": 80.4,
}


def score(parser, graphs):
    guessed = list(parser.parse_many(graph.sentence for graph in graphs))
    assert [fault for graph in guessed for fault in broken_rules(graph)] == []
    return evaluate(guessed, graphs)


@pytest.mark.parametrize(("model", "scheme"), FLOORS)
def test_the_test_sets_scores(model, scheme, gold, gold_v2):
    parser = Parser(model, scheme=scheme)
    for name, floor in FLOORS[model, scheme].items():
        scores = score(parser, (gold | gold_v2)[f"{name}/test"])
        assert 100 * scores.labeled.average.f1 >= floor, name
        assert (scores.implicit.guessed > 0) == (scheme == "v2")
        assert name != "en-ewt" or scores.implicit.f1 >= 0.35


@pytest.mark.parametrize(("model", "scheme"), FLOORS)
def test_our_own_sentences_keep_their_graphs(model, scheme):
    """This needs no corpus. The graphs are model-labelled, by the teacher of both bundled models."""
    lines = (ROOT / "tests/model_labelled" / f"{scheme}.txt").read_text("utf-8").splitlines()
    graphs = [graph_of(line, str(number)) for number, line in enumerate(lines)]
    assert score(Parser(model, scheme=scheme, implicit=True), graphs).labeled.average.f1 >= 0.9


@pytest.mark.parametrize("alter", [*ALTERATIONS, *UNDONE_BY_RECASING], ids=lambda alter: alter.__name__)
def test_the_scores_on_careless_writing(alter, parser, gold):
    generator = random.Random(0)
    altered = [alter(graph, generator) for graph in gold["en-wiki/dev"]]
    assert 100 * score(parser, altered).labeled.average.f1 >= ALTERED_FLOORS[alter.__name__]


def test_the_bundled_models_are_small():
    sizes = {name: path.stat().st_size for name, path in BUNDLED.items()}
    assert sizes["default"] <= 13_000_000 and sum(sizes.values()) <= 40_000_000
