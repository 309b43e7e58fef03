"""The bracket view: one line per graph, with the tokens in their order.

    [H [A Kim] [P#1 gave] [A it] [P#1 up]] [L and] [H [A* Kim] [P left]] .

A star marks a remote edge. A number ties together the parts of a discontinuous unit. An implicit
unit is shown as ∅, and the categories of one edge are joined by plus signs.
"""

from __future__ import annotations

import unicodedata

from tupa_fast._bracket_writer import bracket_line
from tupa_fast.base.escaping import printable
from tupa_fast.graph import Graph


def write_brackets(graph: Graph) -> str:
    """A graph as one line of labelled brackets."""
    return printable(unicodedata.normalize("NFC", bracket_line(graph)))
