"""Speed and memory of tupa-fast, beside its peers, in one run on the same text. Linux only.

    python benchmarks/speed.py TEXT GOLD [--tupa PYTHON MODEL] [--spacy PIPELINE]

TEXT holds en.txt, de.txt and fr.txt, compressed or not, with a sentence per line. GOLD is a folder
of UCCA XML. The exit status is 1 if the English rate on one core is below the target.
"""

from __future__ import annotations

import argparse
import collections
import dataclasses
import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from tupa_fast import Parser, evaluate, read_graphs
from tupa_fast.batching import by_tokens
from tupa_fast.formats.sources import Source
from tupa_fast.parser import DEFAULT_BATCH_SIZE
from tupa_fast.runtime.model import BUNDLED_MODEL, Model
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_line

T = TypeVar("T")

TARGET_TOKENS_PER_SECOND = 6_000
LINES = 12_000
STAGE_LINES = 2_000  # about what the parser sorts together
TUPA_LINES = 150
COMMAND = (sys.executable, "-m", "tupa_fast")
SPACY = """
import sys, spacy
nlp = spacy.load(sys.argv[1], enable=["tok2vec", "parser"])
for doc in nlp.pipe(line.strip() for line in open(sys.argv[2], encoding="utf-8")): pass
"""
CORES = sorted(os.sched_getaffinity(0))


class Run(NamedTuple):
    seconds: float
    megabytes: float


def run(*command: object, cores: int = 1) -> Run:
    """A whole process on so many cores, with its own peak memory."""
    environment = os.environ | {"OMP_NUM_THREADS": str(cores), "SPACY_MODEL": "en_core_web_sm"}
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time stands between, since a child's peak would otherwise start from this process's.
        pinned = ["time", "-f", "%M", "-o", peak.name, "taskset", "-c", ",".join(map(str, CORES[:cores]))]
        started = time.perf_counter()
        subprocess.run([*pinned, *map(str, command)], env=environment, check=True, capture_output=True)
        return Run(time.perf_counter() - started, int(peak.read()) * 1024 / 1e6)


def count_tokens(lines: Sequence[str]) -> int:
    return sum(len(from_line("", line, None).tokens) for line in lines)


def time_lines(
    title: str,
    command: Callable[[Path], Sequence[object]],
    lines: Sequence[str],
    scratch: Path,
    cores: int = 1,
    gap: str = "\n",
) -> float:
    """Print a row. The time for a single line counts as start-up, and is taken off the rest."""
    (scratch / "one.txt").write_text(lines[0] + "\n", "utf-8")
    (scratch / "all.txt").write_text(gap.join(lines) + "\n", "utf-8")
    start_up = min(run(*command(scratch / "one.txt"), cores=cores).seconds for _ in range(3))
    whole = run(*command(scratch / "all.txt"), cores=cores)
    return print_row(title, count_tokens(lines), start_up, whole)


def print_row(title: str, tokens: int, start_up: float, whole: Run) -> float:
    rate = tokens / (whole.seconds - start_up)
    print(f"| {title} | {tokens:,} | {rate:,.0f} | {start_up:.2f} s | {whole.megabytes:.0f} MB |", flush=True)
    return rate


def time_commands(texts: dict[str, list[str]], arguments: argparse.Namespace, scratch: Path) -> float:
    def ours(path: Path) -> Sequence[object]:
        return *COMMAND, "parse", path, "--from", "lines", "-m", arguments.model, "-o", scratch / "out.mrp", "--force"

    print("| Command | Tokens | Tokens/s | Start-up | Peak memory |\n|---|--:|--:|--:|--:|")
    rates = {name: time_lines(f"Lines to MRP, {name}", ours, lines, scratch) for name, lines in texts.items()}
    english = texts["en"]
    time_lines(f"Lines to MRP, en, {len(CORES)} cores", ours, english, scratch, len(CORES))

    run(*COMMAND, "convert", scratch / "out.mrp", "-o", scratch / "in")
    on_xml = (*COMMAND, "parse", "-m", arguments.model, "-o", scratch / "xml", "--force")
    start_up = run(*on_xml, next((scratch / "in").iterdir())).seconds
    print_row("XML files to XML files, en", count_tokens(english), start_up, run(*on_xml, scratch / "in"))

    peers = {}
    if arguments.spacy:
        peers["spaCy"] = time_lines(
            "spaCy's small parser, en",
            lambda path: (sys.executable, "-c", SPACY, arguments.spacy, path),
            english,
            scratch,
        )
    if arguments.tupa:
        python, model = arguments.tupa
        peers["TUPA"] = time_lines(
            "TUPA, en",
            lambda path: (python, "-m", "tupa", path, "-m", model, "-o", scratch / "tupa"),
            english[:TUPA_LINES],
            scratch,
            gap="\n\n",
        )
    print()
    for name in ("TUPA", "spaCy"):
        print(
            f"Against {name}: {rates['en'] / peers[name]:.2f} times as fast" if name in peers else f"{name}: not given"
        )
    return rates["en"]


