"""The time per token for which a parse holds Python's global lock, which caps what any number of threads can do.

    python benchmarks/serial.py TEXT

TEXT holds en.txt, compressed or not, with a sentence per line. py-spy samples the command from outside, and
counts the samples in which it holds the lock. A run on one line is taken off, as start-up.
"""

from __future__ import annotations

import argparse
import collections
import re
import sysconfig
import tempfile
from collections.abc import Sequence
from pathlib import Path

from measure import COMMAND, CORES, count_tokens, read_lines, run

SAMPLES_PER_SECOND = 500
SHOWN = 12


def seconds_holding_lock(lines: Sequence[str], scratch: Path, flags: Sequence[object]) -> dict[str, float]:
    """By the innermost Python function."""
    text, profile = scratch / "in.txt", scratch / "profile.txt"
    text.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    sampler = (Path(sysconfig.get_path("scripts"), "py-spy"), "record", "--gil", "--nonblocking", "--nolineno")
    parse = (*COMMAND, "parse", text, "--from", "lines", "--device", "cpu", "--threads", 1, *flags)
    output = ("-o", scratch / "out.mrp", "--force")
    run(*sampler, "--rate", SAMPLES_PER_SECOND, "--format", "raw", "-o", profile, "--", *parse, *output, cores=CORES)
    seconds: dict[str, float] = collections.defaultdict(float)
    # A sample that is taken while the stack changes can hold any bytes.
    for stack, samples in re.findall(r"(?m)^(.*) (\d+)$", profile.read_text(errors="replace")):
        seconds[stack.rpartition(";")[2]] += int(samples) / SAMPLES_PER_SECOND
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path)
    parser.add_argument("-m", "--model", default="default")
    parser.add_argument("--lines", type=int, default=60_000, help="(default: 60,000)")
    arguments = parser.parse_args()
    lines = read_lines(arguments.text, "en", arguments.lines)
    with tempfile.TemporaryDirectory() as scratch:
        start_up, whole = (
            seconds_holding_lock(part, Path(scratch), ("-m", arguments.model)) for part in (lines[:1], lines)
        )
    tokens = count_tokens(lines)
    per_token = collections.Counter({name: (seconds - start_up[name]) / tokens for name, seconds in whole.items()})
    print("| Function | µs per token |\n|---|--:|")
    for name, seconds in per_token.most_common(SHOWN):
        print(f"| {name} | {1e6 * seconds:.2f} |")
    serial = max(per_token.total(), 1 / SAMPLES_PER_SECOND / tokens)  # no less than can be measured
    print(f"\nOver {tokens:,} tokens, the lock is held for {1e6 * serial:.2f} µs per token,")
    print(f"so no number of threads can pass {1 / serial:,.0f} tokens/s.")


if __name__ == "__main__":
    main()
