"""Speed and memory of the paper's system at its real sizes, on one core: `embed`, `train` and `parse --vectors`.

    python benchmarks/stored.py TEXT WORK [--tupa PYTHON MODEL] [--syntax PIPELINE] [--encoder NAME]

ELMo has the released dimensions and random weights. The network has the paper's layer sizes, and is
trained just long enough to take about as many steps as a real one. WORK keeps the store and the models.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from pathlib import Path

import torch
from measure import COMMAND, HEADING, read_lines, time_lines, time_training, time_tupa

from tupa_fast import Parser, export_model, read_graphs
from tupa_fast.embedders.manylangs import RELEASED
from tupa_fast.runtime.model import Model

LINES = 600
TARGET_AGAINST_TUPA = 15
RECIPE = Path(__file__).parents[1] / "export" / "recipes" / "paper-en.toml"


def write_random_elmo(folder: Path, words: set[str]) -> None:
    """A folder as ELMoForManyLangs releases them."""
    embedder, encoder = RELEASED["token_embedder"], RELEASED["encoder"]
    filters, width, cell = sum(count for _, count in embedder["filters"]), encoder["projection_dim"], encoder["dim"]
    marks = ["<oov>", "<bos>", "<eos>", "<pad>", "<bow>", "<eow>"]
    vocabularies = {"word": [*marks, *sorted(words)], "char": [*marks, *sorted(set("".join(words)))]}
    tokens = {
        f"{kind}_emb_layer.embedding.weight": (len(vocabularies[kind]), embedder[f"{kind}_dim"])
        for kind in vocabularies
    }
    layers: dict[str, tuple[int, ...]] = {"projection": (width, embedder["word_dim"] + filters)}
    layers |= {
        f"convolutions.{n}": (count, embedder["char_dim"], size) for n, (size, count) in enumerate(embedder["filters"])
    }
    layers |= {f"highways._layers.{n}": (2 * filters, filters) for n in range(embedder["n_highway"])}
    cells = {"input_linearity.weight": (4 * cell, width), "state_linearity.weight": (4 * cell, width)}
    cells |= {"state_projection.weight": (width, cell)}
    stacks = [f"{direction}_layer_{n}" for direction in ("forward", "backward") for n in range(encoder["n_layers"])]
    files: dict[str, dict[str, tuple[int, ...]]] = {
        "token_embedder.pkl": tokens
        | {f"{name}.weight": size for name, size in layers.items()}
        | {f"{name}.bias": size[:1] for name, size in layers.items()},
        "encoder.pkl": {f"{stack}.{name}": size for stack in stacks for name, size in cells.items()}
        | {f"{stack}.state_linearity.bias": (4 * cell,) for stack in stacks},
    }
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    for name, sizes in files.items():
        torch.save({key: torch.randn(size) / size[-1] ** 0.5 for key, size in sizes.items()}, folder / name)
    for kind, symbols in vocabularies.items():
        (folder / f"{kind}.dic").write_text(
            "".join(f"{symbol}\t{row}\n" for row, symbol in enumerate(symbols)), "utf-8"
        )
    (folder / "config.json").write_text(json.dumps({"config_path": "cnn_50_100_512_4096_sample.json"}))


def short_recipe(work: Path, scale: float) -> str:
    """The paper's first stage, on the silver data alone, for five short epochs at a higher rate."""
    recipe = RECIPE.read_text("utf-8").rpartition("[[stage]]")[0]
    silver, store = (json.dumps([str(work / name)]) for name in ("silver.mrp", "store.h5"))
    for key, value in {
        "dev": json.dumps([str(work / "dev.mrp")]),
        "train": silver,
        "stores": store,
        "epochs": 5,
        "epoch_batches": round(80 * scale),
        "width": round(512 * scale),
        "child_width": round(256 * scale),
        "head_rate": 3e-4,
    }.items():
        recipe = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}".replace("\\", r"\\"), recipe)
    return recipe


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "--tupa", nargs=2, metavar=("PYTHON", "MODEL"), help="a Python that has TUPA, and a model of it"
    )
    parser.add_argument("--syntax", default="en_core_web_sm", metavar="PIPELINE")
    parser.add_argument("--encoder", metavar="NAME", help="a Hugging Face encoder to time too")
    parser.add_argument("--scale", type=float, default=1.0, help="times the network's sizes and batches, for a trial")
    arguments = parser.parse_args()
    work, lines = arguments.work.absolute(), read_lines(arguments.text, "en", LINES)
    work.mkdir(parents=True, exist_ok=True)
    (work / "silver.txt").write_text("\n".join(lines), "utf-8")
    Parser().parse_files(work / "silver.txt", work / "silver.mrp", input_format="lines", force=True)
    silver = list(read_graphs(work / "silver.mrp"))
    (work / "dev.mrp").write_text("".join(graph.to_mrp() + "\n" for graph in silver[:20]))
    write_random_elmo(work / "elmo", {token for graph in silver for token in graph.tokens})

    def time_embedder(title: str, embedder: object, given: list[str]) -> None:
        options = (
            "--from",
            "lines",
            "--embedder",
            embedder,
            "--syntax",
            arguments.syntax,
            "-o",
            work / "store.h5",
            "--force",
        )
        time_lines(f"`embed`, {title} and spaCy", lambda path: (*COMMAND, "embed", path, *options), given, work)

    def time_model(title: str, name: str, single: bool) -> float:
        export_model(work / "run", work / name, single=single, force=True)
        options = (
            "--from",
            "lines",
            "-m",
            work / name,
            "--vectors",
            work / "store.h5",
            "-o",
            work / "out.mrp",
            "--force",
        )
        rate = time_lines(f"`parse --vectors`, {title}", lambda path: (*COMMAND, "parse", path, *options), lines, work)
        graphs = list(read_graphs(work / "out.mrp"))
        steps = len(Model(work / name).system.trace(graphs).actions) / sum(len(graph.tokens) for graph in graphs)
        print(f"{title}: its graphs take {steps:.1f} actions per token", file=sys.stderr)
        return rate

    print(HEADING)
    if arguments.encoder:
        time_embedder(arguments.encoder, arguments.encoder, lines)
    time_embedder("ELMo", work / "elmo", lines)
    time_training("`train`", short_recipe(work, arguments.scale), work)
    rate = time_model("one model", "single.tupa", single=True)
    time_model("the ensemble", "ensemble.tupa", single=False)
    if not arguments.tupa:
        print("\nTUPA: not run")
        return 0
    ratio = rate / time_tupa(arguments.tupa[0], arguments.tupa[1], lines, work)
    print(f"\nOne model is {ratio:.0f} times as fast as TUPA; the target is {TARGET_AGAINST_TUPA}.")
    return int(ratio < TARGET_AGAINST_TUPA)


if __name__ == "__main__":
    sys.exit(main())
