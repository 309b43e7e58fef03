"""Graphs as the rows of a table, with a row for each scene or for each unit."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Iterable
from typing import Any

from tupa_fast._scenes import SCENE_COLUMNS, UNIT_COLUMNS, Reading
from tupa_fast._table_writer import write_rows
from tupa_fast.graph import Graph

DELIMITERS = {"csv": ",", "tsv": "\t"}
ROWS = {"scenes": (SCENE_COLUMNS, Reading.scene_rows), "units": (UNIT_COLUMNS, Reading.unit_rows)}
"""What a table may have a row for, with its columns and the method that gives a graph's rows."""


def scene_rows(graphs: Graph | Iterable[Graph]) -> list[dict[str, Any]]:
    """A dict for each scene, ready for `pandas.DataFrame`. A sentence without a scene has one too."""
    return _as_dicts(graphs, "scenes")


def unit_rows(graphs: Graph | Iterable[Graph]) -> list[dict[str, Any]]:
    """A dict for each unit, ready for `pandas.DataFrame`."""
    return _as_dicts(graphs, "units")


def table_header(format: str, rows: str) -> bytes:
    """The first line of a CSV or TSV file."""
    return write_rows([ROWS[rows][0]], DELIMITERS[format])


def written_table(first_line: bytes) -> tuple[str, str] | None:
    """The format and the rows of the table that starts with this line, if it is one that we write."""
    header = first_line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n"
    kinds = itertools.product(DELIMITERS, ROWS)
    return next((kind for kind in kinds if table_header(*kind) == header), None)


def write_table(format: str, rows: str, graph: Graph) -> bytes:
    """The lines of one graph in a CSV or TSV file. There is at least one, and each starts with the graph's ID."""
    return write_rows(ROWS[rows][1](graph.reading), DELIMITERS[format])


def _as_dicts(graphs: Graph | Iterable[Graph], rows: str) -> list[dict[str, Any]]:
    columns, rows_of = ROWS[rows]
    graphs = [graphs] if isinstance(graphs, Graph) else graphs
    return [dict(zip(columns, row, strict=False)) for graph in graphs for row in rows_of(graph.reading)]
