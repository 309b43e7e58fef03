"""Rebuild the bundled models: train teachers, let them label raw text, and train students on that.

    python export/build.py --corpora CORPORA --text TEXT --work WORK

CORPORA holds en-wiki, de-20k and fr-20k, each with train/ and dev/. TEXT holds en.txt, de.txt and
fr.txt, compressed or not, with a sentence per line. The results are WORK/default.tupa and
WORK/accurate.tupa. If the script is stopped, the same command goes on from where it was.
"""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tupa_fast.files import replacing
from tupa_fast.hardware import available_cores

RECIPES = Path(__file__).parent / "recipes"
CORPORA = ("en-wiki", "de-20k", "fr-20k")
TEACHERS = {"teacher-en": ("en",), "teacher-de-fr": ("de", "fr")}
SENTENCES_FOR_THE_LARGE_TEACHER = {"en": 45_000, "de": 8_000, "fr": 7_000}
SENTENCES_FOR_THE_ACCURATE_MODEL = {"en": 20_000, "de": 6_000, "fr": 2_000}
ACCURATE_BITS = 3.05  # to fit 40 MB
# Otherwise glibc hands each large tensor back to the kernel, and a CPU spends a sixth of its time on page faults.
KEEP_MEMORY = f"glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={16 << 30}"


def tupa_fast(*arguments: object) -> None:
    command = [sys.executable, "-m", "tupa_fast", *map(str, arguments)]
    status = subprocess.call(command, env={"GLIBC_TUNABLES": KEEP_MEMORY} | dict(os.environ))
    if status:
        sys.exit(status)


def make_model(name: str, work: Path, threads: int, *export_options: object) -> Path:
    model, run = work / f"{name}.tupa", work / "runs" / name
    if not model.exists():
        tupa_fast("train", RECIPES / f"{name}.toml", "--data", work, "-o", run, "--threads", threads, "--resume")
        tupa_fast("export", run, "-o", model, *export_options)
    return model


def make_silver(teacher: str, texts: dict[str, Path], work: Path) -> None:
    model = make_model(teacher, work, max(1, available_cores() // len(TEACHERS)))
    for language in TEACHERS[teacher]:
        silver = work / "silver" / f"{language}.mrp"
        if not silver.exists():
            tupa_fast(
                "parse", texts[language], "--from", "lines", "--lang", language, "-m", model, "-o", silver, "--resume"
            )
        copy_head(silver, silver.with_stem(f"{language}-part"), SENTENCES_FOR_THE_LARGE_TEACHER[language])


def relabel_silver(model: Path, work: Path) -> None:
    for language, count in SENTENCES_FOR_THE_ACCURATE_MODEL.items():
        silver, head, relabelled = (work / "silver" / f"{language}{end}.mrp" for end in ("", "-head", "-default"))
        if not head.exists():
            copy_head(silver, head, count)
        if not relabelled.exists():
            tupa_fast("parse", head, "--lang", language, "-m", model, "-o", relabelled, "--resume")


def copy_head(source: Path, target: Path, count: int) -> None:
    with source.open("rb") as graphs, replacing(target) as head:
        head.writelines(itertools.islice(graphs, count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("--corpora", "--text", "--work"):
        parser.add_argument(name, type=Path, required=True)
    arguments = parser.parse_args()
    work = arguments.work

    texts = {}
    for language in (language for languages in TEACHERS.values() for language in languages):
        found = sorted(arguments.text.glob(f"{language}.txt*"))
        if not found:
            parser.error(f"{arguments.text} has no {language}.txt")
        texts[language] = found[0]
    for name in CORPORA:
        if not (arguments.corpora / name).is_dir():
            parser.error(f"{arguments.corpora} has no folder {name}")
        work.mkdir(parents=True, exist_ok=True)
        if not (work / name).exists():
            (work / name).symlink_to((arguments.corpora / name).resolve())

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda teacher: make_silver(teacher, texts, work), TEACHERS))
    for name in ("student", "teacher"):
        make_model(name, work, available_cores())
    default = make_model("default", work, available_cores())
    relabel_silver(default, work)
    accurate = make_model("accurate", work, available_cores(), "--bits", ACCURATE_BITS)
    print(f"Copy {default} and {accurate} to tupa_fast/models/ to bundle them.")


if __name__ == "__main__":
    main()
