"""CoNLL-U, as a source of tokens and of their dependency parse."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence

from tupa_fast.errors import TupaError
from tupa_fast.graph import Sentence, Syntax
from tupa_fast.text.segment import Line, from_tokens

_COMMENT = re.compile(r"#\s*(sent_id|text)\s*=\s*(.*\S)")
_ID = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\.\d+))?")
_ENTITY = re.compile(r"(?:^|\|)(?i:NER?|Entity_?Type)=(?:[BIESUL]-)([^|]+)")
_COLUMNS = 10


def read_sentence(lines: Sequence[Line], default_id: str) -> Sentence:
    """Surface tokens, as in the UCCA corpora: French "du" stays whole, and empty nodes are left out."""
    comments = {}
    tokens = []
    words: dict[str, tuple[int, list[str]]] = {}  # by ID: the token that it is or is part of, and its columns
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
        if not number[2]:
            words[number[1]] = len(tokens) - 1, [column.strip() for column in columns]
    name, text = comments.get("sent_id", default_id), comments.get("text", "")
    offsets = _align(tokens, text)
    sentence = from_tokens(name, tokens, text, offsets) if offsets else from_tokens(name, tokens)
    return dataclasses.replace(sentence, syntax=_syntax(words, len(tokens)))


def _syntax(words: dict[str, tuple[int, list[str]]], length: int) -> Syntax | None:
    """None unless every word has a head. A token of several words takes after the first whose head is outside it."""
    if not all(
        len(columns) >= _COLUMNS and (columns[6] == "0" or columns[6] in words) for _, columns in words.values()
    ):
        return None
    heads, tags = [0] * length, [("", "", "")] * length
    for token, columns in reversed(words.values()):
        head = token if columns[6] == "0" else words[columns[6]][0]
        if head != token or columns[6] == "0":
            entity = _ENTITY.search(columns[9])
            heads[token] = head - token
            tags[token] = (columns[3].strip("_"), columns[7].strip("_"), entity[1] if entity else "")
    return Syntax(heads, tags)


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
