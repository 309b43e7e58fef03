"""The splitter's training script and its benchmark run to their end, at toy size."""

import subprocess
import sys

import pytest
from support import ROOT, write_folder

from tupa_fast.text.splitter import load_splitter

pytestmark = pytest.mark.scripts

LINES = [
    "Kim came home late today.",
    "We met Lee at the old mill.",
    "Did the train leave on time?",
    "It rained all day.",
]


def run(script, *arguments):
    result = subprocess.run([sys.executable, ROOT / script, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_languages(folder, text):
    folder.mkdir()
    for language in ("en", "de", "fr"):
        (folder / f"{language}.txt").write_text(text)
    return folder


def test_a_splitter_learns_its_toy_text(tmp_path):
    for folder in ("text", "text/modern"):
        write_languages(tmp_path / folder, "\n".join(LINES) + "\n")
    run("export/train_splitter.py", tmp_path / "text", tmp_path / "toy.npz", "--paragraphs", 4000)
    text = " ".join(LINES)
    assert [text[start:end] for start, end in load_splitter(tmp_path / "toy.npz").spans(text, 0.5)] == LINES


def test_the_benchmark_scores_real_text_and_transcripts(tmp_path, tiny_graphs):
    sentences = write_languages(tmp_path / "sentences", "\n".join(LINES) + "\n\nThanks.\n")
    (tmp_path / "en-wiki").mkdir()
    gold = write_folder(tmp_path / "en-wiki/dev", tiny_graphs)
    report = run("benchmarks/segmentation.py", gold, "--sentences", sentences, "--transcripts")
    assert "| A sentence per line | 100.0 | 100.0 | 100.0 |" in report
    assert "Run together" in report
