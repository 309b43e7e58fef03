"""UCCA graphs: the arrays that they are made of, and the units through which users explore them."""

from tupa_fast.graph.arrays import (
    IMPLICIT,
    LINK,
    LINKAGE,
    ORDINARY,
    PRIMARY,
    PUNCTUATION,
    REMOTE,
    TERMINAL,
    Graph,
    Label,
    NotATreeError,
    Remarks,
    Sentence,
    Syntax,
)

__all__ = [
    "IMPLICIT",
    "LINK",
    "LINKAGE",
    "ORDINARY",
    "PRIMARY",
    "PUNCTUATION",
    "REMOTE",
    "TERMINAL",
    "Graph",
    "Label",
    "NotATreeError",
    "Remarks",
    "Sentence",
    "Syntax",
]
