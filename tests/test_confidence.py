import dataclasses

import numpy as np
import pytest
from support import RELEASED, V1_SYSTEM, graph_of, random_parses, random_sentence

from tupa_fast import Parser, Scores, _joining
from tupa_fast.graph import IMPLICIT
from tupa_fast.parsing.passages import join_graphs
from tupa_fast.scoring.verdicts import is_scored, right_edges
from tupa_fast.text.segment import from_tokens
from tupa_fast.transitions.confidence import DEFAULT_CALIBRATION
from tupa_fast.transitions.system import Choices


def explained(graph, doubts):
    """The parse that follows the oracle, with these negative log-probabilities at its steps."""
    steps = zip(V1_SYSTEM.trace([graph]).actions, doubts, strict=False)

    def policy(_):
        action, doubt = next(steps)
        return Choices(np.array([action], np.int64), np.array([-doubt], np.float32))

    return V1_SYSTEM.explain([graph.sentence], policy)[0]


def scored(graph):
    return np.array([is_scored(label, kind) for _, _, label, kind in graph.labelled_edges()], bool)


@pytest.mark.parametrize("spread", [0, 1, 5, 100])
def test_the_core_chooses_as_a_softmax_over_the_valid_actions_does(spread):
    generator = np.random.default_rng(spread)
    sentences = [random_sentence(generator, length) for length in (1, 4, 9, 20)]
    choices = []

    def score(states):
        scores = (spread * generator.normal(size=states.valid.shape)).astype(np.float32)
        masked = np.where(states.valid, scores, -np.inf)
        choices.append(Choices(masked.argmax(1), masked.max(1) - np.logaddexp.reduce(masked, 1)))
        return scores

    ours = V1_SYSTEM.explain(sentences, score)
    for found, expected in zip(ours, V1_SYSTEM.explain(sentences, lambda _: choices.pop(0)), strict=True):
        np.testing.assert_array_equal(found.graph.edges, expected.graph.edges)
        np.testing.assert_allclose(found.features, expected.features, atol=0.02)


def test_features_come_from_the_steps_that_built_an_edge():
    # Shift NodeReduceShift-A Shift RightReduce-P RightReduce-H, each with a doubt that shows in any sum
    graph, features = explained(graph_of("[H [A Kim] [P left]]"), [0.1, 0.2, 0.4, 0.8, 1.6])
    found = {
        label[0]: dict(zip(V1_SYSTEM.confidence_features, row, strict=True))
        for (_, _, label, _), row in zip(graph.labelled_edges(), features, strict=True)
    }
    names = ("own", "boundary", "children", "siblings", "sentence")
    for category, doubts in {"P": (0.8, 3.0 + 2.8, 0.8, 0.2, 0.62), "H": (1.6, 0.7 + 2.4, 2.6, 0, 0.62)}.items():
        assert [np.exp(found[category][f"{name}_doubt"]) - 0.001 for name in names] == pytest.approx(doubts, abs=1e-5)
    flags = [name for name, value in found["H"].items() if value == 1]
    assert (flags, found["P"]["length"]) == (["bias", "unit", "category H"], pytest.approx(np.log(2)))
    assert not any(found["Terminal"].values())


def test_confidences_are_the_two_logistic_models_of_the_features():
    gold = graph_of("[H [A Kim] [P came] [A ∅]] [H [A* Kim] [D too]] .")
    graph, features = explained(gold, np.random.default_rng(0).exponential(0.2, 99))
    names = V1_SYSTEM.confidence_features
    remote, implicit, repaired = (features[:, names.index(name)] > 0 for name in ("remote", "implicit", "repaired"))
    assert (remote.sum(), implicit.sum(), repaired.sum(), graph.unit_kinds.count(IMPLICIT)) == (1, 2, 1, 2)
    edge_weights, graph_weights = DEFAULT_CALIBRATION.rows(names)
    expected = np.where(scored(graph), 1 / (1 + np.exp(-features @ edge_weights)), 1)
    np.testing.assert_allclose(graph.edge_confidences, expected, rtol=1e-5)
    mean = features[scored(graph) & ~implicit].mean(0)
    assert graph.confidence == pytest.approx(1 / (1 + np.exp(-mean @ graph_weights)), rel=1e-5)


