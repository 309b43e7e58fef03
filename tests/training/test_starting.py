"""Starting from an earlier model, and learning from teachers."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch
from support import graph_of, shape, write_folder

from tupa_fast import Parser, evaluate, read_graphs
from tupa_fast.runtime.model import BUNDLED_MODEL, Model
from tupa_fast.training.checkpoint import BEST, load_checkpoint
from tupa_fast.training.corpus import Example
from tupa_fast.training.export import export
from tupa_fast.training.recipe import Stage, read_recipe
from tupa_fast.training.starting import _with_encoder, _with_labels, restore
from tupa_fast.training.targets import targets
from tupa_fast.training.teacher import Teacher, advise
from tupa_fast.training.trainer import Trainer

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


@pytest.mark.parametrize(("quantised", "tolerance"), [(False, 1e-6), (True, 0.08)])
def test_a_model_file_gives_its_weights_back(quantised, tolerance, tiny_run, tmp_path):
    export(tiny_run, tmp_path / "model", quantised)
    weights = restore(tmp_path / "model").state_dict(), load_checkpoint(tiny_run / BEST)[0].state_dict()
    torch.testing.assert_close(*weights, atol=tolerance, rtol=0)


def test_coarse_weights_score_the_same_when_given_back(tiny_run, tiny_graphs, tmp_path):
    export(tiny_run, tmp_path / "model", bits=3)
    network, engine = restore(tmp_path / "model").eval(), Model(tmp_path / "model").engine
    windows, trace = network.reader.read([graph.sentence for graph in tiny_graphs]), network.system.trace(tiny_graphs)
    assert not engine._table(vectors=engine.encode(windows))[0][0].any()  # the row of an absent token
    with torch.no_grad():
        scores = network.score(network.start(windows, 0), trace.states)
    np.testing.assert_allclose(scores, engine.scorer(engine.encode(windows), 0)(trace.states), atol=1.0)


def test_new_labels_leave_the_old_ones_scores_alone(tiny_run, tiny_graphs):
    old = load_checkpoint(tiny_run / BEST)[0].eval()
    new = _with_labels(old, [("X",), ("P", "Y")]).eval()
    scores = []
    for network in (old, new):
        trace = network.system.trace(tiny_graphs)
        memory = network.start(network.reader.read([graph.sentence for graph in tiny_graphs]), 0)
        scores.append(network.score(memory, trace.states)[np.arange(len(trace.actions)), trace.actions])
    assert new.system.labels == (*old.system.labels, ("X",), ("P", "Y"))
    torch.testing.assert_close(*scores, atol=1e-4, rtol=0)


def test_a_classifier_reads_a_new_encoder_at_once(tiny_run, tiny_graphs):
    old = load_checkpoint(tiny_run / BEST)[0].eval()
    torch.manual_seed(0)
    encoder = torch.nn.Sequential(old.encoder, torch.nn.Linear(old.encoder.width, 80))
    encoder.width = 80
    new = _with_encoder(old, old.reader, encoder, tiny_graphs).eval()
    sentences = [graph.sentence for graph in tiny_graphs]
    assert list(map(shape, new.parse(sentences, new.reader.read(sentences)))) == list(map(shape, tiny_graphs))


def test_a_recipe_can_give_its_start_a_new_encoder(cli, tiny, tiny_run, write_recipe, tmp_path):
    recipe = write_recipe(tmp_path / "recipe.toml", pooled=False, epochs=2)
    recipe.write_text(f"start = '{tiny_run}'" + recipe.read_text().replace("[network]\nwidth = 48", "layers = 1"))
    assert "gold 100.0" in cli("train", recipe, "--data", tiny, "-o", "run").err
    network = load_checkpoint(tmp_path / "run" / BEST)[0]
    assert (len(network.encoder.layers), network.size.width) == (1, 48)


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


def test_teachers_advice_is_mixed_into_the_targets(tiny_run, tiny_graphs, tmp_path):
    export(tiny_run, tmp_path / "teacher")
    system = load_checkpoint(tiny_run / BEST)[0].system
    teachers = [Teacher(tmp_path / "teacher")] * 2
    mislabelled = dataclasses.replace(
        tiny_graphs[0], labels=[("S",) if label == ("P",) else label for label in tiny_graphs[0].labels]
    )
    graphs = [*tiny_graphs[:0:-1], mislabelled]
    examples = list(map(Example, graphs, advise(teachers, graphs, tmp_path / "advice")))
    trace = system.trace(graphs)
    shares = targets(trace, examples, Stage(train=["gold"], epochs=1))
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-2)
    assert not shares[~trace.allowed()].any()
    # The teacher overrules the one wrong label.
    assert shares.argmax(1).tolist() == system.trace(tiny_graphs[::-1]).actions.tolist() != trace.actions.tolist()


def test_a_student_learns_from_a_teacher(cli, tiny, tiny_run, write_recipe, tmp_path):
    export(tiny_run, tmp_path / "teacher")
    recipe = write_recipe(tmp_path / "recipe.toml", altered=0.1)
    recipe.write_text(f"{recipe.read_text()}teachers = ['{tmp_path / 'teacher'}']\nteacher_share = 1.0\n")
    assert "gold 100.0" in cli("train", recipe, "--data", tiny, "-o", "run").err
    assert len(list(tmp_path.glob("run/advice/*"))) == 1

    export(tiny_run, tmp_path / "teacher", quantised=False)
    assert "data has changed" in cli("train", recipe, "--data", tiny, "-o", "run", "--resume").refusal()
    (tmp_path / "teacher").write_bytes(BUNDLED_MODEL.read_bytes())
    assert "the same labels" in cli("train", recipe, "--data", tiny, "-o", "other").refusal()


def test_teachers_can_advise_on_only_some_of_the_data(tiny, tiny_run, tiny_graphs, write_recipe, tmp_path):
    export(tiny_run, tmp_path / "teacher")
    recipe = write_recipe(tmp_path / "recipe.toml")
    text = recipe.read_text().replace('train = ["gold"', 'train = ["gold/0.xml", "gold"')
    recipe.write_text(f"{text}[stage.teachers]\n'gold/0.xml' = ['{tmp_path / 'teacher'}']\n")
    trainer = Trainer(read_recipe(recipe), tiny, tmp_path / "run", torch.device("cpu"))
    first, *others = trainer._examples(trainer.recipe.stage[0], show_progress=False)
    assert first.advice["actions"][:, 0].tolist() == trainer.network.system.trace(tiny_graphs[:1]).actions.tolist()
    assert others and all(example.advice is None for example in others)
