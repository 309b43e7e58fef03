"""The jobs of training a model and of exporting it. They import PyTorch only when they are called."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, OverwritePolicy
from tupa_fast.parsing.pipeline import check_common_settings

if TYPE_CHECKING:
    from tupa_fast.training.recipe import Recipe
    from tupa_fast.training.trainer import EpochReport

FEWEST_BITS, MOST_BITS = 3, 6


def train_model(
    recipe: FileName | Recipe,
    run: FileName,
    *,
    data: FileName = ".",
    device: str = "auto",
    threads: int | None = None,
    force: bool = False,
    resume: bool = False,
    progress: bool = False,
    on_epoch: Callable[[EpochReport], object] | None = None,
) -> list[EpochReport]:
    """Train a recipe into a run folder, as `tupa-fast train` does. Gives a report of each epoch that it trained.

    It ends by calibrating the model's confidences on the dev sets.

    Args:
        recipe: A TOML file.
        run: The folder for the checkpoints.
        data: The folder from which the recipe's paths start.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU if PyTorch finds one.
        threads: How many threads PyTorch uses. The default is one per available core.
        force: Start again, though the folder holds a run.
        resume: Go on from the folder's latest checkpoint, or start if there is none.
        progress: Show progress bars on standard error.
        on_epoch: Is called with each report as soon as its epoch ends.
    """
    from tupa_fast.neural.checkpoint import BEST, LATEST
    from tupa_fast.neural.torch_setup import choose_device
    from tupa_fast.training.recipe import Recipe, read_recipe
    from tupa_fast.training.trainer import Trainer

    check_common_settings(None, device, threads, None)
    if force and resume:
        raise TupaError("force starts a run again and resume goes on with it, so give only one")
    checked = recipe if isinstance(recipe, Recipe) else read_recipe(Path(recipe))
    if not (force or resume) and any(Path(run, name).exists() for name in (BEST, LATEST)):
        raise TupaError(f"{run} holds a run; use --resume to go on with it, or --force to start again")
    reports = []
    for report in Trainer(checked, Path(data), Path(run), choose_device(device, threads), resume).train(progress):
        reports.append(report)
        if on_epoch:
            on_epoch(report)
    return reports


def export_model(
    run: FileName,
    output: FileName,
    *,
    bits: float | None = None,
    quantised: bool = True,
    single: bool = False,
    unfinished: bool = False,
    force: bool = False,
) -> None:
    """Write a run's best checkpoint, or its ensemble, as one model file, as `tupa-fast export` does.

    Args:
        bits: Store the weights in about so many bits, from 3 to 6, for a smaller file.
        quantised: If false, keep 32-bit weights.
        single: Take the best checkpoint alone, and not the ensemble.
        unfinished: Take the best so far from a run that has not ended.
        force: Replace an existing file.
    """
    from tupa_fast.exporting.export import export

    if bits is not None and not (quantised and FEWEST_BITS <= bits <= MOST_BITS):
        raise TupaError(f"bits must be from {FEWEST_BITS} to {MOST_BITS}, and applies only to a quantised model")
    OverwritePolicy(Path(run).glob("*.pt"), force).check(Path(output))
    export(Path(run), Path(output), quantised, unfinished, single, bits)