@pytest.mark.parametrize("doubt", [0, -1, 1e30, np.inf, np.nan])
def test_any_log_probability_gives_chances(doubt):
    graph = explained(graph_of("[H [A Kim] [P left]] ."), [doubt] * 99).graph
    assert all(0 < chance <= 1 for chance in (graph.confidence, *graph.edge_confidences))


def test_any_graph_has_a_chance_for_each_edge():
    for graph in (graph for seed in range(30) for graph in random_parses(seed, [0, 1, 2, 7, 30])):
        assert 0 <= graph.confidence <= 1
        assert (graph.confidence == 1) == (not scored(graph).any())
        np.testing.assert_array_equal(graph.edge_confidences < 1, scored(graph))


def test_confidences_are_identical_to_the_bit_in_any_batch(parser):
    lines = [f"Kim saw {'very ' * (number % 7)}old ships and waved {number} times. Lee left." for number in range(30)]
    for together, alone in zip(parser.parse_many(lines), map(parser.parse, lines), strict=True):
        assert together.confidence == alone.confidence
        assert together.edge_confidences.tobytes() == alone.edge_confidences.tobytes()


def test_a_passage_pools_its_sentences_confidences():
    parts = [graph_of("[H [A Kim] [P left]] ."), graph_of("[L So] [H [A Lee] [P ran] [D away] [D too]] !")]
    rated = [
        dataclasses.replace(part, confidence=whole, edge_confidences=np.arange(len(part.edges), dtype=np.float32))
        for part, whole in zip(parts, (0.3, 0.9), strict=True)
    ]
    passage = join_graphs(from_tokens("both", [*parts[0].tokens, *parts[1].tokens]), rated)
    assert passage.confidence == pytest.approx((3 * 0.3 + 6 * 0.9) / 9)
    kept = sorted(zip(passage.edge_confidences.tolist(), passage.edges[:, 2].tolist(), strict=True))
    assert kept == sorted(pair for part in parts for pair in enumerate(part.edges[:, 2].tolist()))


@pytest.mark.parametrize("sizes", [[(3, 1, 1)], [(3, 1, 1), (-1, 1, 1)]])
def test_joining_checks_what_it_is_handed(sizes):
    with pytest.raises(ValueError, match="add up"):
        _joining.renumber(np.zeros((2, 4), np.int32), sizes, 2)


def test_a_model_without_a_calibration_still_tells_sense_from_nonsense():
    parser = Parser(RELEASED / "4/model.tupa")
    assert parser.parse("Lee came and left.").confidence > parser.parse("in is that never up the").confidence


@pytest.mark.parametrize(
    ("guess", "gold", "wrong"),
    [
        ("[H [A [E the] [C dog]] [S barks]] .", "[H [A [F the] [C dog]] [P+A barks] .]", ["E", "S"]),
        ("[H [A it] [S [F is] [C red]]]", "[H [A [C it] [F is]] [S red]]", ["C"]),
        ("[H [A Kim] [P ate] [A ∅] [D ∅]]", "[H [A Kim] [P ate] [A ∅]]", ["D"]),
        ("[H [A Kim] [P came]] [H [A* Kim] [P ate]]", "[H [A Kim] [P came]] [H [P ate]]", ["A"]),
    ],
)
def test_an_edge_is_judged_as_the_metric_judges_it(guess, gold, wrong):
    graph = graph_of(guess)
    assert sorted(graph.labels[label][0] for label in graph.edges[~right_edges(graph, graph_of(gold)), 2]) == wrong


def test_verdicts_and_confidences_agree_with_the_metric_on_a_test_set(gold, guessed):
    pairs = sorted(zip(guessed["en-wiki/test"], gold["en-wiki/test"], strict=True), key=lambda pair: pair[0].confidence)
    halves = Scores(), Scores()
    for place, pair in enumerate(pairs):
        halves[2 * place // len(pairs)].add(*pair)
    assert halves[1].labeled.average.f1 > halves[0].labeled.average.f1 + 0.04
    right = np.concatenate([right_edges(*pair)[scored(pair[0])] for pair in pairs])
    counts = [counts for half in halves for counts in half.categories.values()]
    precision = sum(each.matched for each in counts) / sum(each.guessed for each in counts)
    # The metric drops a center that is nested in another, where a verdict finds it wrong.
    assert precision - 0.015 < right.mean() <= precision
    confidences = np.concatenate([guess.edge_confidences[scored(guess)] for guess, _ in pairs])
    assert confidences.mean() == pytest.approx(precision, abs=0.03)
