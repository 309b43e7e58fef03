"""JSON Lines as a table: each line is an object, whose keys are the columns."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

from tupa_fast.base.errors import TupaError
from tupa_fast.formats.columns import ROWS_IN_VIEW, Row, choose_columns, table_lines
from tupa_fast.formats.sources import Source

# Numbers keep their spelling, so that an ID such as 1.10 stays itself. Python writes NaN for a missing value.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_ONE_PER_LINE = "JSON Lines has one whole object on each line"


class _ArrayError(TupaError):
    """A line that opens an array, which is how many programs save a table as JSON."""


def is_table(source: Source) -> bool:
    """Whether a file's first object is not MRP. That has nodes or a framework, or else an "id" and an "input"."""
    with contextlib.suppress(TupaError, OSError):  # the reader of MRP reports it
        for _, found in itertools.islice(_objects(source), ROWS_IN_VIEW) if source.can_be_reread else ():
            if isinstance(found, _ArrayError):
                return True
            if isinstance(found, dict):
                return found.keys().isdisjoint(("nodes", "framework")) and not found.keys() >= {"id", "input"}
    return False


def read_rows(source: Source) -> Iterator[Row]:
    """A row for each line that is not blank. A key that is missing or null is an empty cell."""
    objects = _objects(source)
    first = []
    for line, found in itertools.islice(objects, ROWS_IN_VIEW):
        first.append((line, found))
        if source.fields.text and isinstance(found, dict) and all(key in found for key in source.fields if key):
            break  # nothing is left to choose, and a program on a pipe may be waiting for its answer
    sample = [found for _, found in first if isinstance(found, dict)]
    if not first:
        return
    if not sample:
        raise TupaError(f"line {first[0][0]}: {first[0][1]}")
    keys = list(dict.fromkeys(itertools.chain.from_iterable(sample)))
    cells = [[_as_cell(found.get(key)) for key in keys] for found in sample]
    text_column, id_column = choose_columns(keys, cells, source.fields)
    wanted = [keys[column] for column in (text_column, id_column) if column is not None]
    for line, found in itertools.chain(first, objects):
        yield Row(line, error=found) if isinstance(found, TupaError) else _row(line, found, wanted)


def _as_cell(value: object) -> str:
    """A list or an object may well hold the text, so it counts as a column with letters when one is chosen."""
    return value if isinstance(value, str) else "nested" if isinstance(value, list | dict) else ""


def _row(line: int, found: dict[str, Any], keys: list[str]) -> Row:
    cells = []
    for key in keys:
        value = found.get(key)
        if not isinstance(value, str | None):
            return Row(line, error=TupaError(f"{key[:40]!r} must be a string, a number or null"))
        cells.append(value or "")
    return Row(line, cells[0], "".join(cells[1:]))


def _objects(source: Source) -> Iterator[tuple[int, dict[str, Any] | TupaError]]:
    """The number of each line that is not blank, with its object or with what is wrong with it."""
    for number, _, text in table_lines(source):
        if not text.strip():
            continue
        if text.lstrip().startswith("["):
            yield number, _ArrayError(f"{_ONE_PER_LINE}, and this is an array; with pandas, save it with lines=True")
            continue
        try:
            found = _DECODER.decode(source.check(text, number))
        except TupaError as error:
            yield number, error
        except (ValueError, RecursionError) as error:
            yield (
                number,
                TupaError(f"{_ONE_PER_LINE}, and this is not JSON or is cut off: {getattr(error, 'msg', error)}"),
            )
        else:
            yield number, found if isinstance(found, dict) else TupaError(f"{_ONE_PER_LINE}, and this is no object")
