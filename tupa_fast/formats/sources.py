"""From the names that users give to open files: folders, globs, compression and encodings."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import errno
import glob
import gzip
import io
import itertools
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tupa_fast.errors import TupaError
from tupa_fast.limits import MAX_LINE_CHARACTERS, MAX_XML_BYTES
from tupa_fast.text.segment import Line

TEXT_FORMATS = ("text", "lines", "tokens")
GRAPH_FORMATS = ("mrp", "xml")
INPUT_FORMATS = (*TEXT_FORMATS, *GRAPH_FORMATS, "conllu")
UNFINISHED_PREFIX = "UNFINISHED"

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
EXTENSIONS = {
    ".txt": "text",
    ".xml": "xml",
    ".mrp": "mrp",
    ".jsonl": "mrp",
    ".json": "mrp",
    ".conllu": "conllu",
    ".conll": "conllu",
}
_NUMBER = re.compile(r"\d+")
_USUAL_XML_BYTES = 1 << 16
# Undecodable bytes arrive as surrogates. NULs mean UTF-16 without its mark, or no text at all.
_MISREAD = re.compile("[\0\udc80-\udcff]")


class LineError(TupaError):
    """A fault on one line of a record that may have several."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Source:
    """A file, or standard input if `path` is None."""

    path: Path | None
    format: str
    encoding: str | None = None
    stem: str = "stdin"
    """What IDs start with, in formats that have none of their own."""

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @property
    def can_be_reread(self) -> bool:
        return self.path is not None and self.path.is_file()

    def document(self) -> bytes | str:
        """A whole XML file. It stays bytes if it is left to declare its own encoding."""
        with self._open() as file:
            contents = file.read(_USUAL_XML_BYTES)  # a read allocates all that it asks for
            if len(contents) == _USUAL_XML_BYTES:
                contents += file.read(MAX_XML_BYTES + 1 - _USUAL_XML_BYTES)
        if len(contents) > MAX_XML_BYTES:
            raise TupaError(f"larger than the limit of {MAX_XML_BYTES:,} bytes")
        if self.encoding is None and re.match(rb"<\?xml[^>]*encoding=.(?!(?i:utf))", contents):
            return contents
        encoding = self._encoding(contents)
        try:
            return contents.decode(encoding)
        except UnicodeDecodeError as error:
            line = contents.count(b"\n", 0, error.start) + 1
            raise TupaError(f"line {line}: {self._wrong_encoding()}") from None

    def lines(self) -> Iterator[Line]:
        """Lines as decoded. Pass each to `check` before using its text."""
        with self._open() as file:
            text = io.TextIOWrapper(file, self._encoding(file.peek(4)), "surrogateescape")
            for number in itertools.count(1):
                try:
                    line = text.readline(MAX_LINE_CHARACTERS + 1)
                except UnicodeError:
                    raise TupaError(f"line {number} or soon after: {self._wrong_encoding()}") from None
                if not line:
                    return
                if len(line) > MAX_LINE_CHARACTERS:
                    raise TupaError(f"line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
                # Joining files leaves byte-order marks at the starts of later lines too.
                yield Line(number, 0, line.removeprefix("\ufeff"))

    def check(self, text: str, first_line: int) -> str:
        if misread := _MISREAD.search(text):
            raise LineError(self._wrong_encoding(), first_line + text.count("\n", 0, misread.start()))
        return text

    def _wrong_encoding(self) -> str:
        return f"not {self.encoding or 'UTF-8'} text; name its encoding with --encoding, such as cp1252"

    def _encoding(self, start: bytes) -> str:
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not start.startswith(codecs.BOM_UTF32_LE):
            return "utf-16"
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else self.encoding or "utf-8"

    @contextlib.contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        with open(0 if self.path is None else self.path, "rb", closefd=self.path is not None) as file:
            decompress = DECOMPRESSORS.get(self.path.suffix.lower()) if self.path else None
            try:
                yield decompress(file) if decompress else file
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise TupaError(f"cut off or damaged: {error}") from None


def find_sources(
    names: Iterable[str | os.PathLike[str]],
    formats: Iterable[str],
    format: str | None = None,
    encoding: str | None = None,
) -> list[Source]:
    """Each file that the names stand for. `formats` are those the caller reads, the default first."""
    formats = list(formats)
    if format not in (None, *formats):
        raise TupaError(f"the format must be one of {', '.join(formats)}, not {format!r}")
    sources = []
    stems: dict[str, int] = {}
    for name in [os.fspath(name) for name in names]:
        if name == "-":
            sources.append(Source(None, format or formats[0], encoding))
            continue
        paths = [name] if Path(name).exists() else _in_order(glob.glob(name, recursive=True))  # noqa: PTH207
        if not paths:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        for path in map(Path, paths):
            for file in _files_in(path, formats, format) if path.is_dir() else [path]:
                found = format or _format_of(file)
                if found not in formats:
                    raise TupaError(
                        f"{file}: its name does not show a format that fits; use --from {'|'.join(formats)}"
                    )
                sources.append(Source(file, found, encoding, _new_stem(_uncompressed(file).stem, stems)))
    return sources


def _new_stem(stem: str, taken: dict[str, int]) -> str:
    """After news.en, the stem of news.de is news-2, so that their IDs differ."""
    new = stem
    while new in taken:
        taken[stem] += 1
        new = f"{stem}-{taken[stem]}"
    taken[new] = 1
    return new


def _files_in(folder: Path, formats: list[str], format: str | None) -> list[Path]:
    names = [entry.name for entry in os.scandir(folder) if not entry.name.startswith(".") and entry.is_file()]
    if any(name.startswith(UNFINISHED_PREFIX) and name.endswith(".resume") for name in names):
        raise TupaError(f"{folder}: the run that wrote this folder did not finish; repeat it with --resume")
    wanted = ("text", None) if format in TEXT_FORMATS else [format] if format else formats
    files = [folder / name for name in _in_order(names) if not name.endswith((".partial", ".resume"))]
    files = [file for file in files if _format_of(file) in wanted]
    if not files:
        raise TupaError(f"{folder}: no {format or ' or '.join(formats)} files directly in this folder")
    return files


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in DECOMPRESSORS else path


def _format_of(path: Path) -> str | None:
    return EXTENSIONS.get(path.suffix.lower()) or EXTENSIONS.get(_uncompressed(path).suffix.lower())


def _in_order(names: Iterable[str]) -> list[str]:
    """Sorted with numbers by value, so that 2.xml precedes 10.xml."""
    return sorted(names, key=lambda name: (_NUMBER.sub(lambda digits: digits[0].zfill(20), name), name))
