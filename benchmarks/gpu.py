"""Speed and accuracy on a GPU. `benchmarks/gpu.sh` installs what it needs, and runs it after the CUDA tests.

    python benchmarks/gpu.py TEXT GOLD [--ensemble MODEL STORE INPUT]

TEXT holds en.txt, compressed or not, with a sentence per line. GOLD is a folder of UCCA XML. The ensemble
is one of the paper's, with a store and the MRP or XML that it was made of. The exit status is 1 if a
target is missed.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from inside import time_stages
from measure import COMMAND, CORES, HEADING, print_row, read_lines, run, seconds, time_lines

from tupa_fast import Parser, evaluate, read_graphs
from tupa_fast.base.batching import by_tokens
from tupa_fast.graph import Sentence
from tupa_fast.neural.torch_setup import choose_device, mixed_precision
from tupa_fast.parsing.pipeline import GPU_BATCH_SIZE
from tupa_fast.runtime.gpu import start_cuda
from tupa_fast.runtime.model import BUNDLED_MODEL, Model
from tupa_fast.runtime.session import Device
from tupa_fast.text.segment import from_line
from tupa_fast.training.starting import restore

TARGET, ENSEMBLE_TARGET, F1_TOLERANCE = 300_000, 100_000, 0.1


def pytorch_rate(sentences: Sequence[Sentence], name: str) -> float:
    """The same weights and decoding loop, on one thread, without reading or writing."""
    device = choose_device(name)
    network = restore(BUNDLED_MODEL).to(device).eval()

    def parse(given: Sequence[Sentence]) -> None:
        with mixed_precision(device):
            for batch in by_tokens(given, GPU_BATCH_SIZE):
                network.classifiers[network.default_scheme].parse(batch, network.encode(batch))

    parse(sentences[:10])
    return sum(len(sentence.tokens) for sentence in sentences) / seconds(parse, sentences)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--ensemble", nargs=3, type=Path, metavar=("MODEL", "STORE", "INPUT"))
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda", help="cpu tries this script out")
    parser.add_argument("--lines", type=int, help="default: all")
    arguments = parser.parse_args()
    lines, device = read_lines(arguments.text, "en", arguments.lines), arguments.device
    sentences = [from_line("", line, None) for line in lines]

    print(HEADING)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parse = (*COMMAND, "parse", "--device", device, "-o", scratch / "out.mrp", "--force")
        tokenised = [" ".join(sentence.tokens) for sentence in sentences]
        met = (
            time_lines("Tokens to MRP", lambda path: (*parse, path, "--from", "tokens"), tokenised, scratch, CORES)
            >= TARGET
        )
        time_lines("Raw lines to MRP", lambda path: (*parse, path, "--from", "lines"), lines, scratch, CORES)
        if arguments.ensemble:
            model, store, source = arguments.ensemble
            graphs = list(read_graphs(source))
            (scratch / "one.mrp").write_text(graphs[0].to_mrp())
            start_up, whole = (
                run(*parse, path, "-m", model, "--vectors", store, cores=CORES)
                for path in (scratch / "one.mrp", source)
            )
            tokens = sum(len(graph.tokens) for graph in graphs)
            met &= print_row("The ensemble, from a store", tokens, start_up.seconds, whole) >= ENSEMBLE_TARGET
    print(f"| Plain PyTorch | | {pytorch_rate(sentences, device):,.0f} | | |")

    if device == "cuda":
        start_cuda()
    time_stages(lines, Model(BUNDLED_MODEL, Device(device)), GPU_BATCH_SIZE)
    gold = list(read_graphs(arguments.gold))
    there, on_cpu = (
        100 * evaluate(Parser(device=name).parse_many(graph.sentence for graph in gold), gold).labeled.average.f1
        for name in (device, "cpu")
    )
    print(f"\nF1 is {there:.2f}, and {on_cpu:.2f} on the CPU.")
    return int(not met or abs(there - on_cpu) > F1_TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
