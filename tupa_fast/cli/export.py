"""Export a run's best checkpoint, or its ensemble, as one model file.

example:
  tupa-fast export run/ -o mine.tupa
"""

from __future__ import annotations

import argparse
from pathlib import Path

from tupa_fast.cli import options
from tupa_fast.files import OverwritePolicy


def _bits(text: str) -> float:
    try:
        if 3 <= (bits := float(text)) <= 6:
            return bits
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number from 3 to 6, not {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.tupa")
    precision = parser.add_mutually_exclusive_group()
    precision.add_argument(
        "--bits", type=_bits, help="store weights in about so many bits, from 3 to 6, for a smaller file"
    )
    precision.add_argument("--float", action="store_true", help="keep 32-bit weights: four times as large, and slower")
    parser.add_argument("--unfinished", action="store_true", help="take the best so far from a run that has not ended")
    parser.add_argument("--single", action="store_true", help="take the best checkpoint alone, not the ensemble")
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> None:
    from tupa_fast.training.export import export

    OverwritePolicy(arguments.folder.glob("*.pt"), arguments.force).check(arguments.output)
    export(
        arguments.folder, arguments.output, not arguments.float, arguments.unfinished, arguments.single, arguments.bits
    )
    options.say(f"wrote {arguments.output} ({arguments.output.stat().st_size / 1e6:.1f} MB)")
