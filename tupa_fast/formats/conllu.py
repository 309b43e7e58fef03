"""CoNLL-U and the UCCA corpora's CoNLL, as sources of tokens and of their dependency parse."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence, Syntax
from tupa_fast.text.segment import Line, from_tokens, with_types

_COMMENT = re.compile(r"#\s*(sent_id|text|format)\s*=\s*(.*\S)")
_NUMBERS = re.compile(r"(\d{1,9})(?:-(\d{1,9})|(\.\d+))?")
_ENTITY = re.compile(r"(?:^|\|)(?i:NER?|Entity_?Type)=(?:[BIESUL]-)([^|]+)")
_COLUMNS = 10
_ID, _FORM, _POS, _HEAD, _RELATION, _MISC = 0, 1, 3, 6, 7, 9

_Row = list[str]


class _Form(NamedTuple):
    """A form as the text has it, and the rows of the syntactic words in it."""

    text: str
    words: list[_Row]


def read_sentence(lines: Sequence[Line], default_id: str) -> Sentence:
    """The tokens of one block of lines, cut as in the UCCA corpora.

    A multiword token is cut into its words if they spell it, as "Do" and "n't" do, while French "du"
    stays whole. A form with spaces gives a token for each part. Empty nodes are left out.
    """
    comments = {found[1]: found[2] for line in lines if (found := _COMMENT.match(line.text))}
    tokens: list[str] = []
    words: list[tuple[range, _Row]] = []  # each with the positions of its form's tokens
    for form in _cut_multiword_tokens(_read_forms(lines)):
        first = len(tokens)
        tokens += form.text.split() or [""]
        words += [(range(first, len(tokens)), row) for row in form.words]
    name, text = comments.get("sent_id", default_id), comments.get("text", "")
    offsets = _align(tokens, text)
    sentence = from_tokens(name, tokens, text, offsets) if offsets else from_tokens(name, tokens)
    if comments.get("format") == "ucca":  # these files give each token's type as its part of speech
        types = {place: row[_POS] == "Punctuation" for places, row in words if row[_POS:] for place in places}
        sentence = with_types(sentence, types)
    return dataclasses.replace(sentence, syntax=_syntax(words, len(tokens)))


def _read_forms(lines: Sequence[Line]) -> list[_Form]:
    forms: list[_Form] = []
    covered, inside = 0, range(0)  # the last word number so far, and the numbers in the last multiword token
    previous: _Row = []
    for line in lines:
        if line.text.startswith("#"):
            continue
        row = [column.strip() for column in line.text.split("\t")]
        numbers = _NUMBERS.fullmatch(row[_ID])
        if not numbers or len(row) < 2 or not (row[_FORM] or len(row) >= _COLUMNS):
            raise TupaError(f"expected a token's number, a tab and its form on line {line.number}")
        # The UCCA corpora repeat a token's row for each of its remote parents.
        if numbers[3] or row[: _FORM + 1] == previous[: _FORM + 1]:
            continue
        previous = row
        if int(numbers[1]) == covered + 1:
            forms.append(_Form(row[_FORM], []))
            covered = int(numbers[2] or numbers[1])
            inside = range(int(numbers[1]), covered + 1) if numbers[2] else range(0)
        elif int(numbers[1]) not in inside:
            raise TupaError(f"expected token {covered + 1} on line {line.number}; is a blank line missing?")
        if not numbers[2]:
            forms[-1].words.append(row)
    return forms


def _cut_multiword_tokens(forms: Sequence[_Form]) -> Iterator[_Form]:
    for form in forms:
        if len(form.words) > 1 and "".join(row[_FORM] for row in form.words) == form.text:
            yield from (_Form(row[_FORM], [row]) for row in form.words)
        else:
            yield form


def _syntax(words: Sequence[tuple[range, _Row]], length: int) -> Syntax | None:
    """The dependency parse over the tokens, or None unless every word has a head.

    A token of several words takes after the first whose head is outside it. The later tokens of a
    form with spaces hang from its first.
    """
    token_of = {row[_ID]: places[0] for places, row in words}
    if not all(len(row) >= _COLUMNS and (row[_HEAD] == "0" or row[_HEAD] in token_of) for _, row in words):
        return None
    heads, tags = [0] * length, [("", "", "")] * length
    for (token, *rest), row in reversed(words):
        head = token if row[_HEAD] == "0" else token_of[row[_HEAD]]
        if head != token or row[_HEAD] == "0":
            found = _ENTITY.search(row[_MISC])
            part_of_speech, entity = row[_POS].strip("_"), found[1] if found else ""
            heads[token], tags[token] = head - token, (part_of_speech, row[_RELATION].strip("_"), entity)
            for later in rest:
                heads[later], tags[later] = token - later, (part_of_speech, "flat", entity)
    return Syntax(heads, tags)


def _align(tokens: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Each token's offsets in the text, or None unless the text is just these tokens and white space."""
    offsets, done = [], 0
    for token in tokens:
        start = text.find(token, done)
        if start < 0 or not token or text[done:start].strip():
            return None
        done = start + len(token)
        offsets.append((start, done))
    return None if text[done:].strip() else offsets
