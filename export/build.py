"""Rebuild the bundled models: train teachers on the gold, and distil both models from them.

    python export/build.py --corpora CORPORA --text TEXT --work WORK

docs/data.md says what CORPORA and TEXT hold. The results are WORK/default.tupa and WORK/accurate.tupa.
If the script is stopped, the same command goes on from where it was.
"""

from __future__ import annotations

import argparse
import functools
import math
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tupa_fast import TupaError, export_model, train_model
from tupa_fast.base.files import replacing
from tupa_fast.base.hardware import available_cores
from tupa_fast.formats.sources import Source
from tupa_fast.neural.checkpoint import FINISHED, TEACHER_OUTPUTS
from tupa_fast.runtime.model import BUNDLED
from tupa_fast.training.recipe import read_recipe

RECIPES = Path(__file__).parent / "recipes"
CORPORA = ("en-wiki", "de-20k", "fr-20k", "en-ewt", "de-20k-v2", "fr-20k-v2")
RELEASE_0_4_0 = "0562837"
TEXTS = ("en", "de", "fr", "modern/en", "modern/de", "modern/fr")
TEACHERS = ("multilingual", "english")
BITS = {"accurate": 4.0}  # so that the two bundled files fit in 40 MB
# Otherwise glibc hands each large tensor back to the kernel, and a CPU spends a sixth of its time on page faults.
KEEP_MEMORY = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={16 << 30}"


def prepare(corpora: Path, text: Path, work: Path, scale: float) -> None:
    """Put all that the recipes name into the work folder."""
    work.mkdir(parents=True, exist_ok=True)
    for name in CORPORA:
        if not (work / name).exists():
            (work / name).symlink_to((corpora / name).resolve(strict=True))
    for name in TEXTS:
        found = sorted(text.glob(f"{name}.txt*"))
        if not found:
            raise TupaError(f"{text} has no {name}.txt")
        lines = [line.text for line in Source(found[0], "lines").lines()]
        head = work / "text" / f"{name}.txt"
        head.parent.mkdir(parents=True, exist_ok=True)
        head.write_text("".join(lines[: math.ceil(scale * len(lines))]), "utf-8")
    (work / TEACHER_OUTPUTS).mkdir(exist_ok=True)
    for name in BUNDLED:
        # The students share one folder of the teachers' outputs.
        if not (shared := work / "runs" / name / TEACHER_OUTPUTS).exists():
            shared.parent.mkdir(parents=True, exist_ok=True)
            shared.symlink_to((work / TEACHER_OUTPUTS).resolve())
        if not (start := work / f"{name}-0.4.0.tupa").exists():
            with replacing(start) as file:
                blob = f"{RELEASE_0_4_0}:tupa_fast/models/{name}.tupa"
                subprocess.run(["git", "show", blob], cwd=RECIPES, stdout=file, check=True)


def train(work: Path, scale: float, name: str) -> None:
    """Train one recipe on half of the cores, unless that has been done."""
    run, recipe = work / "runs" / name, read_recipe(RECIPES / f"{name}.toml")
    if (run / FINISHED).exists():
        return
    stages = tuple(
        stage.model_copy(update={"epoch_batches": math.ceil(scale * stage.epoch_batches)})
        if stage.epoch_batches
        else stage
        for stage in recipe.stage
    )
    train_model(
        recipe.model_copy(update={"stage": stages}),
        run,
        data=work,
        threads=max(1, available_cores() // 2),
        resume=True,
        on_epoch=functools.partial(print, f"{name}:", flush=True),
    )


def main() -> None:
    """Build both models."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--corpora", "--text", "--work"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1.0, help="times the text and the batches, for a trial")
    arguments = parser.parse_args()
    work = arguments.work

    os.environ.setdefault("GLIBC_TUNABLES", KEEP_MEMORY)  # for the workers
    try:
        prepare(arguments.corpora, arguments.text, work, arguments.scale)
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            for names in (TEACHERS, BUNDLED):
                list(pool.map(functools.partial(train, work, arguments.scale), names))
        for name in BUNDLED:
            export_model(work / "runs" / name, work / f"{name}.tupa", bits=BITS.get(name), force=True)
    except (TupaError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    print(f"Copy {work / 'default.tupa'} and {work / 'accurate.tupa'} to tupa_fast/models/ to bundle them.")


if __name__ == "__main__":
    main()
