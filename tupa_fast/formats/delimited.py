"""CSV and TSV files as spreadsheets save them: finding the delimiter and the header, and checking each row."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from tupa_fast.base.errors import TupaError, counted, log
from tupa_fast.formats.cells import NO_DELIMITER, Cells, read_cells
from tupa_fast.formats.columns import (
    OBVIOUS_NAMES,
    ROWS_IN_VIEW,
    Row,
    choose_columns,
    folded,
    has_letter,
    listed,
    table_lines,
)
from tupa_fast.formats.sources import LineError, Source
from tupa_fast.formats.tables import ROWS
from tupa_fast.text.segment import Line

_DELIMITERS = "\t;,|"  # where two fit equally well, the earlier is less likely to be part of the text
_DECLARATION = re.compile(r'"?sep=([^\w"\n])"?[,;\t]*\s*', re.IGNORECASE)
_RULE = re.compile(r"[-–—=:\s]+")  # under a header, as in Markdown or in a row for units that has none
_LINES_IN_VIEW = 4 * ROWS_IN_VIEW
_MOST_WORDS_IN_A_NAME = 4
_MOST_TITLE_LINES = 10


class _Header(NamedTuple):
    """The row that names the columns, and the delimiter by which it was cut."""

    delimiter: str
    line: int
    names: list[str]


def read_rows(source: Source, warn: bool) -> Iterator[Row]:
    """The rows below the header, less empty ones. `warn` says what was left out above them."""
    lines = table_lines(source)
    start = list(itertools.islice(lines, _LINES_IN_VIEW))
    declared = _DECLARATION.fullmatch(start[0].text) if start else None
    start = list(itertools.dropwhile(lambda line: line.text.isspace(), start[1:] if declared else start))
    if not start:
        return
    header = _find_header(source, start, declared[1] if declared else _DELIMITERS)
    titles = [line for line in start if line.number < header.line and line.text.strip(_DELIMITERS + '" \n')]
    if titles and warn:
        log.warning(
            f"{source}: left out {counted(len(titles), 'line')} above the header, which is on line {header.line}"
        )
    rest = itertools.chain(start[header.line - start[0].number :], lines)
    if len(header.names) > 1:
        rows = read_cells(rest, header.delimiter)
    else:
        rows = read_cells(rest, "\t" if source.format == "tsv" else NO_DELIMITER, is_one_column=True)
    heading = next(rows)
    source.check(heading.raw, heading.line)
    if not source.fields.text and any(tuple(heading.values) == columns for columns, _ in ROWS.values()):
        raise TupaError("this is a table that tupa-fast wrote; to parse one of its columns, name it with --text-field")
    sample = list(itertools.islice(rows, ROWS_IN_VIEW))
    if sample and len(sample[0].values) > 1 and _RULE.fullmatch("".join(sample[0].values)):
        del sample[0]
    names = _all_names(heading, sample)
    text_column, id_column = choose_columns(names, [row.values for row in sample], source.fields)
    needed = 1 + max(text_column, id_column or 0)
    for line, raw, values in itertools.chain(sample, rows):
        if values == heading.values and len(values) > 1:  # joining files repeats the header
            continue
        try:
            source.check(raw, line)
            _check_width(values, needed, len(names))
        except TupaError as error:
            yield Row(line, error=error)
        else:
            yield Row(line, values[text_column], "" if id_column is None else values[id_column])


def _check_width(values: Sequence[str], needed: int, columns: int) -> None:
    """A row may lack cells that are not read, and may have further empty ones."""
    if len(values) < needed or any(map(str.strip, values[columns:])):
        raise TupaError(
            f"the row has {counted(len(values), 'cell')} and the header {columns}; "
            "a cell that holds the delimiter or a line break must be in quotation marks"
        )


def _all_names(heading: Cells, sample: Sequence[Cells]) -> list[str]:
    """R's write.table starts each row with a quoted name, for which its header has no cell."""
    width = len(heading.values)
    has_row_names = all(row.raw.startswith('"') and len(row.values) == width + 1 for row in sample)
    is_shifted = has_row_names and heading.raw.startswith('"') and any(row.values[-1] for row in sample)
    return ["", *heading.values] if is_shifted else heading.values


