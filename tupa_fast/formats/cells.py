"""Cutting the lines of a CSV or TSV file into cells, with the standard library's reader."""

from __future__ import annotations

import collections
import contextlib
import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tupa_fast.base.limits import MAX_LINE_CHARACTERS
from tupa_fast.formats.sources import LineError
from tupa_fast.text.segment import Line

NO_DELIMITER = "\udfff"
"""For a table of one column. No decoded text holds this character."""


class Cells(NamedTuple):
    """One row of a file: the line on which it starts, its text in the file, and its values."""

    line: int
    raw: str
    values: list[str]


class _Feed:
    """Hands lines to a csv reader, and keeps those of the current row so that they can be read again."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._lines = iter(lines)
        self._returned: collections.deque[Line] = collections.deque()
        self.taken: list[Line] = []
        self._characters = 0

    def __iter__(self) -> _Feed:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self._characters = len(line.text) + (self._characters if self.taken else 0)
        self.taken.append(line)
        if self._characters > MAX_LINE_CHARACTERS:
            raise csv.Error(f"the row passes the limit of {MAX_LINE_CHARACTERS:,} characters")
        return line.text

    def keep_one_line(self) -> None:
        """End the current row after its first line."""
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]


def read_cells(lines: Iterable[Line], delimiter: str, is_one_column: bool = False) -> Iterator[Cells]:
    """Each row that has a cell which is not blank. Bad quoting ends the reading, since rows can't be told apart.

    In a table of one column, a quoted blank counts too, since that is how pandas and R write an empty cell there.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    feed = _Feed(lines)
    reader = csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        feed.taken.clear()
        try:
            values = next(reader, None)
            if delimiter == "\t" and len(feed.taken) > 1 and "\t" in "".join(values or ()):
                raise csv.Error("a cell holds other rows")
        except csv.Error as error:
            if delimiter != "\t":
                cause = (
                    str(error) if "limit" in str(error) else 'a quotation mark is unbalanced; inside a cell, write ""'
                )
                raise LineError(cause, feed.taken[0].number) from None
            feed.keep_one_line()
            values = _otherwise_quoted(feed.taken[0].text)
        if values is None:
            return
        if any(map(str.strip, values)) or (is_one_column and feed.taken[0].text.startswith('"')):
            yield Cells(feed.taken[0].number, "".join([line.text for line in feed.taken]), values)


def _otherwise_quoted(line: str) -> list[str]:
    """The cells of a line of TSV that is not quoted as CSV is. R escapes with backslashes, and many quote nothing."""
    if '\\"' in line:
        with contextlib.suppress(csv.Error):
            return next(csv.reader([line], delimiter="\t", strict=True, escapechar="\\", doublequote=False))
    return line.removesuffix("\n").split("\t")
