"""A model's labeled F1 on gold corpora: overall, by category and by length, or on altered text.

python benchmarks/accuracy.py CORPORA/{en-wiki,en-20k,de-20k,fr-20k}/test
python benchmarks/accuracy.py CORPORA/{en-ewt,en-20k-v2,de-20k-v2,fr-20k-v2}/test --scheme v2
python benchmarks/accuracy.py CORPORA/{en-wiki,de-20k,fr-20k}/dev --altered
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from tupa_fast import Graph, Parser, Scores, evaluate, read_graphs
from tupa_fast.scoring.metric import Counts
from tupa_fast.training.alter import ALTERATIONS, UNDONE_BY_RECASING, with_tokens

RESAMPLES = 2000
LENGTHS = {"1 to 15": range(1, 16), "16 to 30": range(16, 31), "31 to 50": range(31, 51), "over 50": range(51, 10**6)}


def with_interval(counts: Sequence[Counts]) -> str:
    """F1, and its 95% interval from resampling the sentences."""
    rows = np.array([dataclasses.astuple(row) for row in counts])
    totals = rows[np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))].sum(1)
    low, high = np.percentile(200 * totals[:, 0] / totals[:, 1:].sum(1).clip(1), [2.5, 97.5])
    return f"{percent(counts)} ({low:.1f}–{high:.1f})"


def percent(counts: Iterable[Counts]) -> str:
    total = sum(counts, Counts())
    return f"{100 * total.f1:.1f}" if total.gold else "–"


def curly_quotes(graph: Graph, _: random.Random) -> Graph:
    """Not among the alterations of training, since the encoder never sees the difference."""
    marks = itertools.cycle("“”")
    return with_tokens(graph, [next(marks) if token == '"' else token.replace("'", "’") for token in graph.tokens])


def score(parser: Parser, gold: Sequence[Graph]) -> list[Scores]:
    guessed = parser.parse_many(graph.sentence for graph in gold)
    return [evaluate([guess], [graph]) for guess, graph in zip(guessed, gold, strict=True)]


def broken_down(parser: Parser, gold: Sequence[Graph]) -> dict[str, str]:
    scores = score(parser, gold)
    cells = {
        kind.title(): with_interval([each.labeled.by_name()[kind] for each in scores])
        for kind in ("average", "primary", "remote")
    }
    if any(each.implicit.guessed for each in scores):
        cells["Implicit"] = with_interval([each.implicit for each in scores])
    for category in "HLPSADTGCEQNRF":
        cells[f"Category {category}"] = percent(each.categories[category] for each in scores)
    for title, lengths in LENGTHS.items():
        within = (each for each, graph in zip(scores, gold, strict=True) if len(graph.tokens) in lengths)
        cells[f"Length {title}"] = percent(each.labeled.average for each in within)
    return cells


def altered(parser: Parser, gold: Sequence[Graph]) -> dict[str, str]:
    generator = random.Random(0)
    copies = {"Unaltered": gold} | {
        alter.__name__.replace("_", " ").capitalize(): [alter(graph, generator) for graph in gold]
        for alter in (curly_quotes, *UNDONE_BY_RECASING, *ALTERATIONS)
    }
    return {title: percent(each.labeled.average for each in score(parser, copy)) for title, copy in copies.items()}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("folders", nargs="+", type=Path)
    options.add_argument("-m", "--model")
    options.add_argument("--scheme")
    options.add_argument("--implicit", action="store_true", default=None)
    options.add_argument("--altered", action="store_true", help="score carelessly written copies of the text")
    arguments = options.parse_args()
    parser = Parser(arguments.model, scheme=arguments.scheme, implicit=arguments.implicit)
    column = altered if arguments.altered else broken_down
    columns = [column(parser, list(read_graphs(folder))) for folder in arguments.folders]
    print(f"| | {' | '.join(folder.resolve().parent.name for folder in arguments.folders)} |")
    print("|---|" + "--:|" * len(columns))
    for title in columns[0]:
        print(f"| {title} | {' | '.join(cells[title] for cells in columns)} |")


if __name__ == "__main__":
    main()
