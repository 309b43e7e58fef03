"""Writing files that are either whole or absent."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: Path, sync: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, and move the result into place only on success. `sync` is for what took hours to make."""
    draft = draft_of(path)
    try:
        with blaming(path):
            with draft.open("wb") as file:
                yield file
                if sync:
                    to_disk(file)
            draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def draft_of(path: Path) -> Path:
    """Named after its target, so that the next attempt clears away what a killed one left."""
    return path.with_name(f".{path.name}.partial")


def to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Make errors name this file. A failed write, such as to a full disk, names none by itself."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise
