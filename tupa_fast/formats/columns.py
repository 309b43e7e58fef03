"""What the readers of tables share: its lines, a row, and the choice of the columns that hold the text and the ID."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.formats.sources import Fields, Source
from tupa_fast.text.segment import Line

ROWS_IN_VIEW = 50
"""The columns are chosen by so many rows at the start of a table."""

_OBVIOUS_NAMES = """
    text texts sentence sentences review reviews comment comments content body message tweet review_text full_text
    texte satz sätze kommentar rezension inhalt phrase phrases commentaire avis contenu
"""
OBVIOUS_NAMES = frozenset(_OBVIOUS_NAMES.split())
_MOST_NAMES_LISTED = 30
_OPENING_FENCE = re.compile(r"```\w*\s*")


class Row(NamedTuple):
    """The two cells of a row that matter, and the line on which it starts. A bad row has an error instead."""

    line: int
    text: str = ""
    id: str = ""
    error: TupaError | None = None


def table_lines(source: Source) -> Iterator[Line]:
    """The lines from the first that is not blank, less a Markdown fence around them."""
    lines = itertools.dropwhile(lambda line: not line.text.strip(), source.lines())
    first = next(lines, None)
    if first is None:
        return
    if not _OPENING_FENCE.fullmatch(first.text):
        yield first
        yield from lines
        return
    held: list[Line] = []  # a fence and the blank lines after it, until more text shows that it is inside a cell
    for line in lines:
        if text := line.text.strip():
            yield from held
            held.clear()
        if held or text == "```":
            held.append(line)
        else:
            yield line


def folded(name: str) -> str:
    """A column's name without the differences that users overlook: case, spacing and the coding of accents."""
    return "_".join(unicodedata.normalize("NFC", name).lower().split())


def choose_columns(names: Sequence[str], sample: Sequence[Sequence[str]], fields: Fields) -> tuple[int, int | None]:
    """The places of the text's column and of the ID's. `sample` has the cells of the first rows."""
    id_column = _named_column(names, fields.id) if fields.id else None
    if fields.text:
        return _named_column(names, fields.text), id_column
    named = [column for column, name in enumerate(names) if name.strip() and column != id_column]
    cells = {column: "".join(row[column] for row in sample if column < len(row)).strip() for column in named}
    lettered = [column for column in named if has_letter(cells[column])]
    # A column of numbers is not the text, even if it is named "Review".
    possible = [column for column in named if has_letter(cells[column]) or not cells[column]]
    for found in (
        [column for column in possible if folded(names[column]) == "text"],
        [column for column in possible if folded(names[column]) in OBVIOUS_NAMES],
        lettered or named,
    ):
        if len(found) == 1:
            return found[0], id_column
    raise TupaError(f"name the column that holds the text with --text-field; the columns are {listed(names)}")


def has_letter(cell: str) -> bool:
    """Whether a cell is more than a number, a date or a blank."""
    return any(map(str.isalpha, cell))


def _named_column(names: Sequence[str], wanted: str) -> int:
    found = [column for column, name in enumerate(names) if name == wanted]
    found = found or [column for column, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(found) > 1:
        raise TupaError(f"{len(found)} columns are named {wanted!r}; rename the others")
    if not found:
        raise TupaError(f"no column is named {wanted!r}; the columns are {listed(names)}")
    return found[0]


def listed(names: Sequence[str]) -> str:
    """The names of columns, for a message."""
    shown = [repr(name.strip()[:40]) for name in names if name.strip()]
    return ", ".join(shown[:_MOST_NAMES_LISTED]) + " and more" * (len(shown) > _MOST_NAMES_LISTED) or "unnamed"
