"""Learning from teachers' graphs, scores and vectors."""

import dataclasses

import numpy as np
import pytest
import torch
from support import shape

from tupa_fast import Parser, TupaError
from tupa_fast.exporting.export import export
from tupa_fast.neural.checkpoint import BEST, LATEST, load_checkpoint
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED_MODEL
from tupa_fast.training.examples import Example, gold_examples
from tupa_fast.training.lessons import make_lesson, oracle_steps
from tupa_fast.training.losses import VectorLoss, targets
from tupa_fast.training.panel import Panel
from tupa_fast.training.recipe import Stage, read_recipe
from tupa_fast.training.teacher import load_teacher
from tupa_fast.training.trainer import Trainer

CPU = torch.device("cpu")


@pytest.fixture
def teacher(tiny_run, tmp_path):
    export(tiny_run, tmp_path / "teacher")
    return tmp_path / "teacher"


def by_id(examples):
    return sorted(examples, key=lambda example: example.sentence.id)


def test_teachers_scores_are_mixed_into_the_targets(teacher, tiny_graphs, tmp_path):
    teachers = [load_teacher(teacher, CPU), load_teacher(teacher, CPU)]
    system = teachers[0].systems["v1"]
    mislabelled = dataclasses.replace(
        tiny_graphs[0], labels=[("S",) if label == ("P",) else label for label in tiny_graphs[0].labels]
    )
    graphs = [mislabelled, *tiny_graphs[1:]]
    examples = by_id(Panel(teachers, ["v1"], tmp_path / "cache", False).teach(gold_examples(graphs, "v1")))
    steps = oracle_steps(system, [example.annotations["v1"] for example in examples])
    trace, shares = steps.trace, targets(steps, Stage(train=["gold"], epochs=1), CPU).numpy()
    np.testing.assert_allclose(shares.sum(1), 1, atol=1e-2)
    assert not shares[~trace.allowed()].any()
    # The teacher overrules the one wrong label.
    assert shares.argmax(1).tolist() == system.trace(tiny_graphs).actions.tolist() != trace.actions.tolist()


def test_a_teacher_parses_raw_text_once_and_gives_its_vectors(teacher, tiny_graphs, tmp_path, monkeypatch):
    teachers, raw = [load_teacher(teacher, CPU)], [Example(graph.sentence, {}) for graph in tiny_graphs]
    Panel(teachers, ["v1", "v2"], tmp_path / "cache", True).teach(raw)
    vectors = [teachers[0].encode([graph.sentence]) for graph in tiny_graphs]
    monkeypatch.delattr(type(teachers[0]), "encode")
    examples = by_id(Panel(teachers, ["v1", "v2"], tmp_path / "cache", True).teach(raw))
    for example, graph, expected in zip(examples, tiny_graphs, vectors, strict=True):
        assert list(example.annotations) == ["v1"] and shape(example.annotations["v1"].graph) == shape(graph)
        np.testing.assert_allclose(example.teacher_vectors, expected, atol=1e-2)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_run_teaches_what_its_model_file_does(device, teacher, tiny_run, tiny_graphs, tmp_path):
    raw = [Example(graph.sentence, {}) for graph in tiny_graphs]
    panels = [[load_teacher(teacher, CPU)], [load_teacher(path, torch.device(device)) for path in (tiny_run, teacher)]]
    lessons = (by_id(Panel(panel, ["v1"], tmp_path / "cache", True).teach(raw)) for panel in panels)
    for eight_bit, example in zip(*lessons, strict=True):
        (expected_graph, expected), (graph, found) = eight_bit.annotations["v1"], example.annotations["v1"]
        assert shape(graph) == shape(expected_graph)
        assert found["actions"][:, 0].tolist() == expected["actions"][:, 0].tolist()
        np.testing.assert_allclose(found["shares"], expected["shares"], atol=0.05)
        np.testing.assert_allclose(example.teacher_vectors, eight_bit.teacher_vectors, atol=0.2)


def test_the_vector_loss_is_near_zero_only_where_a_linear_map_fits():
    torch.manual_seed(0)
    student, loss = torch.randn(500, 6) + 3, VectorLoss(6, 4)
    teacher = (100 * student @ torch.randn(6, 4) + 7).numpy().astype(np.float16)
    loss.fit(student, teacher)
    assert loss(student[5:10], teacher[5:10]) < 0.1 and loss(student[15:20], teacher[5:10]) > 2


def test_a_lesson_says_which_tokens_have_each_target(tiny_run, tiny_graphs):
    first, second = tiny_graphs[:2]
    vectors, cut = np.ones((len(first.tokens), 4), np.float16), len(first.tokens)
    batch = [Example(first.sentence, {}, vectors), *gold_examples([second], "v1")]
    lesson = make_lesson(load_checkpoint(tiny_run / BEST)[0], None, 0.0, batch, seed=0)
    assert lesson.teacher_vectors[0].tolist() == list(range(cut))
    assert lesson.steps["v1"][0].tolist() == list(range(cut, cut + len(second.tokens)))


