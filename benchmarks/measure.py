"""Timing whole processes, for the benchmarks in this folder. Linux only."""

from __future__ import annotations

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from tupa_fast.formats.sources import Source
from tupa_fast.text.segment import from_line

COMMAND = (sys.executable, "-m", "tupa_fast")
CORES = sorted(os.sched_getaffinity(0))
HEADING = "| Work | Tokens | Tokens/s | Start-up | Peak memory |\n|---|--:|--:|--:|--:|"
HEADLINE_REPEATS = 3  # other work on a shared machine only ever slows a run, so the fastest counts
TUPA_LINES = 150
# Isolated, or its spaCy would find our plug-in in a clone's egg-info, and fail to load it.
TUPA = ("-I", "-m", "tupa")

# A child's peak memory starts from its parent's, so this small process stands between.
LAUNCHER = """
import os, sys, time
result, cores, *command = sys.argv[1:]
os.sched_setaffinity(0, map(int, cores.split(",")))
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
with open(result, "w") as file:
    print(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, file=file)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    report: str


def run(*command: object, cores: Sequence[int] = CORES[:1]) -> Run:
    """A whole process on these cores, with its own peak memory."""
    environment = os.environ | {"OMP_NUM_THREADS": str(len(cores)), "SPACY_MODEL": "en_core_web_sm"}
    with tempfile.NamedTemporaryFile("r") as result:
        launcher = [sys.executable, "-IS", "-c", LAUNCHER, result.name, ",".join(map(str, cores))]
        done = subprocess.run([*launcher, *map(str, command)], env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        elapsed, megabytes = map(float, result.read().split())
        return Run(elapsed, megabytes, done.stderr)


def seconds(function: Callable[..., object], *inputs: object) -> float:
    started = time.perf_counter()
    function(*inputs)
    return time.perf_counter() - started


def read_lines(folder: Path, language: str, count: int | None) -> list[str]:
    source = Source(min(folder.glob(f"{language}.txt*")), "lines")
    return [line.text.strip() for line in itertools.islice(source.lines(), count)]


def count_tokens(lines: Sequence[str]) -> int:
    return sum(len(from_line("", line, None).tokens) for line in lines)


def time_lines(
    title: str,
    command: Callable[[Path], Sequence[object]],
    lines: Sequence[str],
    scratch: Path,
    cores: Sequence[int] = CORES[:1],
    gap: str = "\n",
    first: int = 1,
    repeats: int = 1,
) -> float:
    """Print a row. The time for the `first` lines alone counts as start-up, and is taken off the rest."""
    (scratch / "one.txt").write_text(gap.join(lines[:first]) + "\n", "utf-8")
    (scratch / "all.txt").write_text(gap.join(lines) + "\n", "utf-8")
    start_up = min(run(*command(scratch / "one.txt"), cores=cores).seconds for _ in range(2))
    fastest = min(run(*command(scratch / "all.txt"), cores=cores) for _ in range(repeats))
    return print_row(title, count_tokens(lines), start_up, fastest)


def time_tupa(python: str, model: str, lines: Sequence[str], scratch: Path) -> float:
    def command(path: Path) -> Sequence[object]:
        return python, *TUPA, path, "-m", model, "-o", scratch / "tupa"

    return time_lines("TUPA, en", command, lines[:TUPA_LINES], scratch, gap="\n\n", repeats=HEADLINE_REPEATS)


def print_row(title: str, tokens: int, start_up: float, whole: Run) -> float:
    # On a toy input, the start-up can vary by more than the work takes, and cannot be taken off.
    rate = tokens / (whole.seconds - start_up if whole.seconds > start_up else whole.seconds)
    print(f"| {title} | {tokens:,} | {rate:,.0f} | {start_up:.2f} s | {whole.megabytes:,.0f} MB |", flush=True)
    return rate


def time_training(title: str, recipe: str, scratch: Path) -> float:
    """Print a row for a recipe's last epoch, at the rate that `train` reports."""
    (scratch / "recipe.toml").write_text(recipe, "utf-8")
    whole = run(*COMMAND, "train", scratch / "recipe.toml", "-o", scratch / "run", "--force")
    rate = float(whole.report.rpartition(" tokens/s")[0].split()[-1].replace(",", ""))
    print(f"| {title} | | {rate:,.0f} | | {whole.megabytes:,.0f} MB |", flush=True)
    return rate
