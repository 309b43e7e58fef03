"""The bundled models score as the model card says. Each floor is within a point of its figure."""

import random

import pytest
from support import ROOT, graph_of

from tupa_fast import Parser, broken_rules, evaluate
from tupa_fast.runtime.model import BUNDLED
from tupa_fast.training.alter import ALTERATIONS, UNDONE_BY_RECASING

FLOORS = {
    ("default", "v1"): {"en-wiki": 79.2, "en-20k": 75.1, "de-20k": 84.8, "fr-20k": 77.4},
    ("default", "v2"): {"en-ewt": 79.2, "en-20k-v2": 75.6, "de-20k-v2": 83.6, "fr-20k-v2": 77.4},
    ("accurate", "v1"): {"en-wiki": 80.2, "en-20k": 76.0, "de-20k": 85.7, "fr-20k": 78.5},
    ("accurate", "v2"): {"en-ewt": 80.3, "en-20k-v2": 76.6, "de-20k-v2": 84.1, "fr-20k-v2": 78.1},
}
ALTERED_FLOORS = {
    "lower_case": 78.2,
    "upper_case": 78.2,
    "title_case": 78.1,
    "drop_final_stop": 80.2,
    "bare_words": 74.0,
    "typos": 79.5,
    "foreign_names": 79.7,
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
