"""A report of a GPU's speed, and of its agreement with the CPU. `benchmarks/gpu.sh` installs what it needs.

    python benchmarks/gpu.py [--text TEXT] [--gold GOLD] [--ensemble MODEL STORE INPUT] [--pytorch]

It makes up its own text, unless TEXT is given. The exit status is 1 if the GPU disagrees with the CPU.
"""

from __future__ import annotations

import argparse
import functools
import importlib.metadata
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnxruntime
from made_up import made_up_lines
from measure import COMMAND, CORES, HEADING, print_row, read_lines, run, seconds, time_lines
from stages import time_stages
from traffic import print_traffic

from tupa_fast import Graph, TupaError, evaluate, read_graphs
from tupa_fast.base.batching import by_tokens, fill
from tupa_fast.graph import Sentence
from tupa_fast.parsing.pipeline import CPU_BATCH_SIZE, GPU_BATCH_SIZE
from tupa_fast.runtime.cuda import start_cuda
from tupa_fast.runtime.model import BUNDLED, BUNDLED_MODEL, Model
from tupa_fast.runtime.session import Device
from tupa_fast.text.segment import from_line

LINES, LINES_ON_THE_CPU, LINES_IN_STAGES, LINES_TO_COMPARE = 300_000, 30_000, 30_000, 500
# On the CPU provider, half precision and 8 bits agree to about 98.5.
LEAST_AGREEMENT, F1_TOLERANCE = 96, 0.1


def print_setting(device: Device) -> None:
    card = "No card: the GPU's graphs on the CPU provider"
    if device.kind == "cuda":
        fields = "name,memory.total,driver_version"
        card = subprocess.getoutput(f"nvidia-smi --id=0 --query-gpu={fields} --format=csv,noheader")
    versions = f"tupa-fast {importlib.metadata.version('tupa-fast')}, ONNX Runtime {onnxruntime.__version__}"
    print(f"{card}; {len(CORES)} cores; {versions}.")


def parse(model: Model, sentences: Sequence[Sentence]) -> list[Graph]:
    size = min(GPU_BATCH_SIZE if model.device else CPU_BATCH_SIZE, model.most_tokens)
    return [graph for batch in fill(sentences, lambda each: len(each.tokens), size) for graph in model.parse(batch)]


def f1(guessed: Sequence[Graph], gold: Sequence[Graph]) -> float:
    return 100 * evaluate(guessed, gold).labeled.average.f1


def agrees(sentences: Sequence[Sentence], device: Device) -> bool:
    """Print a table of each bundled model's graphs, scored against its graphs on the CPU."""
    print("\n| Model | Scheme | F1 against the CPU's graphs | Mean difference in confidence |\n|---|---|--:|--:|")
    scores = []
    for name, path in BUNDLED.items():
        for scheme in ("v1", "v2"):
            there, on_cpu = (parse(Model(path, where, scheme), sentences) for where in (device, None))
            gaps = [abs((a.confidence or 0) - (b.confidence or 0)) for a, b in zip(there, on_cpu, strict=True)]
            scores.append(f1(there, on_cpu))
            print(f"| {name} | {scheme} | {scores[-1]:.1f} | {sum(gaps) / len(gaps):.3f} |", flush=True)
    return min(scores) >= LEAST_AGREEMENT


def scores_alike(folder: Path, device: Device) -> bool:
    gold = list(read_graphs(folder))
    sentences = [graph.sentence for graph in gold]
    there, on_cpu = (f1(parse(Model(BUNDLED_MODEL, where), sentences), gold) for where in (device, None))
    print(f"\nF1 on {folder.name} is {there:.2f}, and {on_cpu:.2f} on the CPU.")
    return abs(there - on_cpu) <= F1_TOLERANCE


def time_commands(lines: Sequence[str], ensemble: Sequence[Path] | None, device: Device) -> None:
    print(f"\n{HEADING}")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)

        def command(where: str, path: Path, *options: object) -> Sequence[object]:
            return *COMMAND, "parse", path, "--device", where, "-o", scratch / "out.mrp", "--force", *options

        def from_lines(where: str, path: Path) -> Sequence[object]:
            return command(where, path, "--from", "lines")

        time_lines("Raw lines to MRP", functools.partial(from_lines, device.kind), lines, scratch, CORES)
        time_lines(
            "The same on the CPU", functools.partial(from_lines, "cpu"), lines[:LINES_ON_THE_CPU], scratch, CORES
        )
        if ensemble:
            model, store, source = ensemble
            graphs = list(read_graphs(source))
            (scratch / "one.mrp").write_text(graphs[0].to_mrp(), "utf-8")
            start_up, whole = (
                run(*command(device.kind, path, "-m", model, "--vectors", store), cores=CORES)
                for path in (scratch / "one.mrp", source)
            )
            print_row("The ensemble, from a store", sum(len(graph.tokens) for graph in graphs), start_up.seconds, whole)


def pytorch_rate(sentences: Sequence[Sentence], name: str) -> float:
    """The same weights and decoding loop, on one thread, without reading or writing."""
    from tupa_fast.neural.torch_setup import choose_device, mixed_precision  # nothing else here needs PyTorch
    from tupa_fast.training.restoring import restore

    device = choose_device(name)
    network = restore(BUNDLED_MODEL).to(device).eval()

    def parse_in_pytorch(given: Sequence[Sentence]) -> None:
        with mixed_precision(device):
            for batch in by_tokens(given, GPU_BATCH_SIZE):
                network.classifiers[network.default_scheme].parse(batch, network.encode(batch))

    parse_in_pytorch(sentences[:10])
    return sum(len(sentence.tokens) for sentence in sentences) / seconds(parse_in_pytorch, sentences)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--text", type=Path, help="a folder with en.txt, compressed or not, with a sentence per line")
    parser.add_argument("--gold", type=Path, help="UCCA graphs of single sentences, on which to compare F1")
    parser.add_argument(
        "--ensemble",
        nargs=3,
        type=Path,
        metavar=("MODEL", "STORE", "INPUT"),
        help="one of the paper's ensembles, a store, and the MRP or XML that the store was made of",
    )
    parser.add_argument("--pytorch", action="store_true", help="also time the same network in PyTorch")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu tries this script out")
    parser.add_argument("--lines", type=int, default=LINES, help=f"default: {LINES}")
    arguments = parser.parse_args()
    device = Device(arguments.device)
    if device.kind == "cuda":
        start_cuda()
    lines = read_lines(arguments.text, "en", arguments.lines) if arguments.text else made_up_lines(arguments.lines)
    sentences = [from_line(str(number), line, None) for number, line in enumerate(lines[:LINES_IN_STAGES])]

    print_setting(device)
    agreed = agrees(sentences[:LINES_TO_COMPARE], device)
    if arguments.gold:
        agreed &= scores_alike(arguments.gold, device)
    time_commands(lines, arguments.ensemble, device)
    if arguments.pytorch:
        print(f"| Plain PyTorch | | {pytorch_rate(sentences, device.kind):,.0f} | | |")
    time_stages(lines[:LINES_IN_STAGES], Model(BUNDLED_MODEL, device), GPU_BATCH_SIZE)
    print_traffic(BUNDLED_MODEL, next(fill(sentences, lambda each: len(each.tokens), GPU_BATCH_SIZE)), device)
    print(f"\nThe GPU's graphs {'agree' if agreed else 'DO NOT agree'} with the CPU's.")
    return int(not agreed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except TupaError as error:
        sys.exit(str(error))
