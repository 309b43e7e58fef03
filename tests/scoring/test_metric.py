import dataclasses
import random

import numpy as np
import pytest
from support import graph_of, run_with_ucca, write_folder

from tupa_fast import Graph, TupaError, evaluate
from tupa_fast.graph import ORDINARY, PRIMARY, REMOTE
from tupa_fast.scoring.metric import Counts

UCCA_COUNTS = """
import json, pathlib, sys
from ucca import convert, evaluation
found = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    pair = (convert.file2passage(f"{folder}/{path.name}") for folder in sys.argv[1:])
    scores = evaluation.evaluate(*pair)
    found[path.stem] = {
        f"{mode} {kind}": [result.num_matches, result.num_guessed, result.num_ref]
        for mode in ("labeled", "unlabeled") for kind, result in scores.evaluators[mode].results.items()
    }
    for mode in ("labeled", "unlabeled"):
        found[path.stem][f"{mode} average"] = scores.average_f1(mode)
print(json.dumps(found))
"""


def assert_counts_as_ucca(guessed, gold, guessed_folder, gold_folder):
    expected = run_with_ucca("1.1.5", UCCA_COUNTS, guessed_folder, gold_folder)
    assert len(expected) == len(gold)
    for pair in zip(guessed, gold, strict=True):
        tables = evaluate(pair[:1], pair[1:]).tables()
        for mode in ("labeled", "unlabeled"):
            theirs = expected[pair[0].id]
            for kind in ("primary", "remote"):
                assert tables[mode][kind] == Counts(*theirs.get(f"{mode} {kind}", ())), pair[0].id
            assert tables[mode]["average"].f1 == pytest.approx(theirs[f"{mode} average"])


@pytest.mark.parametrize("name", ["en-wiki/test", "en-20k/test", "de-20k/test", "fr-20k/test"])
def test_real_parses_count_as_in_ucca(name, guessed, gold, corpora, tmp_path):
    assert_counts_as_ucca(guessed[name], gold[name], write_folder(tmp_path / "guessed", guessed[name]), corpora / name)


def perturbed(graph, generator):
    """Relabelled edges and inserted units, which set off the rarer rules of normalisation."""
    edges, kinds = [], list(graph.unit_kinds)
    for parent, child, label, kind in graph.labelled_edges():
        if kind in (PRIMARY, REMOTE) and label[0] not in ("Terminal", "U"):
            if generator.random() < 0.15:
                label = (generator.choice("AACCCEFFHPS"),)
            if kind == PRIMARY and generator.random() < 0.1:
                edges.append((parent, parent := len(graph.tokens) + len(kinds), (generator.choice("ACFH"),), kind))
                kinds.append(ORDINARY)
        edges.append((parent, child, label, kind))
    return Graph.build(graph.sentence, edges, kinds)


def test_perturbed_graphs_count_as_in_ucca(gold, corpora, tmp_path):
    generator = random.Random(0)
    graphs = gold["fr-20k/dev"]
    guesses = [perturbed(graph, generator) for graph in graphs]
    assert_counts_as_ucca(guesses, graphs, write_folder(tmp_path / "guessed", guesses), corpora / "fr-20k/dev")


@pytest.mark.parametrize(
    ("guess", "truth", "counts"),
    [
        ("[H [A Kim] [F has] [P left] .]", "[H [A Kim] [P [F has] [C left]] .]", (4, 4, 4)),
        ("[H [A [E the] [C dog]] [S barks]]", "[H [A [F the] [C dog]] [P barks]]", (3, 5, 5)),
        ("[H [A [E a] [E b] [C c]] [P d]]", "[H [A [E a] [C [E b] [C c]]] [P d]]", (6, 6, 6)),
        ("[H [A a] [P b]] [L c] [H [P d]]", "[H [H [A a] [P b]] [L c] [H [P d]]]", (5, 5, 6)),
        ("[H [P Go]]", "[H [P Go] [A ∅]]", (1, 1, 1)),
    ],
)
def test_worked_examples(guess, truth, counts):
    assert evaluate([graph_of(guess)], [graph_of(truth)]).labeled.primary == Counts(*counts)


