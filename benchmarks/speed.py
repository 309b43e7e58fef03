"""Speed and memory of tupa-fast, beside its peers, in one run on the same text. Linux only.

    python benchmarks/speed.py TEXT GOLD [--tupa PYTHON MODEL] [--spacy PIPELINE] [--ucca FOLDER]

TEXT holds en.txt, de.txt, fr.txt and modern/en.txt, compressed or not, with a sentence per line. GOLD is a
folder of English UCCA XML. A peer that is not given is left out. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import functools
import gc
import itertools
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inside import compare_with_matrix_rate, time_api
from matplotlib.figure import Figure
from measure import (
    COMMAND,
    CORES,
    HEADING,
    HEADLINE_REPEATS,
    TUPA,
    count_tokens,
    print_row,
    read_lines,
    run,
    time_lines,
    time_training,
    time_tupa,
)
from stages import time_stages

from tupa_fast import Parser, evaluate, read_graphs
from tupa_fast.runtime.model import BUNDLED, BUNDLED_MODEL, Model
from tupa_fast.text.language import LANGUAGES

LINES_PER_PASSAGE = 15  # about as in the UCCA corpora
LINES_PER_ROW = 4
UCCA_FILES, TUPA_TRAINING_FILES = 300, 50
TUPA_PUBLISHED_F1 = 73.5  # on en-wiki test
SPACY = """
import sys, spacy
nlp = spacy.load(sys.argv[1], enable=["tok2vec", "parser"])
for doc in nlp.pipe(line.strip() for line in open(sys.argv[2], encoding="utf-8")): pass
"""
UCCA = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from ucca import convert, evaluation
for path in pathlib.Path(sys.argv[3]).iterdir():
    passage = convert.file2passage(str(path))
    if sys.argv[2] == "evaluate": evaluation.evaluate(passage, convert.file2passage(str(path)))
    else: convert.passage2file(passage, f"{sys.argv[4]}/{path.name}")
"""
OUTPUTS = {
    "brackets": ("-o", "out.txt"),
    "scene rows": ("-o", "out.csv"),
    "unit rows": ("--rows", "units", "-o", "out.csv"),
    "XML files": ("-o", "out/"),
}
HAS_VNNI = "vnni" in Path("/proc/cpuinfo").read_text()
# Each is our rate, the rate that it is held against, and the least ratio.
TARGETS = [
    *([("en", "TUPA", 300), ("accurate", "TUPA", 60), ("en", "spaCy", 2)] if HAS_VNNI else [("en", "spaCy", 1)]),
    ("v2", "en", 0.8),
    ("de", "en", 0.8),
    ("fr", "en", 0.8),
    ("XML", "en", 0.8),
    *((output, "en", 0.8) for output in OUTPUTS),
    ("two cores", "two processes", 0.95),
    ("evaluate", "ucca evaluate", 100),
    ("convert", "ucca convert", 100),
    ("convert passages", "ucca convert passages", 100),
    ("training", "TUPA training", 20),
]


def parse_lines(model: Path, output: Path) -> Callable[[Path], Sequence[object]]:
    return lambda path: (
        *COMMAND,
        "parse",
        path,
        "--from",
        "lines",
        "--device",
        "cpu",
        "-m",
        model,
        "-o",
        output,
        "--force",
    )


def time_files(
    title: str, command: Callable[[Path, Path], Sequence[object]], files: Sequence[Path], scratch: Path
) -> float:
    """Print a row for a command that takes a folder of XML and an empty one. A single file counts as start-up."""

    def on(chosen: Sequence[Path]) -> Sequence[object]:
        given, output = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
        for path in chosen:
            shutil.copy(path, given)
        os.sync()
        return command(given, output)

    start_up = min(run(*on(files[:1])).seconds for _ in range(2))
    return print_row(title, sum(len(graph.tokens) for graph in read_graphs(files[1:])), start_up, run(*on(files)))


