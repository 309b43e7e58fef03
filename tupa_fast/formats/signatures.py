"""Noticing that a file is not in the format that it is being read as, so that it is refused and not misread."""

from __future__ import annotations

import re

_SIGNATURES = {
    "xml": re.compile(r"\s*<(?:\?xml\s|!DOCTYPE\s|!--|root[\s>])"),
    "mrp": re.compile(r'\s*\{\s*"[^"]*"\s*:'),
    "conllu": re.compile(r"#\s*(?:(?:sent_id|text|global\.columns)\s*=|new(?:doc|par)\b)|1(?:-\d+)?\t\S+\t\S+\t"),
    # Every word of the bracket view is inside a unit, and some unit is a parallel scene. A row's ID may come first.
    "brackets": re.compile(r"(?:[^\t]*+\t)?[^\w\[]*+(?=.*\[H[ #])\[[HLFGR][ #].*\][^\w\]]*+$"),
}
_WORD = re.compile(r"\w")


def apparent_format(line: str) -> str | None:
    """What the first line of a file shows: xml, mrp, conllu, brackets or text. None leaves it to the next line."""
    for format, signature in _SIGNATURES.items():
        if signature.match(line):
            return format
    return "text" if _WORD.search(line) and not line.startswith("#") else None