def test_an_edge_with_h_as_its_second_category_is_wrapped_once():
    graph = graph_of("[H [P said] [A+H [P go]]]")
    assert evaluate([graph], [graph]).labeled.primary == Counts(3, 3, 3)


def test_compiled_code_checks_a_graph_made_by_hand():
    graph = graph_of("[H [P go]]")
    for row in ([0, 1, 0, 0], [1, 9, 0, 0], [1, -1, 0, 0], [9, 0, 0, 0], [1, 2, 9, 0]):
        bad = dataclasses.replace(graph, edges=np.array([row], np.int32))
        for use in (Graph.to_xml, Graph.to_mrp, lambda bad: evaluate([bad], [graph])):
            with pytest.raises(ValueError, match="does not exist"):
                use(bad)


def test_a_spurious_edge_counts_against_its_category():
    scores = evaluate([graph_of("[H [A [E a] [C b]] [S c]]")], [graph_of("[H [A a] [A b] [P c]]")])
    assert scores.categories["A"] == Counts(0, 1, 2)
    assert scores.categories["S"] == Counts(0, 1, 0)
    assert scores.categories["H"] == Counts(1, 1, 1)


def test_graphs_must_pair_up():
    one, two = graph_of("[H [P go]]", "1"), graph_of("[H [P stop]]", "2")
    assert evaluate([two, one], [one, two]).labeled.average.f1 == 1
    for guesses, truths, message in [
        ([one], [one, two], "no guessed graph for the ID 2"),
        ([one, two], [one], "no gold graph for the ID 2"),
        ([one, graph_of("[H [P go]]")], [one], "two guessed graphs have the ID 1"),
        ([one], [graph_of("[H [P stop]]")], "token 1 is 'go' in the guess and 'stop' in gold"),
        ([one], [graph_of("[H [P go] [A home]]")], "token 2"),
        ([one], [dataclasses.replace(one, edges=one.edges[:0])], "no annotation"),
        ([], [], "no graphs"),
    ]:
        with pytest.raises(TupaError, match=message):
            evaluate(guesses, truths)


@pytest.mark.parametrize(
    ("guessed", "counts"),
    [
        ("[H [A ∅] [P go]] [H [A ∅] [A ∅] [P+A give]]", (3, 3, 3)),
        ("[H [A+G ∅] [P go]] [H [A ∅] [P give]]", (2, 2, 3)),  # one shared category is enough
        ("[H [A ∅] [A ∅] [A ∅] [P go]] [H [P give]]", (1, 3, 3)),  # each gold unit matches once
        ("[H [D ∅] [P go]] [H [P give]]", (0, 1, 3)),
        ("[H [A ∅] [P go] [D give]]", (0, 1, 3)),
    ],
)
def test_implicit_units_match_by_parent_and_category(guessed, counts):
    scores = evaluate([graph_of(guessed)], [graph_of("[H [A ∅] [P go]] [H [A ∅] [A ∅] [P give]]")])
    assert dataclasses.astuple(scores.implicit) == counts


@pytest.mark.parametrize(
    ("guessed", "gold", "count", "schemes"),
    [
        ("E", "Q", 5, ("v1", "v2")),
        ("Q", "E", 5, ("v2", "v1")),
        ("E", "Q", 4, None),
        ("Q", "Q", 5, None),
        ("D", "T", 9, None),
    ],
)
def test_evaluate_says_when_the_schemes_plainly_differ(guessed, gold, count, schemes, caplog):
    sides = (
        [graph_of(f"[H [P Go] [A [{side} two] [C ways]]]", str(n)) for n in range(count)] for side in (guessed, gold)
    )
    assert evaluate(*sides).mismatched_schemes == schemes
    assert [message[-11:] for message in caplog.messages] == ([f"--scheme {schemes[1]}"] if schemes else [])