def time_stages(lines: Sequence[str], model: Model) -> None:
    seconds: collections.defaultdict[str, float] = collections.defaultdict(float)

    def timed(stage: str, function: Callable[..., T], *inputs: object) -> T:
        started = time.perf_counter()
        result = function(*inputs)
        seconds[stage] += time.perf_counter() - started
        return result

    for start in range(0, len(lines), STAGE_LINES):
        chunk = [
            timed("Sentences and tokens", from_line, "", line, None) for line in lines[start : start + STAGE_LINES]
        ]
        for batch in by_tokens(chunk, DEFAULT_BATCH_SIZE):
            vectors = timed("Encoder", model.encode, timed("Word pieces", model.speller.windows, batch))
            score = functools.partial(timed, "Step network", timed("Slot table", model.scorer, vectors))
            for graph in timed("States, masks and features", model.system.decode, batch, score):
                timed("Writing MRP", graph.to_mrp)
    seconds["States, masks and features"] -= seconds["Step network"]
    tokens = count_tokens(lines)
    print("\n| Stage | µs per token | Share |\n|---|--:|--:|")
    for stage, spent in seconds.items():
        print(f"| {stage} | {1e6 * spent / tokens:.1f} | {spent / sum(seconds.values()):.0%} |")


def time_api(lines: Sequence[str], gold_folder: Path, model_path: Path) -> Iterator[tuple[str, str]]:
    def seconds(function: Callable[..., object], *inputs: object) -> float:
        started = time.perf_counter()
        function(*inputs)
        return time.perf_counter() - started

    parser = Parser(model_path, threads=1)
    middling = [line for line in lines if count_tokens([line]) == 25]
    yield (
        "`parse` on 25 tokens, median",
        f"{1e3 * statistics.median(seconds(parser.parse, line) for line in middling):.1f} ms",
    )
    words = [
        token for line in lines[:4000] for token in from_line("", line, None).tokens if token.isalnum() or token == ","
    ]
    for length in (10, 100, 1000):
        cut = [words[start : start + length] for start in range(0, len(words), length)]
        yield (
            f"`parse_many` on {length}-token sentences",
            f"{len(words) / seconds(list, parser.parse_many(cut)):,.0f} tokens/s",
        )

    gold = list(read_graphs(gold_folder))
    tokens = sum(len(graph.tokens) for graph in gold)
    guessed = list(parser.parse_many(graph.sentence for graph in gold))
    yield "`read_graphs` on gold XML", f"{tokens / seconds(list, read_graphs(gold_folder)):,.0f} tokens/s"
    yield "`evaluate`", f"{tokens / seconds(evaluate, guessed, gold):,.0f} tokens/s"
    for method in ("to_xml", "to_brackets", "to_svg"):
        fresh = [dataclasses.replace(graph) for graph in guessed]
        yield f"`{method}`", f"{tokens / seconds(list, (getattr(graph, method)() for graph in fresh)):,.0f} tokens/s"
    system = Model(model_path).system
    batches = list(by_tokens(gold, DEFAULT_BATCH_SIZE))
    steps = sum(len(system.trace(batch).actions) for batch in batches)
    yield (
        "Oracle, masks and features",
        f"{steps / sum(seconds(system.trace, batch) for batch in batches):,.0f} actions/s",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("-m", "--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument(
        "--tupa", nargs=2, metavar=("PYTHON", "MODEL"), help="a Python that has TUPA, and a model of it"
    )
    parser.add_argument("--spacy", metavar="PIPELINE", help="en_core_web_sm, by name or folder")
    arguments = parser.parse_args()
    sources = {name: Source(min(arguments.text.glob(f"{name}.txt*")), "lines") for name in LANGUAGES}
    texts = {
        name: [line.text.strip() for line in itertools.islice(file.lines(), LINES)] for name, file in sources.items()
    }

    with tempfile.TemporaryDirectory() as scratch:
        rate = time_commands(texts, arguments, Path(scratch))
    os.sched_setaffinity(0, CORES[:1])
    time_stages(texts["en"], Model(arguments.model))
    print("\n| Python API | |\n|---|--:|")
    for title, result in time_api(texts["en"], arguments.gold, arguments.model):
        print(f"| {title} | {result} |")
    return int(rate < TARGET_TOKENS_PER_SECOND)


if __name__ == "__main__":
    sys.exit(main())
