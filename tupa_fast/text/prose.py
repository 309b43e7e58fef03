"""Finding the paragraphs and sentences in a stream of lines, in memory that does not grow with the input."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tupa_fast._tokens import is_blank
from tupa_fast.text.splitter import bundled_splitter

LIKELY = 0.5
"""Raw text is cut where the chance that a sentence ends is above this."""
BLOCK = 150_000
"""The splitter is given about so many new characters at a time."""

_CONTEXT = 15_000  # characters on each side of a cut, which is more than the splitter looks at
_LONGEST_UNCUT = 100_000  # a longer sentence is handed on in parts, so that the limits can refuse it at once
_PARAGRAPH_SEPARATOR = "\u2029"


class Line(NamedTuple):
    """A line of input, with its number from 1 and the offset at which it starts."""

    number: int
    origin: int
    text: str  # with its newline


def numbered_lines(text: str) -> Iterator[Line]:
    """The lines of a string, with their endings unchanged."""
    lines = io.StringIO(text, newline="").readlines()
    return map(Line, itertools.count(1), itertools.accumulate(map(len, lines), initial=0), lines)


def paragraphs(lines: Iterable[Line]) -> Iterator[Iterator[Line]]:
    """The runs of lines between blank lines and Unicode's paragraph separators."""
    groups = itertools.groupby(_at_separators(lines), lambda line: is_blank(line.text))
    return (group for blank, group in groups if not blank)


def spans(text: str, threshold: float) -> Iterable[tuple[int, int]]:
    """The start and end of each sentence in a string."""
    if len(text) <= BLOCK and "\n" not in text and "\r" not in text and _PARAGRAPH_SEPARATOR not in text:
        return bundled_splitter().spans(text, threshold)
    found = (each for paragraph in paragraphs(numbered_lines(text)) for each in sentences(paragraph, threshold))
    return ((start, start + len(sentence)) for _, start, sentence in found)


def sentences(paragraph: Iterable[Line], threshold: float) -> Iterator[tuple[int, int, str]]:
    """The line number, offset and text of each sentence. The cuts are those of the paragraph taken whole."""
    lines = iter(paragraph)
    first = next(lines)
    number, origin, text = first.number, first.origin, ""
    done = 0  # the sentences before this place in `text` have been given, and `number` is its line
    for block, is_last in _blocks(first, lines):
        text += block
        for start, end in bundled_splitter().spans(text, threshold):
            start = max(start, done)
            if start < end and (is_last or end <= len(text) - _CONTEXT or end - start > _LONGEST_UNCUT):
                yield number + text.count("\n", done, start), origin + start, text[start:end]
                number += text.count("\n", done, end)
                done = end
        # No sentence that is still to come starts this early, so anything before it is white space.
        skipped = max(done, len(text) - _CONTEXT - _LONGEST_UNCUT)
        number += text.count("\n", done, skipped)
        done = skipped
        dropped = max(0, done - _CONTEXT)
        origin, text, done = origin + dropped, text[dropped:], done - dropped


def _at_separators(lines: Iterable[Line]) -> Iterator[Line]:
    """The same lines, with a blank one in the place of each paragraph separator."""
    for line in lines:
        if _PARAGRAPH_SEPARATOR not in line.text:
            yield line
            continue
        origin = line.origin
        for place, part in enumerate(line.text.split(_PARAGRAPH_SEPARATOR)):
            if place:
                yield Line(line.number, origin, "")
            yield Line(line.number, origin, part)
            origin += len(part) + 1


def _blocks(first: Line, rest: Iterator[Line]) -> Iterator[tuple[str, bool]]:
    """The text of some lines in blocks, each with whether it is the last."""
    parts, length = [], 0
    for line in itertools.chain([first], rest):
        parts.append(line.text)
        length += len(line.text)
        if length > BLOCK:
            text = "".join(parts)
            *starts, last = range(0, length, BLOCK)
            yield from ((text[start : start + BLOCK], False) for start in starts)
            parts, length = [text[last:]], length - last
    yield "".join(parts), True
