"""Train a parser from a TOML recipe.

examples:
  tupa-fast train export/recipes/teacher-en.toml --data corpora/ -o run/
  tupa-fast train export/recipes/teacher-en.toml --data corpora/ -o run/ --resume
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tupa_fast.cli import options
from tupa_fast.errors import TupaError


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    from tupa_fast.embedding.devices import choose_device
    from tupa_fast.neural.checkpoint import BEST, LATEST
    from tupa_fast.training.recipe import read_recipe
    from tupa_fast.training.trainer import Trainer

    recipe = read_recipe(arguments.recipe)
    folder = arguments.output
    if not (arguments.force or arguments.resume) and any((folder / name).exists() for name in (BEST, LATEST)):
        raise TupaError(f"{folder} holds a run; use --resume to go on with it, or --force to start again")
    trainer = Trainer(
        recipe, arguments.data, folder, choose_device(arguments.device, arguments.threads), arguments.resume
    )
    measure = "F1" if recipe.choose_by == "f1" else "accuracy"
    for epoch in trainer.train(show_progress=sys.stderr.isatty()):
        dev = ", ".join(f"{name} {100 * score:.1f}" for name, score in epoch.dev.items())
        options.say(
            f"stage {epoch.stage}, epoch {epoch.epoch}: loss {epoch.loss:.3f}, "
            f"{epoch.tokens_per_second:,.0f} tokens/s, dev {measure} {dev}{' (best)' * epoch.is_best}"
        )
