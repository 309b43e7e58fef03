"""Rebuild the bundled models: distil them from the models of earlier releases.

    python export/build.py --corpora CORPORA --text TEXT --work WORK

docs/data.md says what CORPORA and TEXT hold. The results are WORK/default.tupa and WORK/accurate.tupa.
If the script is stopped, the same command goes on from where it was.
"""

from __future__ import annotations

import argparse
import functools
import itertools
import math
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tupa_fast import TupaError, export_model, train_model
from tupa_fast.base.files import replacing
from tupa_fast.formats.sources import Source
from tupa_fast.neural.checkpoint import TEACHER_OUTPUTS
from tupa_fast.runtime.model import BUNDLED
from tupa_fast.training.recipe import read_recipe

RECIPES = Path(__file__).parent / "recipes"
CORPORA = ("en-wiki", "de-20k", "fr-20k", "en-ewt", "de-20k-v2", "fr-20k-v2")
COMMITS = {"0.3.0": "e0c58f9", "0.4.0": "0562837"}  # of the releases
STARTS = (("default", "0.3.0"), ("default", "0.4.0"), ("accurate", "0.4.0"))
# How many lines of each text the teachers label.
LINES = {"en": 55_000, "de": 12_000, "fr": 11_000, "modern/en": 28_000, "modern/de": 4_000, "modern/fr": 5_000}
# The default model's run keeps the teachers' vectors as well, so it goes first and leaves the other nothing to label.
ORDER = ("small-teacher", "default", "accurate")
BITS = {"accurate": 4.0}  # so that the two bundled files fit in 40 MB
# Otherwise glibc hands each large tensor back to the kernel, and a CPU spends a sixth of its time on page faults.
KEEP_MEMORY = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={16 << 30}"


def prepare(corpora: Path, text: Path, work: Path, scale: float) -> None:
    """Put all that the recipes name into the work folder."""
    work.mkdir(parents=True, exist_ok=True)
    for name in CORPORA:
        if not (work / name).exists():
            (work / name).symlink_to((corpora / name).resolve(strict=True))
    for name, count in LINES.items():
        found = sorted(text.glob(f"{name}.txt*"))
        if not found:
            raise TupaError(f"{text} has no {name}.txt")
        lines = itertools.islice(Source(found[0], "lines").lines(), math.ceil(scale * count))
        head = work / "text" / f"{name}.txt"
        head.parent.mkdir(parents=True, exist_ok=True)
        head.write_text("".join(line.text for line in lines), "utf-8")
    for name, release in STARTS:
        if not (start := work / f"{name}-{release}.tupa").exists():
            with replacing(start) as file:
                blob = f"{COMMITS[release]}:tupa_fast/models/{name}.tupa"
                subprocess.run(["git", "show", blob], cwd=RECIPES, stdout=file, check=True)
    (work / TEACHER_OUTPUTS).mkdir(exist_ok=True)
    for name in BUNDLED:  # the students share one folder of the teachers' outputs
        if not (shared := work / "runs" / name / TEACHER_OUTPUTS).exists():
            shared.parent.mkdir(parents=True, exist_ok=True)
            shared.symlink_to((work / TEACHER_OUTPUTS).resolve())


def make_model(work: Path, scale: float, name: str) -> None:
    """Train one recipe and export it, unless that has been done."""
    model, run, recipe = work / f"{name}.tupa", work / "runs" / name, read_recipe(RECIPES / f"{name}.toml")
    if model.exists():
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
        resume=True,
        on_epoch=functools.partial(print, f"{name}:", flush=True),
    )
    export_model(run, model, bits=BITS.get(name))


def main() -> None:
    """Build both models."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--corpora", "--text", "--work"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1.0, help="times the students' text and batches, for a trial")
    arguments = parser.parse_args()
    work = arguments.work

    os.environ.setdefault("GLIBC_TUNABLES", KEEP_MEMORY)  # for the worker
    try:
        prepare(arguments.corpora, arguments.text, work, arguments.scale)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
            for name in ORDER:
                pool.submit(make_model, work, arguments.scale, name).result()
    except (TupaError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    print(f"Copy {work / 'default.tupa'} and {work / 'accurate.tupa'} to tupa_fast/models/ to bundle them.")


if __name__ == "__main__":
    main()
