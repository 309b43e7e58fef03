"""Files that each released format version wrote, made by that release from the tiny corpus, still open."""

import shutil
from pathlib import Path

import pytest
from support import shape

from tupa_fast import Parser

RELEASED = Path(__file__).parent / "released"


def parses(model, graphs, **options):
    return list(map(shape, Parser(model, **options).parse_many(graph.sentence for graph in graphs)))


def test_a_version_1_model_parses(tiny_graphs):
    assert parses(RELEASED / "1/model.tupa", tiny_graphs) == list(map(shape, tiny_graphs))


@pytest.mark.parametrize("resume", [False, True])
def test_a_version_1_run_exports_and_resumes(resume, cli, tiny, tiny_graphs):
    shutil.copytree(RELEASED / "1/run", "run")
    if resume:
        report = cli("train", RELEASED / "1/recipe.toml", "--data", tiny, "-o", "run", "--resume").err
        assert report.startswith("stage 1, epoch 8") and report.count("\n") == 1
    assert cli("export", "run", "-o", "model", "--unfinished").status == 0
    assert parses("model", tiny_graphs) == list(map(shape, tiny_graphs))
