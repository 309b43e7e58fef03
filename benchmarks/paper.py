"""Tables 1 to 4 and Figure 3 of Pütz and Glocker (2019), for any embedder.

    python benchmarks/paper.py --corpora CORPORA --text TEXT --work WORK --embedder ELMO_EN ELMO_DE ELMO_FR

CORPORA holds en-wiki, en-20k, de-20k and fr-20k. TEXT holds en.txt, de.txt and fr.txt, compressed or
not, with a sentence per line. The defaults are the paper's sizes, which want a GPU; the other options
scale them down. If the script is stopped, the same command goes on from where it was.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from tupa_fast import Parser, embed_files, evaluate, export_model, read_graphs, train_model
from tupa_fast.base.files import replacing
from tupa_fast.base.hardware import available_cores
from tupa_fast.formats.sources import Source
from tupa_fast.neural.checkpoint import BEST, load_checkpoint
from tupa_fast.training.recipe import Recipe, read_recipe

RECIPES = Path(__file__).parents[1] / "export" / "recipes"
CORPORA = {"en": ("en-wiki", "en-20k"), "de": ("de-20k",), "fr": ("fr-20k",)}
PIPELINES = ("en_core_web_sm", "de_core_news_sm", "fr_core_news_md")


class Variant(NamedTuple):
    language: str = "en"
    features: str = "submission"
    non_terminals: str = "aggregated"
    silver: bool = True
    size: float = 1.0

    def __str__(self) -> str:
        data = "silver" if self.silver else "gold"
        return f"{self.language}-{self.features}-{self.non_terminals}-{data}-{self.size:g}"


TABLE_1 = {  # the paper's average, primary and remote F1
    "en-wiki/test": (Variant(), (73.5, 74.1, 42.5)),
    "en-20k/test": (Variant(), (70.9, 71.9, 29.6)),
    "de-20k/test": (Variant("de"), (78.1, 78.8, 40.8)),
    "fr-20k/test": (Variant("fr", silver=False), (45.6, 46.4, 0.0)),
}
TABLE_2 = {
    "Gold": {
        Variant(features=name, silver=False): f1 for name, f1 in (("full", 72.4), ("submission", 73.3), ("forms", 67.9))
    },
    "Silver + gold": {
        Variant(features=name): f1 for name, f1 in (("full", 73.9), ("submission", 74.4), ("forms", 68.8))
    },
}
TABLE_3 = {"Gold": (Variant("fr", silver=False), (45.6, 0.0)), "Silver + gold": (Variant("fr"), (55.7, 2.5))}
TABLE_4 = {
    kind.title(): {Variant(features="full", non_terminals=kind): full, Variant(non_terminals=kind): submission}
    for kind, full, submission in (("discrete", 72.3, 68.8), ("aggregated", 73.9, 74.4))
}


def prepare(arguments: argparse.Namespace) -> None:
    """Link the corpora into the work folder, and make the silver data and the vectors."""
    work = arguments.work
    for folder in ("silver", "vectors"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    for name in itertools.chain(*CORPORA.values()):
        if not (work / name).exists():
            (work / name).symlink_to((arguments.corpora / name).resolve(strict=True))
    embedders = dict(zip(CORPORA, itertools.cycle(arguments.embedder)))
    pipelines = dict(zip(CORPORA, arguments.syntax, strict=True))
    threads = arguments.threads * arguments.jobs

    def embed(name: str, embedder: str, language: str, *inputs: Path) -> None:
        store = work / "vectors" / f"{name}.h5"
        if not store.exists():
            embed_files(inputs, store, embedder=embedder, syntax=pipelines[language], threads=threads, resume=True)

    for language, names in CORPORA.items():
        silver = work / "silver" / f"paper-{language}.mrp"
        if not silver.exists():
            lines = Source(min(arguments.text.glob(f"{language}.txt*")), "lines").lines()
            text = silver.with_suffix(".txt")
            text.write_text("".join(line.text for line in itertools.islice(lines, arguments.silver)), "utf-8")
            Parser(lang=language, threads=threads).parse_files(text, silver, input_format="lines", resume=True)
        embed(
            language,
            embedders[language],
            language,
            silver,
            *sorted(split for name in names for split in work.glob(f"{name}/*/")),
        )
    if embedders["fr"] == embedders["de"] and not (work / "vectors/de-as-fr.h5").exists():
        (work / "vectors/de-as-fr.h5").symlink_to("de.h5")
    embed("de-as-fr", embedders["fr"], "de", work / "de-20k/train")


def recipe_for(variant: Variant, arguments: argparse.Namespace) -> Recipe:
    recipe = read_recipe(RECIPES / f"paper-{variant.language}.toml").model_dump(
        exclude={"network": {"slots", "flags", "nodes"}}
    )
    recipe["vectors"]["tags"] = variant.features == "full"
    recipe["network"] |= {"features": variant.features, "non_terminals": variant.non_terminals}
    for width in ("width", "child_width"):
        recipe["network"][width] = round(recipe["network"][width] * arguments.scale * variant.size)
    for stage, epochs in zip(recipe["stage"], arguments.epochs, strict=True):
        stage["train"] = [name for name in stage["train"] if variant.silver or not name.startswith("silver/")]
        stage["epochs"] = min(stage["epochs"], epochs)
        stage["batch_size"] *= arguments.batch_factor
        stage["head_rate"] *= arguments.batch_factor
        if stage["epoch_batches"]:
            stage["epoch_batches"] //= arguments.batch_factor
    return Recipe.model_validate(recipe)


def run_variant(arguments: argparse.Namespace, variant: Variant) -> dict[str, Any]:
    """Train and export an ensemble, and give its size and its scores on the sets that the tables want."""
    work, recipe = arguments.work, recipe_for(variant, arguments)
    run = work / "runs" / str(variant)
    results, model = run / "results.json", run / "ensemble.tupa"
    if not results.exists():
        report = functools.partial(print, variant, file=sys.stderr)
        train_model(recipe, run, data=work, threads=arguments.threads, resume=True, on_epoch=report)
        export_model(run, model, force=True)
        assert recipe.vectors
        parser = Parser(model, vectors=[work / name for name in recipe.vectors.stores], threads=arguments.threads)
        wanted = [
            name for name, (reported, _) in TABLE_1.items() if reported in (variant, variant._replace(silver=False))
        ]
        found: dict[str, Any] = {
            "parameters": sum(weight.numel() for weight in load_checkpoint(run / BEST)[0].parameters())
        }
        for name in (*recipe.dev, *wanted):
            gold = list(read_graphs(work / name))
            scores = evaluate(parser.parse_many(graph.sentence for graph in gold), gold).labeled
            found[name] = [100 * counts.f1 for counts in scores.by_name().values()]
        with replacing(results) as file:
            file.write(json.dumps(found).encode())
    return dict(json.loads(results.read_bytes()))


def print_table(title: str, columns: tuple[str, ...], rows: dict[str, list[tuple[float, float]]]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(f'{ours:.1f} ({theirs:.1f})' for ours, theirs in cells)} |")


def print_tables(results: dict[Variant, dict[str, Any]]) -> None:
    def on_dev(table: dict[str, dict[Variant, float]]) -> dict[str, list[tuple[float, float]]]:
        return {
            name: [(results[each]["en-wiki/dev"][0], f1) for each, f1 in row.items()] for name, row in table.items()
        }

    print("Labeled F1, with the paper's in brackets.")
    rows = {name: list(zip(results[each][name], f1s, strict=True)) for name, (each, f1s) in TABLE_1.items()}
    print_table("Table 1: the submission, on test", ("Average", "Primary", "Remote"), rows)
    print_table("Table 2: silver data, on English dev", ("Full", "Submission", "Forms only"), on_dev(TABLE_2))
    rows = {
        name: list(zip(results[each]["fr-20k/test"][::2], f1s, strict=True)) for name, (each, f1s) in TABLE_3.items()
    }
    print_table("Table 3: silver data, on French test", ("Average", "Remote"), rows)
    print_table("Table 4: non-terminals, on English dev", ("Full", "Submission"), on_dev(TABLE_4))


def plot_sizes(results: dict[Variant, dict[str, Any]], path: Path) -> None:
    points = sorted(
        (found["parameters"] / 1e6, found["en-wiki/dev"][0])
        for variant, found in results.items()
        if variant._replace(size=1.0) == Variant()
    )
    print("\nFigure 3:", "; ".join(f"{millions:.1f}M parameters {f1:.1f}" for millions, f1 in points), f"({path})")
    figure = Figure((5, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points, strict=True), "o-")
    axes.set(xlabel="Million parameters per ensemble member", ylabel="Labeled F1 on English dev", xlim=(0, None))
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--corpora", "--text", "--work"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--embedder", nargs="+", required=True, help="one for all, or one each for en, de and fr")
    parser.add_argument("--syntax", nargs=3, default=PIPELINES, metavar="PIPELINE", help="spaCy's, for en, de and fr")
    parser.add_argument("--silver", type=int, default=15_000, metavar="SENTENCES")
    parser.add_argument("--scale", type=float, default=1.0, help="times the paper's layer sizes")
    parser.add_argument("--sizes", type=float, nargs="*", default=(0.5, 2, 4), help="times those, for Figure 3")
    parser.add_argument("--epochs", type=int, nargs=2, default=(1000, 1000), help="the most for each stage")
    parser.add_argument("--batch-factor", type=int, default=1, help="times the paper's batch size and learning rate")
    parser.add_argument("--jobs", type=int, default=1, help="models to train at once")
    parser.add_argument("--threads", type=int, default=available_cores(), help="for each of them")
    arguments = parser.parse_args()
    if len(arguments.embedder) not in (1, len(CORPORA)):
        parser.error("give one embedder, or three")

    prepare(arguments)
    tested = [variant for variant, _ in (*TABLE_1.values(), *TABLE_3.values())]
    ablated = [variant for row in (*TABLE_2.values(), *TABLE_4.values()) for variant in row]
    variants = list(dict.fromkeys([*tested, *ablated, *(Variant(size=size) for size in arguments.sizes)]))
    with ProcessPoolExecutor(arguments.jobs, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        results = dict(zip(variants, pool.map(functools.partial(run_variant, arguments), variants), strict=True))
    print_tables(results)
    plot_sizes(results, arguments.work / "sizes.svg")


if __name__ == "__main__":
    main()
