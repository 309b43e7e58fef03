"""Reading one input file: its compression, its encoding and its lines."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import functools
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_LINE_CHARACTERS, MAX_XML_BYTES
from tupa_fast.formats.signatures import apparent_format
from tupa_fast.text.segment import Line

TEXT_FORMATS = ("text", "lines", "tokens")
GRAPH_FORMATS = ("mrp", "xml")
TABLE_FORMATS = ("csv", "tsv", "jsonl")
INPUT_FORMATS = (*TEXT_FORMATS, *GRAPH_FORMATS, "conllu", *TABLE_FORMATS)

DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
EXTENSIONS = {
    ".txt": "text",
    ".text": "text",
    ".xml": "xml",
    ".mrp": "mrp",
    ".jsonl": "mrp",
    ".json": "mrp",
    ".conllu": "conllu",
    ".conll": "conllu",
    ".csv": "csv",
    ".tsv": "tsv",
    ".ndjson": "jsonl",
}
JSON_EXTENSIONS = (".jsonl", ".json")
"""These name a table instead of MRP if the file's first line shows that."""
_USUAL_XML_BYTES = 1 << 16
# Undecodable bytes arrive as surrogates. NULs mean UTF-16 without its mark, or no text at all.
_MISREAD = re.compile("[\0\udc80-\udcff]")


class LineError(TupaError):
    """A fault on one line of a record that may have several."""

    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


class Fields(NamedTuple):
    """The names of a table's columns that hold the text and the ID, as far as the user gave them."""

    text: str | None = None
    id: str | None = None


NO_FIELDS = Fields()


@dataclass(frozen=True)
class Source:
    """A file, or standard input if `path` is None."""

    path: Path | None
    format: str
    encoding: str | None = None
    stem: str = "stdin"
    """What IDs start with, in formats that have none of their own."""
    is_declared: bool = False
    """Whether the user named this very input and its format, which then counts for more than its contents."""
    fields: Fields = NO_FIELDS

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @property
    def can_be_reread(self) -> bool:
        """Whether it is a regular file, and no pipe."""
        return self.path is not None and self.path.is_file()

    def document(self) -> bytes | str:
        """A whole XML file. It stays bytes if it is left to declare its own encoding."""
        with self.open() as file:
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
        apparent, number = None, 0
        with self.open() as file:
            text = io.TextIOWrapper(file, self._encoding(file.peek(4)), "surrogateescape")
            try:
                for number, line in enumerate(iter(functools.partial(text.readline, MAX_LINE_CHARACTERS + 1), ""), 1):
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise TupaError(f"line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters")
                    # Joining files leaves byte-order marks at the starts of later lines too.
                    line = line.removeprefix("\ufeff")
                    if apparent is None:
                        apparent = apparent_format(line)
                        self._check_format(apparent)
                    yield Line(number, 0, line)
            except UnicodeError:
                raise TupaError(f"line {number + 1} or soon after: {self._wrong_encoding()}") from None

    def check(self, text: str, first_line: int) -> str:
        """Give the text back, or refuse it if it holds bytes that the encoding does not explain."""
        if (not text.isascii() or "\0" in text) and (misread := _MISREAD.search(text)):
            raise LineError(self._wrong_encoding(), first_line + text.count("\n", 0, misread.start()))
        return text

    def _check_format(self, apparent: str | None) -> None:
        if apparent == "brackets":
            raise TupaError("this is the bracket view of graphs, which is never read back")
        if apparent is None or apparent == "text" or self.is_declared:
            return
        alike = ["mrp", "jsonl"] if apparent == "mrp" else [apparent]
        if self.format not in alike:
            raise TupaError(
                f"this looks like {' or '.join(alike)}, and not like {self.format}; use --from {'|'.join(alike)}"
            )

    def _wrong_encoding(self) -> str:
        return f"not {self.encoding or 'UTF-8'} text; name its encoding with --encoding, such as cp1252"

    def _encoding(self, start: bytes) -> str:
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not start.startswith(codecs.BOM_UTF32_LE):
            return "utf-16"
        return "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else self.encoding or "utf-8"

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The bytes, decompressed."""
        if self.path is None and sys.stdin is None:
            raise TupaError("it is closed")
        with open(0 if self.path is None else self.path, "rb", closefd=self.path is not None) as file:
            decompress = DECOMPRESSORS.get(self.path.suffix.lower()) if self.path else None
            try:
                yield decompress(file) if decompress else file
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise TupaError(f"cut off or damaged: {error}") from None
