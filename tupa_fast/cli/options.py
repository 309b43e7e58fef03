"""The flags and the messages that several commands share."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from tupa_fast.base.errors import TupaError, counted
from tupa_fast.base.escaping import printable
from tupa_fast.base.hardware import DEVICE_NAME
from tupa_fast.formats.paths import check_encoding, find_sources
from tupa_fast.formats.sources import Source
from tupa_fast.formats.tables import ROWS
from tupa_fast.jobs.graphs import OUTPUT_FORMATS
from tupa_fast.jobs.job import Summary
from tupa_fast.text.language import LANGUAGES


def say(message: str) -> None:
    """Print one line on standard error."""
    if sys.stderr:  # or else print would use standard output
        print(printable(message), file=sys.stderr)


def say_summary(arguments: argparse.Namespace, summary: Summary, noun: str) -> None:
    """Print a job's closing line, unless --quiet was given."""
    if not arguments.quiet:
        skipped = f"; skipped {counted(summary.skipped, 'bad record')}" if summary.skipped else ""
        say(
            f"{counted(summary.written, noun)}, {counted(summary.tokens, 'token')} in {summary.seconds:.2f} s "
            f"({summary.tokens / summary.seconds:,.0f} tokens/s){skipped}"
        )


def add_input(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """Add the inputs, with their format and encoding."""
    parser.add_argument(
        "inputs", nargs="*", default=["-"], metavar="INPUT", help="files, folders or globs (default: standard input)"
    )
    add_input_format(parser, formats)


def add_input_format(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    """Add --from and --encoding. The first format is the default for standard input."""
    parser.add_argument(
        "--from",
        dest="source_format",
        choices=formats,
        help=f"the input's format (default: by extension, and {formats[0]} for standard input)",
    )
    parser.add_argument("--encoding", type=_encoding, metavar="E", help="the input's encoding, if not UTF-8")
    parser.set_defaults(source_formats=formats)


def add_fields(parser: argparse.ArgumentParser) -> None:
    """Add the flags that name the columns of an input table."""
    parser.add_argument(
        "--text-field", metavar="NAME", help="a table's column of text (default: a lone or obviously named one)"
    )
    parser.add_argument("--id-field", metavar="NAME", help="a table's column of IDs (default: the rows are numbered)")


def sources(arguments: argparse.Namespace, names: Sequence[str] | None = None) -> list[Source]:
    """The files of the command's inputs, or of other names that are read in the same way."""
    return find_sources(
        names or arguments.inputs, arguments.source_formats, arguments.source_format, arguments.encoding
    )


def add_graph_output(parser: argparse.ArgumentParser) -> None:
    """Add the flags that say where graphs go."""
    parser.add_argument(
        "-o", "--output", "--outdir", default="-", metavar="OUT", help="a file or a folder (default: standard output)"
    )
    parser.add_argument(
        "--to",
        choices=OUTPUT_FORMATS,
        help="the output's format (default: by extension; xml for a folder; else brackets)",
    )
    parser.add_argument("--rows", choices=ROWS, help="what an output table has a row for (default: scenes)")
    parser.add_argument("-p", "--prefix", default="", help="put this before the name of each file in an output folder")


def add_job(parser: argparse.ArgumentParser) -> None:
    """Add the flags of every job, which `job_keywords` reads."""
    existing = parser.add_mutually_exclusive_group()
    add_force(existing)
    existing.add_argument("--resume", action="store_true", help="go on with a run that was stopped or killed")
    parser.add_argument("--skip-bad", action="store_true", help="list bad records and go on, instead of stopping")
    parser.add_argument(
        "--shard", type=_shard, default=(1, 1), metavar="I/N", help="take every Nth record, from the Ith (1 to N)"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show neither progress nor the closing line")


def job_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_input` and `add_job`, as the keyword arguments that every job takes."""
    return {
        "input_format": arguments.source_format,
        "encoding": arguments.encoding,
        "force": arguments.force,
        "resume": arguments.resume,
        "skip_bad": arguments.skip_bad,
        "shard": arguments.shard,
        "progress": not arguments.quiet and bool(sys.stderr) and sys.stderr.isatty(),
    }


def add_force(parser: argparse.ArgumentParser | argparse._MutuallyExclusiveGroup) -> None:
    """Add --force."""
    parser.add_argument("--force", action="store_true", help="replace the output of an earlier run")


def add_language(parser: argparse.ArgumentParser) -> None:
    """Add --lang."""
    parser.add_argument("--lang", choices=LANGUAGES, help="the language, where the text's own words leave it in doubt")


def add_device(parser: argparse.ArgumentParser, default: str = "a GPU if there is one") -> None:
    """Add --device and --threads."""
    parser.add_argument(
        "--device", type=_device, default="auto", metavar="auto|cpu|cuda[:N]", help=f"default: {default}"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="default: one per available core")


def positive(text: str) -> int:
    """A flag's value as a whole number above 0."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(match[1]), int(match[2])


def _device(name: str) -> str:
    if not DEVICE_NAME.fullmatch(name):
        raise argparse.ArgumentTypeError(f"expected auto, cpu, cuda or cuda:N, not {name!r}")
    return name


def _encoding(name: str) -> str:
    try:
        check_encoding(name)
    except TupaError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name
