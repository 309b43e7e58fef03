"""CoNLL-U, as a source of tokens."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tupa_fast.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.text.segment import Line, from_tokens

_COMMENT = re.compile(r"#\s*(sent_id|text)\s*=\s*(.*\S)")
_ID = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\.\d+))?")


def read_sentence(lines: Sequence[Line], default_id: str) -> Sentence:
    """Surface tokens, as in the UCCA corpora: French "du" stays whole, and empty nodes are left out."""
    comments = {}
    tokens = []
    covered = 0
    for line in lines:
        if line.text.startswith("#"):
            if comment := _COMMENT.match(line.text):
                comments[comment[1]] = comment[2]
            continue
        columns = line.text.rstrip("\n").split("\t")
        number = _ID.fullmatch(columns[0])
        if not number or len(columns) < 2 or not columns[1].strip():
            raise TupaError(f"expected a token's number, a tab and its form on line {line.number}")
        if number[3]:
            continue
        if int(number[1]) == covered + 1:
            tokens.append(columns[1])
            covered = int(number[2] or number[1])
            inside = range(int(number[1]), covered + 1) if number[2] else range(0)
        elif not tokens or int(number[1]) not in inside:
            raise TupaError(f"expected token {covered + 1} on line {line.number}; is a blank line missing?")
    name, text = comments.get("sent_id", default_id), comments.get("text", "")
    offsets = _align(tokens, text)
    return from_tokens(name, tokens, text, offsets) if offsets else from_tokens(name, tokens)


def _align(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Offsets, provided that the text is just these tokens and white space."""
    offsets, done = [], 0
    for token in tokens:
        start = text.find(token, done)
        if start < 0 or text[done:start].strip():
            return None
        done = start + len(token)
        offsets.append((start, done))
    return None if text[done:].strip() else offsets
