"""Whether time and memory stay flat, and every graph valid, from a small input to all of some text.

    python benchmarks/soak.py TEXT [--cores N]

TEXT holds en.txt, de.txt and fr.txt, compressed or not, with a sentence per line.
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from measure import COMMAND, CORES, HEADING, count_tokens, print_row, read_lines, run

from tupa_fast.text.language import LANGUAGES

SMALLER_INPUTS = (400, 4_000, 20_000)  # lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("--cores", type=int, default=len(CORES), help="how many to use (default: all)")
    arguments = parser.parse_args()
    folder, cores = arguments.text, CORES[: arguments.cores]
    lines = [line for language in LANGUAGES for line in read_lines(folder, language, None)]
    with tempfile.TemporaryDirectory() as scratch:
        text, graphs = Path(scratch, "in.txt"), Path(scratch, "out.mrp")
        parse = (*COMMAND, "parse", text, "--from", "lines", "--device", "cpu", "-o", graphs, "--force")
        text.write_text(lines[0], "utf-8")
        start_up = min(run(*parse, cores=cores).seconds for _ in range(3))
        print(HEADING)
        for count in (*(count for count in SMALLER_INPUTS if count < len(lines)), len(lines)):
            chosen = lines[:: len(lines) // count][:count]
            text.write_text("".join(f"{line}\n" for line in chosen), "utf-8")
            print_row(f"{count:,} lines", count_tokens(chosen), start_up, run(*parse, cores=cores))
        print(f"\nvalidate: {run(*COMMAND, 'validate', graphs).report}", end="")  # which fails on any broken rule


if __name__ == "__main__":
    main()