def test_a_student_learns_from_raw_text_what_its_gold_lacks(cli, teacher, tiny, tiny_run, tiny_graphs, tmp_path):
    (tmp_path / "text.txt").write_text("".join(f"{graph.text}\n" for graph in tiny_graphs) * 30)
    forgetful = load_checkpoint(tiny_run / BEST)[1] | {"weights": load_checkpoint(tiny_run / BEST)[0].state_dict()}
    forgetful["weights"]["v1.actions.weight"].zero_()
    (tmp_path / "start").mkdir()
    torch.save(forgetful, tmp_path / "start" / BEST)
    (tmp_path / "recipe.toml").write_text(f"""
        start = "start"
        dev = ['{tiny / "gold"}']
        [[stage]]
        train = ['{tiny / "gold/0.xml"}']
        text = ["text.txt"]
        teachers = ["teacher"]
        vector_loss = 1.0
        epochs = 4
        batch_size = 60
        head_rate = 1e-2
    """)
    assert cli("train", "recipe.toml", "-o", "run").status == cli("export", "run", "-o", "student").status == 0
    parses = Parser("student").parse_many(graph.sentence for graph in tiny_graphs)
    assert list(map(shape, parses)) == list(map(shape, tiny_graphs))


def test_a_run_resumes_however_its_text_is_cut_but_not_on_other_text(cli, teacher, tiny, write_recipe, tmp_path):
    text, recipe = tmp_path / "text.txt", write_recipe(tmp_path / "recipe.toml")
    text.write_text("Kim came.\n")
    recipe.write_text(f"{recipe.read_text()}teachers = ['{teacher}']\ntext = ['{text}']\n")
    next(Trainer(read_recipe(recipe), tiny, tmp_path / "run", CPU).train())
    text.write_text("Lee came.\n")
    assert "data has changed" in cli("train", recipe, "--data", tiny, "-o", "run", "--resume").refusal()

    # Format 4 had a digest of the tokens in the place of the lines'.
    text.write_text("Kim came.\n")
    saved = torch.load(tmp_path / "run" / LATEST)
    torch.save(saved | {"version": 4, "data": saved["data"][:64] + "0" * 64 + saved["data"][128:]}, f"run/{LATEST}")
    assert Trainer(read_recipe(recipe), tiny, tmp_path / "run", CPU, resume=True).progress.epoch == 1


def test_a_student_learns_from_a_teacher(cli, teacher, tiny, tiny_run, write_recipe, tmp_path):
    recipe = write_recipe(tmp_path / "recipe.toml", altered=0.1)
    recipe.write_text(f"{recipe.read_text()}teachers = ['{teacher}']\nteacher_share = 1.0\n")
    assert "gold 100.0" in cli("train", recipe, "--data", tiny, "-o", "run").err
    assert len(list(tmp_path.glob("run/teachers/*.npz"))) == 1

    export(tiny_run, teacher, quantised=False)
    assert "data has changed" in cli("train", recipe, "--data", tiny, "-o", "run", "--resume").refusal()
    teacher.write_bytes(BUNDLED_MODEL.read_bytes())
    assert "the same labels" in cli("train", recipe, "--data", tiny, "-o", "other").refusal()


def test_teachers_can_score_only_some_of_the_data(teacher, tiny, tiny_graphs, write_recipe, tmp_path):
    recipe = write_recipe(tmp_path / "recipe.toml")
    text = recipe.read_text().replace('train = ["gold"', 'train = ["gold/0.xml", "gold"')
    recipe.write_text(f"{text}[stage.teachers]\n'gold/0.xml' = ['{teacher}']\n")
    trainer = Trainer(read_recipe(recipe), tiny, tmp_path / "run", CPU)
    first, *others = (example.annotations["v1"].soft_targets for example in trainer.examples(trainer.recipe.stage[0]))
    actions = trainer.network.classifiers["v1"].system.trace(tiny_graphs[:1]).actions
    assert first["actions"][:, 0].tolist() == actions.tolist()
    assert others and all(soft_targets is None for soft_targets in others)


def test_a_teacher_whose_parts_do_not_fit_is_refused(teacher):
    dataclasses.replace(Archive.read(teacher), encoder=b"not a graph").write(teacher)
    with pytest.raises(TupaError, match="parts don't fit"):
        load_teacher(teacher, CPU)


def test_each_of_a_teachers_schemes_is_tried(teacher):
    archive = Archive.read(teacher)
    spec, graphs = archive.manifest.classifiers["v1"], archive.classifiers["v1"]
    specs = {"v1": spec, "v2": dataclasses.replace(spec, labels=spec.labels[:-1])}
    manifest = dataclasses.replace(archive.manifest, classifiers=specs)
    dataclasses.replace(archive, manifest=manifest, classifiers={"v1": graphs, "v2": graphs}).write(teacher)
    with pytest.raises(TupaError, match="parts don't fit"):
        load_teacher(teacher, CPU)
