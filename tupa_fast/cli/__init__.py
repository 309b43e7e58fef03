"""The command line. Each command is a module with `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from tupa_fast.base.errors import TupaError, log
from tupa_fast.cli.options import say

_COMMANDS = ("parse", "evaluate", "convert", "merge", "validate", "draw", "embed", "train", "export")
_EXTRAS = dict.fromkeys(("torch", "transformers", "onnx", "pydantic"), "train") | {"spacy": "spacy"}
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _ArgumentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{self.prog}: {message} (see {self.prog} --help)")
        self.exit(2)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # too slow to import on every run

        print(f"tupa-fast {version('tupa-fast')}")
        parser.exit()


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"tupa-fast: {record.getMessage()}")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit status."""
    words = sys.argv[1:] if argv is None else argv
    # A command that is named is the only one to be imported, for a quicker start.
    arguments = _argument_parser(words[:1] if words and words[0] in _COMMANDS else _COMMANDS).parse_args(words)
    warnings = _Warnings()
    log.addHandler(warnings)
    try:
        return _run(arguments)
    finally:
        log.removeHandler(warnings)


def _argument_parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = _ArgumentParser(
        prog="tupa-fast",
        description="A fast UCCA semantic parser for English, German and French.",
        epilog='example:\n  echo "Kim came and left." | tupa-fast parse',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        module = importlib.import_module(f"{__name__}.{name}")
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    """Turn each failure that a user can cause into one line."""
    try:
        status: int = arguments.run(arguments) or 0
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python's last flush complains
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        say(f"tupa-fast: this command needs the {extra} extra; in a clone, run: pip install '.[{extra}]'")
    except (MemoryError, RuntimeError) as error:
        if type(error).__name__ not in ("MemoryError", "OutOfMemoryError"):  # the second is PyTorch's, on a GPU
            raise
        say("tupa-fast: out of memory; try a smaller batch size")
    except (TupaError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        say("; ".join([f"tupa-fast: {cause}", *getattr(error, "__notes__", ())]))
    return 1
