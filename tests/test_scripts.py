"""The build script and the benchmarks run to their end, at toy size. Nothing here checks a time."""

import shutil
import subprocess
import sys

import pytest
from support import RELEASED, ROOT, write_folder

from tupa_fast import Parser

pytestmark = pytest.mark.scripts

CORPORA = ("en-wiki", "en-20k", "de-20k", "fr-20k", "en-ewt", "de-20k-v2", "fr-20k-v2")
LINE = " ".join(["Kim came home and left"] * 5)  # speed.py looks for sentences of 25 tokens


@pytest.fixture
def run(tmp_path, tiny_graphs):
    """Runs a script in a folder that holds a toy `corpora` and a toy `text`."""
    for name in CORPORA:
        (tmp_path / "corpora" / name).mkdir(parents=True)
        for split in ("train", "dev", "test"):
            write_folder(tmp_path / "corpora" / name / split, tiny_graphs)
    for folder in (tmp_path / "text", tmp_path / "text/modern"):
        folder.mkdir()
        for language in ("en", "de", "fr"):
            lines = [LINE, *(graph.text for graph in tiny_graphs)]
            (folder / f"{language}.txt").write_text("\n".join(lines * 6) + "\n")

    def run(script, *arguments):
        command = [sys.executable, ROOT / script, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        # The status 1 means a missed target.
        assert result.returncode in (0, 1) and not result.stderr.count("Traceback"), result.stderr
        return result.stdout + result.stderr

    return run


def test_the_build_makes_both_models_with_both_schemes(run, tmp_path):
    (tmp_path / "work").mkdir()
    for name in ("default-0.3.0", "default-0.4.0", "accurate-0.4.0"):
        shutil.copy(RELEASED / "4/model.tupa", tmp_path / f"work/{name}.tupa")
    command = ["export/build.py", "--corpora", "corpora", "--text", "text", "--work", "work", "--scale", 0.002]
    assert "to bundle them" in run(*command)
    for name in ("default", "accurate"):
        assert Parser(tmp_path / f"work/{name}.tupa", scheme="v2").parse("Lee came.").tokens == ["Lee", "came", "."]
    assert "epoch" not in run(*command)


@pytest.mark.parametrize(
    ("script", "arguments", "last_words"),
    [
        ("accuracy", ["corpora/en-ewt/test", "--scheme", "v2"], "Length over 50"),
        ("accuracy", ["corpora/en-wiki/dev", "--altered"], "Typos"),
        ("confidence", ["corpora/en-wiki/test"], "| Finnish |"),
        ("segmentation", ["corpora/en-wiki/test"], "| en-wiki |"),
        ("serial", ["text"], "no number of threads"),
        ("soak", ["text"], "108 of 108 graphs are valid"),
        ("speed", ["text", "corpora/en-wiki/dev"], "Oracle, masks and features"),
        ("gpu", ["--device", "cpu", "--lines", 20], "graphs agree with the CPU's"),
        (
            "gpu",
            ["--device", "cpu", "--lines", 3, "--text", "text", "--gold", "corpora/en-wiki/dev", "--pytorch"],
            "PyTorch",
        ),
    ],
)
def test_a_benchmark_reports(script, arguments, last_words, run):
    assert last_words in run(f"benchmarks/{script}.py", *arguments)


def test_the_papers_speed_is_reported(run, tiny_pipeline):
    assert "the ensemble |" in run("benchmarks/stored.py", "text", "work", "--syntax", tiny_pipeline, "--scale", 0.02)


def test_the_papers_tables_are_reported(run, tiny, tiny_pipeline):
    folders = ["--corpora", "corpora", "--text", "text", "--work", "work"]
    models = ["--embedder", tiny / "encoder", "--syntax", *[tiny_pipeline] * 3]
    sizes = ["--scale", 0.02, "--sizes", "--epochs", 1, 1, "--batch-factor", 500, "--threads", 1]
    assert "Figure 3" in run("benchmarks/paper.py", *folders, *models, *sizes)
