"""The docs' examples run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, graph_of, ucca_folder

import tupa_fast
from tupa_fast import read_graphs
from tupa_fast.training.recipe import read_recipe

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)
    return [block for block in found if "venv" not in block and "tests/run" not in block]  # CI itself runs those


def run(command, folder):
    (folder / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    packages = filter(None, [str(ucca_folder("1.3.11")), os.environ.get("PYTHONPATH")])
    environment = os.environ | {"PATH": path, "PYTHONPATH": os.pathsep.join(packages)}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [(page.relative_to(ROOT), language) for page in PAGES for language in ("python", "sh") if blocks(page, language)],
    ids=str,
)
def test_a_pages_examples_run(page, language, tmp_path):
    interpreter = [sys.executable, "-c"] if language == "python" else ["sh", "-ec"]
    run([*interpreter, "\n".join(blocks(ROOT / page, language))], tmp_path)


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in tupa_fast.__all__ if f"`{name}" not in page] == []


def test_the_example_recipes_are_valid(tmp_path):
    recipes = []
    for block in blocks(ROOT / "docs/training.md", "toml"):
        (tmp_path / "recipe.toml").write_text(block)
        recipes.append(read_recipe(tmp_path / "recipe.toml"))
    assert [recipe.start for recipe in recipes] == ["default", "default", None, "mine.tupa"]


def test_scene_counts(tmp_path):
    pair = ["Mary opened the door and called the doctor.", "Mary opened the door. She called the doctor."]
    assert run([sys.executable, "examples/scene_counts.py", *pair], tmp_path).splitlines() == [
        "original: sentences 1, scenes 2 (Mary opened the door; Mary called the doctor)",
        "simplified: sentences 2, scenes 2 (Mary opened the door; She called the doctor)",
    ]


def test_split_scenes(tmp_path):
    found = run([sys.executable, "examples/split_scenes.py", "Mary opened the door and called the doctor."], tmp_path)
    assert found.splitlines() == ["Mary opened the door", "Mary called the doctor"]


@pytest.mark.parametrize("page", ["docs/api.md", "docs/tables.md"])
def test_a_page_prints_what_its_comments_show(page, tmp_path):
    code = "\n".join(blocks(ROOT / page, "python"))
    shown = "".join(re.findall(r"print\(.*\n((?:# .*\n)+)", code)).splitlines()
    printed = run([sys.executable, "-c", code], tmp_path).splitlines()
    assert shown
    assert [line for line in shown if line.removeprefix("# ") not in printed] == []


@pytest.mark.parametrize("rows", [tupa_fast.scene_rows, tupa_fast.unit_rows])
def test_the_formats_page_names_every_column(rows):
    page = (ROOT / "docs/formats.md").read_text()
    assert [name for name in rows(graph_of("[H [P Go]]"))[0] if f"`{name}`" not in page] == []


def test_a_dask_cluster_gives_what_one_process_does(tmp_path, parser):
    lines = [f"Kim saw {number} old ships and waved." if number % 50 else "" for number in range(300)]
    (tmp_path / "in.txt").write_text("".join(f"{line}\n" for line in lines))
    report = run(
        [sys.executable, "examples/dask_cluster.py", "in.txt", "out", "--workers", "3", "--lines", "20"], tmp_path
    )
    graphs = list(read_graphs(tmp_path / "out"))
    assert [graph.id for graph in graphs] == [str(number) for number in range(300)]
    assert list(map(str, graphs)) == list(map(str, parser.parse_many(lines)))
    assert re.fullmatch("15 parts from [23] processes\n", report)


def test_who_did_what(tmp_path):
    (tmp_path / "in.txt").write_text("Mary opened the old door and called the doctor. Kim did not leave.")
    found = run([sys.executable, "examples/who_did_what.py", "in.txt"], tmp_path).splitlines()
    assert found == ["opened(Mary | the old door)", "called(Mary | the doctor)", "did not leave(Kim)"]