def time_formats(lines: Sequence[str], arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """The other ways into and out of `parse`, and modern text."""

    def parse(input_format: str, *flags: str) -> Callable[[Path], Sequence[object]]:
        """The last flag names the output, which gets a new folder each time."""
        start = (*COMMAND, "parse", "--device", "cpu", "-m", arguments.model, "--from", input_format, *flags[:-1])
        return lambda path: (*start, f"{tempfile.mkdtemp(dir=scratch)}/{flags[-1]}", path)

    rates = {
        name: time_lines(f"Lines to {name}, en", parse("lines", *flags), lines, scratch)
        for name, flags in OUTPUTS.items()
    }
    paragraphs = list(map(" ".join, itertools.batched(lines, LINES_PER_PASSAGE)))
    time_lines("Paragraphs to MRP, en", parse("text", "-o", "out.mrp"), paragraphs, scratch, gap="\n\n")
    modern = read_lines(arguments.text / "modern", "en", 2 * len(lines))
    time_lines("Lines to MRP, modern en", parse("lines", "-o", "out.mrp"), modern, scratch)
    reviews = map(" ".join, itertools.batched(modern, LINES_PER_ROW))
    rows = ["Text", *('"' + review.replace('"', '""') + '"' for review in reviews)]
    time_lines("CSV to scene rows, modern en", parse("csv", "-o", "out.csv"), rows, scratch, first=2)
    return rates


def time_parsing(texts: dict[str, list[str]], arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    ours, english = parse_lines(arguments.model, scratch / "out.mrp"), texts["en"]
    time_headline = functools.partial(time_lines, scratch=scratch, repeats=HEADLINE_REPEATS)
    rates = {"en": time_headline("Lines to MRP, en", ours, english)}
    if arguments.spacy:
        spacy = (sys.executable, "-c", SPACY, arguments.spacy)
        rates["spaCy"] = time_headline("spaCy's small parser, en", lambda path: (*spacy, path), english)
    if arguments.tupa:
        rates["TUPA"] = time_tupa(arguments.tupa[0], arguments.tupa[1], english, scratch)
    rates |= {name: time_lines(f"Lines to MRP, {name}", ours, texts[name], scratch) for name in ("de", "fr")}
    rates["v2"] = time_lines(
        "Lines to MRP, en, `--scheme v2`", lambda path: (*ours(path), "--scheme", "v2"), english, scratch
    )
    rates |= time_formats(english, arguments, scratch)
    accurate = parse_lines(BUNDLED["accurate"], scratch / "out.mrp")
    rates["accurate"] = time_headline("Lines to MRP, en, `-m accurate`", accurate, english[: len(english) // 4])
    if len(CORES) > 1:
        rates["two cores"] = time_headline("Lines to MRP, en, two cores", ours, english, cores=CORES[:2])
        # Two processes that share nothing show how well the machine's cores scale.
        commands = [parse_lines(arguments.model, scratch / f"{core}.mrp") for core in CORES[:2]]
        start_up = run(*ours(scratch / "one.txt")).seconds
        with ThreadPoolExecutor() as pool:
            slower = min(
                max(pool.map(lambda command, core: run(*command(scratch / "all.txt"), cores=[core]), commands, CORES))
                for _ in range(HEADLINE_REPEATS)
            )
        rates["two processes"] = print_row("The same, as two processes", 2 * count_tokens(english), start_up, slower)
    for folder, count in (("xml", 1), ("passages", LINES_PER_PASSAGE)):
        (scratch / "en.txt").write_text("\n".join(map(" ".join, itertools.batched(english, count))), "utf-8")
        Parser(device="cpu").parse_files(scratch / "en.txt", scratch / folder, input_format="lines")
    rates["XML"] = time_files(
        "XML files to XML files, en",
        lambda given, output: (*COMMAND, "parse", given, "--device", "cpu", "-m", arguments.model, "-o", output),
        sorted((scratch / "xml").iterdir()),
        scratch,
    )
    return rates


def time_tools(arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """They read the parser's XML from `time_parsing`, of which there is enough to time."""
    files, passages = (sorted((scratch / name).iterdir()) for name in ("xml", "passages"))

    def convert(given: Path, output: Path) -> Sequence[object]:
        return *COMMAND, "convert", given, "-o", output

    commands: dict[str, tuple[str, Callable[[Path, Path], Sequence[object]]]] = {
        "evaluate": ("`evaluate`, XML files", lambda given, _: (*COMMAND, "evaluate", given, given)),
        "convert": ("`convert`, XML files to XML files", convert),
        "cp": ("`cp -r` on the same files", lambda given, output: ("cp", "-r", given, output)),
        "to MRP": (
            "`convert`, XML files to MRP",
            lambda given, output: (*COMMAND, "convert", given, "-o", output / "a.mrp"),
        ),
        "validate": ("`validate`, XML files", lambda given, _: (*COMMAND, "validate", given)),
    }
    rates = {name: time_files(title, command, files, scratch) for name, (title, command) in commands.items()}
    rates["convert passages"] = time_files("`convert`, XML passages to XML passages", convert, passages, scratch)
    time_files(
        "`draw`, XML files",
        lambda given, output: (*COMMAND, "draw", given, "-o", output / "a.html"),
        files[:1000],
        scratch,
    )
    if arguments.ucca:
        ucca = (sys.executable, "-c", UCCA, arguments.ucca)
        few = files[:UCCA_FILES]
        rates["ucca evaluate"] = time_files(
            "ucca, scoring XML files", lambda *both: (*ucca, "evaluate", *both), few, scratch
        )
        rates["ucca convert"] = time_files(
            "ucca, XML files to XML files", lambda *both: (*ucca, "copy", *both), few, scratch
        )
        rates["ucca convert passages"] = time_files(
            "ucca, XML passages to XML passages",
            lambda *both: (*ucca, "copy", *both),
            passages[: UCCA_FILES // LINES_PER_PASSAGE],
            scratch,
        )
    return rates


def time_learning(arguments: argparse.Namespace, scratch: Path) -> dict[str, float]:
    gold = sorted(arguments.gold.glob("*.xml"))
    recipe = f"""
        start = {json.dumps(str(arguments.model.absolute()))}
        dev = [{json.dumps(str(gold[0].absolute()))}]
        [[stage]]
        train = [{json.dumps(str(arguments.gold.absolute()))}]
        epochs = 2
        train_embeddings = true
    """
    rates = {"training": time_training("`train`, the bundled architecture", recipe, scratch)}
    if arguments.tupa:
        words = {token for graph in read_graphs(gold) for token in graph.tokens if token.isascii()}
        rows = [f"{len(words)} 300", *(word + " 0.1" * 300 for word in sorted(words))]  # any vectors will do
        (scratch / "vectors.txt").write_text("\n".join(rows) + "\n")
        tupa = (arguments.tupa[0], *TUPA, "-I", 1, "--word-vectors", scratch / "vectors.txt")
        rates["TUPA training"] = time_files(
            "TUPA, training",
            lambda given, output: (*tupa, "-t", given, "-m", output / "m"),
            gold[:TUPA_TRAINING_FILES],
            scratch,
        )
    return rates


def plot_models(rates: dict[str, float], lines: Sequence[str], arguments: argparse.Namespace, scratch: Path) -> None:
    gold = list(read_graphs(arguments.gold))
    speeds = {arguments.model: rates["en"], BUNDLED["accurate"]: rates["accurate"]}
    for model in arguments.compare:
        # Larger files are slower models, which get less text.
        count = max(len(lines) // 15, len(lines) * arguments.model.stat().st_size // model.stat().st_size // 2)
        command = parse_lines(model, scratch / "out.mrp")
        speeds[model] = time_lines(f"Lines to MRP, en, {model.stem}", command, lines[:count], scratch)
    points = {
        model.stem: (
            speed,
            100 * evaluate(Parser(model).parse_many(graph.sentence for graph in gold), gold).labeled.average.f1,
        )
        for model, speed in speeds.items()
    }
    if "TUPA" in rates:
        points["TUPA (published F1)"] = rates["TUPA"], TUPA_PUBLISHED_F1
    print("\n| Model | Tokens/s | F1 |\n|---|--:|--:|")
    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        print(f"| {name} | {point[0]:,.0f} | {point[1]:.1f} |")
        axes.scatter(*point, label=name)
    axes.set(xscale="log", xlabel="Tokens/s on one core", ylabel="Labeled F1")
    axes.legend(loc="lower right")
    figure.savefig(arguments.plot, metadata={"Date": None})


def meets_targets(rates: dict[str, float]) -> bool:
    print("\n| Rate | Against | Ratio | Target |\n|---|---|--:|--:|")
    met = True
    for ours, theirs, least in TARGETS:
        ratio = rates[ours] / rates[theirs] if {ours, theirs} <= rates.keys() else None
        print(f"| {ours} | {theirs} | {'not run' if ratio is None else f'{ratio:.2f}'} | {least} |")
        met &= ratio is None or ratio >= least
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("-m", "--model", type=Path, default=BUNDLED_MODEL)
    parser.add_argument("--compare", type=Path, nargs="*", default=[], metavar="MODEL", help="more models for the plot")
    parser.add_argument("--plot", type=Path, default=Path("speed.svg"), help="of F1 against speed (default: speed.svg)")
    parser.add_argument(
        "--tupa", nargs=2, metavar=("PYTHON", "MODEL"), help="a Python that has TUPA, and a model of it"
    )
    parser.add_argument("--spacy", metavar="PIPELINE", help="en_core_web_sm, by name or folder")
    parser.add_argument("--ucca", metavar="FOLDER", help="where `pip install --no-deps --target` put ucca 1.1.5")
    parser.add_argument("--lines", type=int, default=12_000, help="of each text (default: 12,000)")
    arguments = parser.parse_args()
    texts = {name: read_lines(arguments.text, name, arguments.lines) for name in LANGUAGES}

    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rates = (
            time_parsing(texts, arguments, scratch) | time_tools(arguments, scratch) | time_learning(arguments, scratch)
        )
        plot_models(rates, texts["en"], arguments, scratch)
    met = meets_targets(rates)

    gc.freeze()  # or one collection of all that the plot imported would count against some stage
    os.sched_setaffinity(0, CORES[:1])
    stages, positions = time_stages(texts["en"][: arguments.lines // 2], Model(arguments.model))
    compare_with_matrix_rate(arguments.model, positions, stages.seconds["Encoder"])
    print("\n| Python API | |\n|---|--:|")
    for title, result in time_api(texts["en"], arguments.gold, arguments.model):
        print(f"| {title} | {result} |")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
