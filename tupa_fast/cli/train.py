"""Train a parser from a TOML recipe.

examples:
  tupa-fast train recipe.toml --data corpora/ -o run/
  tupa-fast train recipe.toml --data corpora/ -o run/ --resume
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tupa_fast.cli import options
from tupa_fast.jobs.models import train_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    parser.add_argument("recipe", type=Path, metavar="RECIPE.toml")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN", help="a folder for checkpoints")
    parser.add_argument(
        "--data", type=Path, default=Path(), metavar="FOLDER", help="where the recipe's paths start (default: here)"
    )
    options.add_device(parser)
    existing = parser.add_mutually_exclusive_group()
    options.add_force(existing)
    existing.add_argument("--resume", action="store_true", help="go on from the run's latest checkpoint")


def run(arguments: argparse.Namespace) -> None:
    """Run the command."""
    train_model(
        arguments.recipe,
        arguments.output,
        data=arguments.data,
        device=arguments.device,
        threads=arguments.threads,
        force=arguments.force,
        resume=arguments.resume,
        progress=sys.stderr.isatty(),
        on_epoch=lambda report: options.say(str(report)),
    )
