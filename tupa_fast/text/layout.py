"""Telling a line break that only wraps prose from one that ends a sentence."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Line = TypeVar("Line")

_ENDS_SENTENCE = re.compile(r"[.!?…][\"'”“’»«)\] ]{0,4}$")
_LINES_IN_VIEW = 200
_WRAP_WIDTHS = range(20, 200)
_NEARLY_FULL = 0.85
_WRAPPED_SHARE = 0.7


def continued_lines(lines: Iterable[Line], text_of: Callable[[Line], str]) -> Iterator[list[Line]]:
    """Group the lines of one paragraph into runs that no sentence leaves."""
    rest = iter(lines)
    run = list(itertools.islice(rest, 1))
    while more := list(itertools.islice(rest, _LINES_IN_VIEW)):
        texts = [text_of(line).rstrip() for line in (run[-1], *more)]
        for line, before, continues in zip(more, texts, _continues(texts), strict=False):
            # A paragraph without end is still handed on in parts, so that memory stays flat.
            if not continues or (len(run) > _LINES_IN_VIEW and _ends_surely(before, len(run))):
                yield run
                run = []
            run.append(line)
    if run:
        yield run


def _ends_surely(line: str, lines_so_far: int) -> bool:
    return bool(re.search(r"[a-z]{5}\.$", line[-6:])) or lines_so_far > 50 * _LINES_IN_VIEW


def _continues(lines: Sequence[str]) -> list[bool]:
    """For each line but the first, whether it may go on with the sentence before it."""
    pairs = list(itertools.pairwise(lines))
    width = max(map(len, lines))
    full = [len(before) + 1 + len(line.split(None, 1)[0]) > _NEARLY_FULL * width for before, line in pairs]
    # Without a single sentence end, lines of like length are a list and not a paragraph.
    is_prose = any(_ENDS_SENTENCE.search(line[-5:]) or ". " in line for line in lines)
    is_wrapped = is_prose and width in _WRAP_WIDTHS and sum(full) >= _WRAPPED_SHARE * len(pairs)
    has_capitals = any(line.lstrip()[0].isupper() for line in lines)
    return [
        (is_wrapped and is_full)
        or (is_prose and has_capitals and line.lstrip()[0].islower() and not _ENDS_SENTENCE.search(before[-5:]))
        for (before, line), is_full in zip(pairs, full, strict=True)
    ]
