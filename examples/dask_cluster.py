"""Parse a file of lines on a Dask cluster, into numbered MRP files. Needs: pip install 'dask[distributed]'

python examples/dask_cluster.py corpus.txt out/ --workers 4
python examples/dask_cluster.py corpus.txt out/ --scheduler tcp://HOST:8786
"""

import argparse
import dataclasses
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from distributed import Client, as_completed

from tupa_fast import Parser


def parse_part(parser: Parser, first_line: int, lines: list[str]) -> tuple[int, str, int]:
    graphs = parser.parse_many(lines)
    renamed = (
        dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, id=str(number)))
        for number, graph in enumerate(graphs, first_line)
    )
    return first_line, "".join(graph.to_mrp() + "\n" for graph in renamed), os.getpid()


def parts(path: Path, size: int) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding="utf-8-sig") as file:
        for first_line in itertools.count(0, size):
            lines = [line.removesuffix("\n") for line in itertools.islice(file, size)]
            if not lines:
                return
            yield first_line, lines


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("input", type=Path)
    options.add_argument("output", type=Path, help="a new folder")
    options.add_argument("--scheduler", help="a running cluster's address (default: start a local one)")
    options.add_argument("--workers", type=int, default=2)
    options.add_argument("--lines", type=int, default=5000, help="per part")
    arguments = options.parse_args()
    arguments.output.mkdir()

    local = {"n_workers": arguments.workers, "threads_per_worker": 1, "dashboard_address": None}
    with Client(arguments.scheduler, **({} if arguments.scheduler else local)) as client:
        client.wait_for_workers(arguments.workers)
        parser = client.scatter(Parser(threads=1), broadcast=True)  # each worker loads the model once
        tasks = (
            client.submit(parse_part, parser, *part, pure=False) for part in parts(arguments.input, arguments.lines)
        )
        # Only a few parts are in flight, so that the corpus need not fit in memory.
        running = as_completed(itertools.islice(tasks, 2 * arguments.workers))
        processes = []
        for done in running:
            first_line, mrp, process = done.result()
            (arguments.output / f"{first_line}.mrp").write_text(mrp)
            processes.append(process)
            running.update(list(itertools.islice(tasks, 1)))
    print(f"{len(processes)} parts from {len(set(processes))} processes")


if __name__ == "__main__":
    main()
