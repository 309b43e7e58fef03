"""Starting from an earlier model."""

from pathlib import Path

import numpy as np
import pytest
import torch
from support import graph_of, shape, write_folder

from tupa_fast import Parser, evaluate, read_graphs
from tupa_fast.exporting.export import export
from tupa_fast.exporting.quantise import OUTPUT_ZERO
from tupa_fast.neural.checkpoint import BEST, load_checkpoint
from tupa_fast.runtime.model import Model
from tupa_fast.training.restoring import restore
from tupa_fast.training.starting import with_actions, with_encoder

RECIPE = """
start = '{start}'
dev = ["mine"]
[[stage]]
train = ["mine"]
epochs = 1
epoch_batches = 40
frozen_layers = 5
head_rate = 5e-3
"""


def test_a_model_file_gives_its_weights_back(tiny_run, tmp_path):
    export(tiny_run, tmp_path / "model", quantised=False)
    weights = restore(tmp_path / "model").state_dict(), load_checkpoint(tiny_run / BEST)[0].state_dict()
    torch.testing.assert_close(*weights, atol=1e-6, rtol=0)


def test_rounded_weights_give_nearly_the_same_network(tiny_run, tiny_graphs, tmp_path):
    """Export moves scales from one layer to the next, so the weights themselves may differ."""
    export(tiny_run, tmp_path / "model")
    probabilities = []
    for network in (restore(tmp_path / "model").eval(), load_checkpoint(tiny_run / BEST)[0].eval()):
        classifier, vectors = network.classifiers["v1"], network.encode([graph.sentence for graph in tiny_graphs])
        probabilities.append(classifier.log_probabilities(vectors, classifier.system.trace(tiny_graphs)).exp())
    torch.testing.assert_close(*probabilities, atol=0.05, rtol=0)


def test_coarse_weights_score_the_same_when_given_back(tiny_run, tiny_graphs, tmp_path):
    export(tiny_run, tmp_path / "model", bits=3)
    network, engine = restore(tmp_path / "model").eval(), Model(tmp_path / "model").engine
    windows, classifier = network.reader.read([graph.sentence for graph in tiny_graphs]), network.classifiers["v1"]
    states = classifier.system.trace(tiny_graphs).states
    with torch.no_grad():
        scores = classifier.score(classifier.start(network.encoder(windows), 0), states)
    steps = engine.scorer(engine.encode(windows), 0)
    np.testing.assert_allclose(scores, steps(states), atol=1.0)
    assert (steps._resident["table"].numpy()[: states.slots.shape[1]] == OUTPUT_ZERO).all()  # an absent token's rows


@pytest.mark.parametrize(("before", "after"), [(False, True), (True, False), (True, True)])
def test_new_actions_leave_the_old_ones_scores_alone(before, after, tiny_run, tiny_graphs):
    network = load_checkpoint(tiny_run / BEST)[0].eval()
    old = with_actions(network.classifiers["v1"], [], implicit=before)
    new = with_actions(old, [("X",), ("P", "Y")], implicit=after)
    scores = []
    for classifier in (old, new):
        trace = classifier.system.trace(tiny_graphs)
        memory = classifier.start(network.encode([graph.sentence for graph in tiny_graphs]), 0)
        scores.append(classifier.score(memory, trace.states)[np.arange(len(trace.actions)), trace.actions])
    assert new.system.implicit == after
    assert new.system.labels == (*old.system.labels, ("X",), ("P", "Y"))
    torch.testing.assert_close(*scores, atol=1e-4, rtol=0)


def test_a_classifier_reads_a_new_encoder_at_once(tiny_run, tiny_graphs):
    old = load_checkpoint(tiny_run / BEST)[0].eval()
    torch.manual_seed(0)
    encoder = torch.nn.Sequential(old.encoder, torch.nn.Linear(old.encoder.width, 80))
    encoder.width = 80
    new = with_encoder(old, old.reader, encoder, tiny_graphs).eval()
    sentences = [graph.sentence for graph in tiny_graphs]
    assert list(map(shape, new.classifiers["v1"].parse(sentences, new.encode(sentences)))) == list(
        map(shape, tiny_graphs)
    )


def test_a_recipe_can_give_its_start_a_new_encoder(cli, tiny, tiny_run, write_recipe, tmp_path):
    recipe = write_recipe(tmp_path / "recipe.toml", pooled=False, epochs=2)
    recipe.write_text(f"start = '{tiny_run}'" + recipe.read_text().replace("[network]\nwidth = 48", "layers = 1"))
    assert "gold 100.0" in cli("train", recipe, "--data", tiny, "-o", "run").err
    network = load_checkpoint(tmp_path / "run" / BEST)[0]
    assert (len(network.encoder.layers), network.classifiers["v1"].size.width) == (1, 48)


def test_the_bundled_model_learns_v2_labels_and_another_language(cli, tmp_path, parser):
    mine = [
        graph_of("[H [T Yesterday] [A [Q two] [C dogs]] [P barked]] .", "en"),
        graph_of("[H [T Ayer] [P ladraron] [A [Q dos] [C perros]]] .", "es"),
    ]
    write_folder(tmp_path / "mine", mine)
    Path("recipe.toml").write_text(RECIPE.format(start="bundled"))
    assert cli("train", "recipe.toml", "-o", "run").status == 0
    assert cli("export", "run", "-o", "mine.tupa", "--float").status == 0
    assert cli("parse", "mine", "-m", "mine.tupa", "-o", "out").status == 0
    assert list(map(shape, read_graphs("out"))) == list(map(shape, mine))
    unseen = "Mira moved to Lisbon."  # two sentences cannot teach its structure, so that comes from the start
    assert evaluate([Parser("mine.tupa").parse(unseen)], [parser.parse(unseen)]).unlabeled.average.f1 == 1

    Path("recipe.toml").write_text(RECIPE.format(start="run"))
    assert "never overwritten" in cli("train", "recipe.toml", "-o", "run", "--force").refusal()
