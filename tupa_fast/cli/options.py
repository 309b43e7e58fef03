"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tupa_fast.errors import TupaError
from tupa_fast.formats.sources import Source, find_sources
from tupa_fast.terminal import printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def add_input(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument(
        "inputs", nargs="*", default=["-"], metavar="INPUT", help="files, folders or globs (default: standard input)"
    )
    add_input_format(parser, formats)


def add_input_format(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument(
        "--from",
        dest="source_format",
        choices=formats,
        help=f"the input's format (default: by extension, and {formats[0]} for standard input)",
    )
    parser.add_argument("--encoding", type=_encoding, metavar="E", help="the input's encoding, if not UTF-8")
    parser.set_defaults(source_formats=formats)


def sources(arguments: argparse.Namespace, names: Sequence[str] | None = None) -> list[Source]:
    return find_sources(
        names or arguments.inputs, arguments.source_formats, arguments.source_format, arguments.encoding
    )


def add_force(parser: argparse.ArgumentParser | argparse._MutuallyExclusiveGroup) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite existing output")


def refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise TupaError(f"{path} exists; use --force to overwrite it")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected I/N with I from 1 to N, not {text!r}")
    return int(match[1]), int(match[2])


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name
