"""How well a model's confidences predict its accuracy on gold corpora, and how they fall in unknown languages.

python benchmarks/confidence.py CORPORA/{en-wiki,en-20k,de-20k,fr-20k}/test
python benchmarks/confidence.py CORPORA/{en-ewt,en-20k-v2,de-20k-v2,fr-20k-v2}/test --scheme v2
"""

from __future__ import annotations

import argparse
import statistics
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from accuracy import percent

from tupa_fast import Graph, Parser, evaluate, read_graphs
from tupa_fast.scoring.verdicts import is_scored, right_edges

TRANSLATIONS = Path(__file__).with_name("translations.toml")
BINS = 10
COLUMNS = (
    "F1 by quarter of confidence",
    "Mean confidence",
    "Mean F1",
    "Edges' mean confidence",
    "Edges right",
    "Edges' calibration error",
)


def mean_confidence(graphs: Iterable[Graph]) -> str:
    return f"{100 * statistics.mean(graph.confidence or 0.0 for graph in graphs):.1f}"


def edge_cells(pairs: Sequence[tuple[Graph, Graph]]) -> list[str]:
    """The error is the mean gap between confidence and accuracy, over ten bins of confidence of equal width."""
    rows = []
    for guess, gold in pairs:
        assert guess.edge_confidences is not None
        scored = [is_scored(label, kind) for _, _, label, kind in guess.labelled_edges()]
        rows.append(np.stack([guess.edge_confidences, right_edges(guess, gold)])[:, np.array(scored, bool)])
    confidences, right = np.concatenate(rows, 1, dtype=float)
    gaps = np.bincount(np.minimum(BINS * confidences, BINS - 1).astype(int), confidences - right)
    return [f"{100 * share:.1f}" for share in (confidences.mean(), right.mean(), np.abs(gaps).sum() / len(right))]


def cells(parser: Parser, gold: Sequence[Graph]) -> list[str]:
    guessed = parser.parse_many(graph.sentence for graph in gold)
    pairs = sorted(zip(guessed, gold, strict=True), key=lambda pair: pair[0].confidence or 0.0)
    counts = [evaluate([guess], [graph]).labeled.average for guess, graph in pairs]
    quarters = (counts[len(counts) * number // 4 : len(counts) * (number + 1) // 4] for number in range(4))
    return [
        ", ".join(map(percent, quarters)),
        mean_confidence(guess for guess, _ in pairs),
        f"{100 * statistics.mean(each.f1 for each in counts):.1f}",
        *edge_cells(pairs),
    ]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (["", *header], ["---", *["--:"] * len(header)], *rows):
        print(f"| {' | '.join(row)} |")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("folders", nargs="+", type=Path)
    options.add_argument("-m", "--model")
    options.add_argument("--scheme")
    arguments = options.parse_args()
    parser = Parser(arguments.model, scheme=arguments.scheme)
    print_table(
        COLUMNS,
        ([folder.resolve().parent.name, *cells(parser, list(read_graphs(folder)))] for folder in arguments.folders),
    )
    print()
    translations = tomllib.loads(TRANSLATIONS.read_text("utf-8"))
    means = [mean_confidence(parser.parse_many(sentences)) for sentences in translations.values()]
    print_table(list(translations), [["Mean confidence", *means]])


if __name__ == "__main__":
    main()
