"""Arguments that several commands share."""

from __future__ import annotations

import argparse
import codecs
import re
import sys
from collections.abc import Sequence

from tupa_fast.formats.sources import Source, find_sources
from tupa_fast.hardware import DEVICE_NAME
from tupa_fast.terminal import printable
from tupa_fast.text.language import LANGUAGES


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


def add_language(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lang", choices=LANGUAGES, help="the language, where the text's own words leave it in doubt")


def add_device(parser: argparse.ArgumentParser, default: str = "a GPU if there is one") -> None:
    parser.add_argument(
        "--device", type=_device, default="auto", metavar="auto|cpu|cuda[:N]", help=f"default: {default}"
    )
    parser.add_argument("--threads", type=positive, metavar="N", help="default: one per available core")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def shard(text: str) -> tuple[int, int]:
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
        "a".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    # Files called Latin-1 are nearly always cp1252, which has quotes and € where Latin-1 has controls.
    return "cp1252" if codecs.lookup(name).name == "iso8859-1" else name