def _find_header(source: Source, lines: Sequence[Line], delimiters: str) -> _Header:
    """The row that has the text column's name and best fits the rows below, or else the first as wide as those."""
    readings = {delimiter: _leading_rows(lines, delimiter) for delimiter in delimiters}
    wanted = {folded(source.fields.text)} if source.fields.text else OBVIOUS_NAMES
    named = [
        _Header(delimiter, row.line, row.values)
        for delimiter, rows in readings.items()
        if (row := _row_naming(rows, wanted, is_guess=not source.fields.text))
    ]
    widest = _widest_header(readings)
    if named:
        best = max(named, key=lambda header: _fit(header, readings[header.delimiter]))
        if widest and not source.fields.text and _is_title_of(best, widest, readings[widest.delimiter]):
            return widest
        return best
    for line in lines:
        source.check(line.text, line.number)
    header = widest or _lone_header(lines, is_guess=not source.fields.text)
    if not source.fields.text and not all(map(_could_be_name, header.names)):
        raise LineError(
            f"expected a header, and found {listed(header.names)}; "
            "if those are the columns, name the text's with --text-field, or else add a header or use --from lines",
            header.line,
        )
    return header


def _leading_rows(lines: Sequence[Line], delimiter: str) -> list[Cells]:
    rows: list[Cells] = []
    with contextlib.suppress(LineError):  # the lines may end inside a cell, or the delimiter may be the wrong one
        rows.extend(read_cells(lines, delimiter))
    return rows


def _row_naming(rows: Sequence[Cells], wanted: Set[str], is_guess: bool) -> Cells | None:
    """The first row with one of the names, unless it is a title such as "Reviews" above a fuller one.

    If the names are only guessed, a row that follows one as full as itself is data, and no header.
    """
    naming = (
        place
        for place, row in enumerate(rows)
        if not wanted.isdisjoint(map(folded, row.values))
        # A text such as "Voice, text, video" has the name too, but few rows below it are cut by its commas.
        and (not place or len(row.values) == 1 or _mostly([len(below.values) > 1 for below in rows[place + 1 :]]))
    )
    place, following = next(naming, None), next(naming, None)
    if place is None:
        return None
    if following and all(_filled(row.values) < _filled(rows[following].values) for row in rows[:following]):
        is_title = _filled(rows[place].values) == 1 and all(map(_could_be_name, rows[following].values))
        place = following if is_title else place
    filled = max(2, _filled(rows[place].values))
    if is_guess and any(_filled(row.values) >= filled for row in rows[:place]):
        return None
    return rows[place]


def _fit(header: _Header, rows: Sequence[Cells]) -> tuple[bool, int, int, int]:
    """A header is likelier if it has several names, and then the more rows below it are just as wide."""
    as_wide = sum(row.line > header.line and len(row.values) == len(header.names) for row in rows)
    return _filled(header.names) > 1, as_wide, _filled(header.names), len(header.names)


def _is_title_of(named: _Header, header: _Header, rows: Sequence[Cells]) -> bool:
    """Whether a lone name such as "Reviews" stands above a table, and not above a column of texts with commas."""
    table = [row for row in rows if row.line >= header.line]
    return (
        _filled(named.names) == 1
        and named.line < header.line
        and all(map(_could_be_name, header.names))
        and f"{header.delimiter} " not in table[0].raw
        and all(_filled(row.values) == 1 for row in rows if row.line < header.line)
        and len(table) > 1
        and _mostly([_filled(row.values) > 1 for row in table[1:]])
    )


def _widest_header(readings: dict[str, list[Cells]]) -> _Header | None:
    """The first full row under the delimiter that cuts most rows into the same number of cells, if there is one."""
    best, most_rows = None, 0
    for delimiter, rows in readings.items():
        widths = [len(row.values) for row in rows]
        width = max(widths, key=widths.count, default=1)
        if width > 1 and widths.count(width) > max(most_rows, len(rows) // 2):
            full = [row for row in rows if len(row.values) == width]
            first = next((row for row in full if _filled(row.values) > 1 or not row.values[0]), full[0])
            if first is rows[0] or _filled(first.values) == 1 or all(map(_could_be_name, first.values)):
                best, most_rows = _Header(delimiter, first.line, first.values), widths.count(width)
    return best


def _lone_header(lines: Sequence[Line], is_guess: bool) -> _Header:
    """The first line, unless a single word soon after it may as well be the header, below a title."""
    first = lines[0].text.strip()
    for number, _, text in lines[1:_MOST_TITLE_LINES] if is_guess and " " in first else ():
        if len(text.split()) == 1 and _could_be_name(text):
            raise LineError(f"is the header {first[:40]!r} or {text.strip()[:40]!r}? Name it with --text-field", number)
    return _Header(NO_DELIMITER, lines[0].number, [first])


def _could_be_name(cell: str) -> bool:
    name = cell.strip()
    return not name or (has_letter(name) and len(name.split()) <= _MOST_WORDS_IN_A_NAME and name[-1] not in ".!?")


def _mostly(verdicts: Sequence[bool]) -> bool:
    return 2 * sum(verdicts) >= len(verdicts)


def _filled(values: Sequence[str]) -> int:
    return sum(bool(value.strip()) for value in values)
