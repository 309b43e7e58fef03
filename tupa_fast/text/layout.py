"""Telling a line break that only wraps prose from one that ends a sentence."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from tupa_fast.base.batching import fill
from tupa_fast.text.marks import QUOTES, SPACED_STOPS
from tupa_fast.text.sentences import TITLES

Line = TypeVar("Line")

_ENDS_SENTENCE = re.compile(rf"[{SPACED_STOPS}][{QUOTES})\] ]{{0,4}}$")
_LIST_MARKER = re.compile(r"\s*(?:\d{1,3}[.)]|\(?[a-z]\)|[*•▪◦-]) ")
_NEVER_LAST = re.compile(r"the|an?|of|and|or|d(?:er|ie|en|em|es|e|u)|und|oder|l(?:e|a|es)|une?|et|«|.*,")
_CLOSING_MARK = re.compile(r"\s*[»;:!?]\s")  # French sets these off by a space, where a line may break
_INNER_END = re.compile(r"\w{3}[.!?] +[^\W\d]")
_LINES_IN_VIEW = 200
_LONG_LINE = 5_000  # fewer of those are in view
_CHARACTERS_IN_A_RUN = 100_000
_SURELY_A_WRAP, _WIDEST_WRAP = 55, 200
_NEARLY_FULL = 0.85
_WRAPPED_SHARE = 0.7


def continued_lines(lines: Iterable[Line], text_of: Callable[[Line], str]) -> Iterator[list[Line]]:
    """Group the lines of one paragraph into runs that no sentence leaves."""
    rest = iter(lines)
    run = list(itertools.islice(rest, 1))
    characters = 0
    for more in fill(rest, lambda line: max(len(text_of(line)), _LONG_LINE), _LINES_IN_VIEW * _LONG_LINE):
        texts = [text_of(line).rstrip() for line in (run[-1], *more)]
        for line, before, continues in zip(more, texts, _continues(texts), strict=False):
            # A paragraph without end is still handed on in parts, so that memory stays flat.
            characters += len(before)
            if not continues or _is_time_to_cut(before, len(run), characters):
                yield run
                run, characters = [], 0
            run.append(line)
    if run:
        yield run


def _is_time_to_cut(line: str, lines: int, characters: int) -> bool:
    """A long run ends after a line that surely ends a sentence, and a far longer one anywhere."""
    length = max(lines / _LINES_IN_VIEW, characters / _CHARACTERS_IN_A_RUN)
    return length > 50 or (length > 1 and bool(re.search(r"[a-z]{5}\.$", line[-6:])))


def _continues(lines: Sequence[str]) -> list[bool]:
    """For each line but the first, whether it may go on with the sentence before it."""
    pairs = list(itertools.pairwise(lines))
    width = max(map(len, lines))
    full = [len(before) + 1 + len(line.split(None, 1)[0]) > _NEARLY_FULL * width for before, line in pairs]
    has_capitals = any(line != line.lower() for line in lines)
    # Without a single sentence end, lines of like length are more likely a list than a paragraph.
    is_prose = any(_ENDS_SENTENCE.search(line[-5:]) or ". " in line for line in lines)
    unfinished = [
        (is_prose or (is_full and has_capitals)) and _is_unfinished(before, line, has_capitals)
        for (before, line), is_full in zip(pairs, full, strict=True)
    ]
    flows_on = any(_INNER_END.search(before) and before[-1].isalpha() for before, _ in pairs)
    fills_a_column = width <= _WIDEST_WRAP and sum(full) >= _WRAPPED_SHARE * len(pairs)
    is_wrapped = fills_a_column and (any(unfinished) or flows_on or (is_prose and width >= _SURELY_A_WRAP))
    wrapped = [is_wrapped and is_full for is_full in full]
    return [
        (is_unfinished or wraps) and not _starts_item(before, line, wraps)
        for (before, line), wraps, is_unfinished in zip(pairs, wrapped, unfinished, strict=True)
    ]


def _starts_item(before: str, line: str, wraps: bool) -> bool:
    """Whether the line starts an item of a list, and is no ordinal or last number of a wrapped sentence."""
    return bool(_LIST_MARKER.match(line)) and not (wraps and before[-1].isalpha() and "." in line[:4])


def _is_unfinished(before: str, line: str, has_capitals: bool) -> bool:
    """Whether the words themselves show that a sentence crosses this line break."""
    last_word = before.rsplit(None, 1)[-1]
    if _CLOSING_MARK.match(line + " "):
        return True
    if _ENDS_SENTENCE.search(before[-5:]) and not before.endswith(("...", "…")):
        return last_word[:-1] in TITLES
    return bool(_NEVER_LAST.fullmatch(last_word)) or (has_capitals and line.lstrip()[0].islower())
