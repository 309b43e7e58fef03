"""Files that each released format version wrote, made by that release from the tiny corpus, still open."""

import shutil

import pytest
from support import RELEASED, shape

from tupa_fast import Parser
from tupa_fast.runtime.model import Model


def parses(model, graphs, **options):
    return list(map(shape, Parser(model, **options).parse_many(graph.sentence for graph in graphs)))


@pytest.mark.parametrize("version", "12345")
def test_a_model_parses(version, tiny_graphs):
    assert parses(RELEASED / version / "model.tupa", tiny_graphs) == list(map(shape, tiny_graphs))


@pytest.mark.parametrize(("version", "recased"), [("1", False), ("2", False), ("3", True), ("4", True), ("5", True)])
def test_a_model_spells_as_it_was_trained_to(version, recased):
    assert Model(RELEASED / version / "model.tupa").reader.settings.recased == recased


def test_an_ensemble_parses_from_its_store(tiny_graphs):
    found = parses(RELEASED / "2/stored.tupa", tiny_graphs, vectors=RELEASED / "2/store.h5")
    assert found == list(map(shape, tiny_graphs))


@pytest.mark.parametrize("version", "12345")
@pytest.mark.parametrize("resume", [False, True])
def test_a_run_exports_and_resumes(version, resume, cli, tiny, tiny_graphs):
    shutil.copytree(RELEASED / version / "run", "run")
    if resume:
        report = cli("train", RELEASED / version / "recipe.toml", "--data", tiny, "-o", "run", "--resume").err
        assert report.startswith("stage 1, epoch 8") and report.count("\n") == 1
    assert cli("export", "run", "-o", "model", "--unfinished").status == 0
    assert parses("model", tiny_graphs) == list(map(shape, tiny_graphs))
