"""Writing files safely: whole or absent, with their permissions kept, and never over an input."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

from tupa_fast.base.errors import TupaError

FileName = str | os.PathLike[str]
FileNames = FileName | Iterable[FileName]


class OverwritePolicy:
    """Which existing files a command may write over. Among `inputs`, None stands for standard input."""

    def __init__(self, inputs: Iterable[Path | None], force: bool, resume: bool = False) -> None:
        self.force, self.resume = force, resume
        self._inputs = {file_identity(path or 0) for path in inputs} - {None}

    def is_input(self, path: Path) -> bool:
        """Whether the file is one of the inputs, under any name."""
        return file_identity(path) in self._inputs

    def check(self, path: Path) -> bool:
        """Refuse a file that must stay, or else say whether it exists. A resumed run must then compare contents."""
        if not path.exists():
            return False
        if self.is_input(path):
            raise TupaError(f"{path} is an input, and is never overwritten")
        if not (self.force or self.resume):
            raise TupaError(f"{path} exists; use --force to overwrite it")
        return True


def name_list(names: FileNames) -> list[str]:
    """One file name or several, as a list of strings."""
    return [os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]


def file_identity(file: Path | int) -> Hashable | None:
    """What all names and descriptors of one regular file share. It is None for anything else, such as a pipe."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    if not status.st_ino:  # some network drives number no files
        return file if isinstance(file, int) else file.resolve()
    return status.st_dev, status.st_ino


def standard_output() -> TextIO:
    """`sys.stdout`, which Python sets to None if the process was started without it."""
    if sys.stdout is None:
        raise TupaError("standard output is closed")
    return sys.stdout


@contextlib.contextmanager
def replacing(path: Path, sync: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, and move the result into place only on success. `sync` waits until it is on the disk."""
    draft = draft_of(path)
    try:
        with blaming(path):
            with draft.open("wb") as file:
                inherit_permissions(draft, path)
                yield file
                if sync:
                    to_disk(file)
            move_into_place(draft, path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def create_file(folder: Path, name: str, contents: bytes) -> bool:
    """Make a file that is whole or absent at every moment. If the name is taken, change nothing and return False."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # the general way, below, works on every disk and says what is wrong
            _create_by_linking(folder, name, contents)
            return True
    if (folder / name).exists():
        return False
    with replacing(folder / name) as file:
        file.write(contents)
    return True


def _create_by_linking(folder: Path, name: str, contents: bytes) -> None:
    """Write a file that has no name, and then give it one. That changes the folder once, and a draft three times."""
    descriptor = os.open(folder, os.O_WRONLY | os.O_TMPFILE, 0o666)
    try:
        while contents:
            contents = contents[os.write(descriptor, contents) :]
        # Before Python 3.13, the link in /proc is followed only if a `src_dir_fd` is given. Its value is not used.
        os.link(f"/proc/self/fd/{descriptor}", f"{folder}/{name}", src_dir_fd=descriptor)
    finally:
        os.close(descriptor)


def draft_of(path: Path) -> Path:
    """A hidden name beside `path`. It is always the same, so the next attempt clears away what a killed one left."""
    return path.with_name(f".{path.name}.partial")


def inherit_permissions(draft: Path, path: Path) -> None:
    """Let nobody read a draft who may not read the file that it will replace. Its owner can still write to it."""
    with contextlib.suppress(OSError):  # there is no such file, or the disk keeps no permissions
        draft.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IRUSR | stat.S_IWUSR)


def move_into_place(draft: Path, path: Path) -> None:
    """Rename a finished draft. It takes the permissions of the file that it replaces."""
    with contextlib.suppress(OSError):  # there is no such file, or the disk keeps no permissions
        shutil.copymode(path, draft)
    draft.replace(path)


def to_disk(file: BinaryIO) -> None:
    """Wait until all that was written is on the disk."""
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
