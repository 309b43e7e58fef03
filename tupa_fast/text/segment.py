"""Making `Sentence`s of prose, of lines and of given tokens."""

from __future__ import annotations

import dataclasses
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_TOKEN_CHARACTERS, check_sentence_length
from tupa_fast.graph import Sentence
from tupa_fast.text.language import pick_language
from tupa_fast.text.layout import continued_lines
from tupa_fast.text.marks import STOP_TOKENS
from tupa_fast.text.sentences import sentence_starts
from tupa_fast.text.tokens import is_punctuation, token_offsets

# Not every format character, as in tokens.py: soft hyphens and joiners stay inside their words.
_ODD_SPACE = re.compile(r"[^\S ]|[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_CLOSING_QUOTE = {'"': '"', "“": "”", "„": "“", "«": "»", "»": "«", "``": "''"}
_SENTENCES_PER_PASSAGE = 1000


class Line(NamedTuple):
    """A line of input, with its number from 1 and the offset at which it starts."""

    number: int
    origin: int
    text: str  # with its newline


class ProseSentence(NamedTuple):
    """A sentence found in prose. It is tokenised only if someone wants it."""

    id: str
    line: int
    origin: int
    text: str
    language: str

    def tokenise(self) -> Sentence:
        """The sentence, cut into tokens."""
        return _tokenise(self.id, self.text, _plain(self.text), [], self.language, self.origin)


def numbered_lines(text: str) -> Iterator[Line]:
    """The lines of a string, with their endings unchanged."""
    lines = io.StringIO(text, newline="").readlines()
    return map(Line, itertools.count(1), itertools.accumulate(map(len, lines), initial=0), lines)


def from_line(name: str, text: str, lang: str | None) -> Sentence:
    """One passage of the whole text, however many sentences it has."""
    plain = _plain(text)
    language = pick_language(plain, lang)
    if "\n" in text:
        starts = [found.origin for found in from_prose(name, numbered_lines(text), language)][1:]
    else:
        starts = sentence_starts(plain, language)
    return _tokenise(name, text, plain, starts, language)


def from_tokens(
    name: str, tokens: Sequence[str], text: str | None = None, offsets: Sequence[tuple[int, int]] | None = None
) -> Sentence:
    """A sentence of the given tokens, whose characters decide which are punctuation."""
    return Sentence(name, tokens, bytes(map(is_punctuation, tokens)), text, offsets)


def with_types(sentence: Sentence, punctuation_at: Mapping[int, bool]) -> Sentence:
    """The same sentence, with the tokens at some positions typed as a file says and not by their characters."""
    if not punctuation_at:
        return sentence
    flags = bytes(punctuation_at.get(position, flag) for position, flag in enumerate(sentence.punctuation))
    return dataclasses.replace(sentence, punctuation=flags)


def from_prose(
    name: str, lines: Iterable[Line], lang: str | None, line_by_line: bool = False
) -> Iterator[ProseSentence]:
    """Sentences, named as TUPA names them: by passage, which a blank line ends, and three digits."""
    passage = 0
    for has_text, block in itertools.groupby(lines, lambda line: not _plain(line.text + " ").isspace()):
        if not has_text:
            continue
        count = 0
        for run in _runs(block, line_by_line):
            for line, origin, text, language in _sentences(run, lang):
                # Past three digits, names would repeat those of later passages.
                number = f"{passage + count // _SENTENCES_PER_PASSAGE}{count % _SENTENCES_PER_PASSAGE:03}"
                yield ProseSentence(f"{name}_{number}", line, origin, text, language)
                count += 1
        passage += -(-count // _SENTENCES_PER_PASSAGE)


def ready_to_parse(sentence: Sentence, lang: str | None) -> Sentence:
    """The same tokens, with their sentence breaks found and the limits checked."""
    tokens = sentence.tokens
    if tokens and (longest := max(map(len, tokens))) > MAX_TOKEN_CHARACTERS:
        raise TupaError(f"a token has {longest:,} characters; the limit is {MAX_TOKEN_CHARACTERS:,}")
    if sentence.breaks is None:
        sentence = dataclasses.replace(sentence, breaks=_find_breaks(sentence, lang))
    for start, end in itertools.pairwise([0, *(sentence.breaks or ()), len(tokens)]):
        check_sentence_length(end - start)
    return sentence


def _plain(text: str) -> str:
    """A copy of the same length whose only white space is the plain space."""
    return text if text.isprintable() else _ODD_SPACE.sub(" ", text)


def _runs(lines: Iterable[Line], line_by_line: bool) -> Iterator[list[Line]]:
    return ([line] for line in lines) if line_by_line else continued_lines(lines, lambda line: _plain(line.text))


def _sentences(run: Sequence[Line], lang: str | None) -> Iterator[tuple[int, int, str, str]]:
    text = "".join(line.text for line in run)
    plain = _plain(text)
    language = pick_language(plain, lang)
    line, counted = run[0].number, 0
    for start, end in itertools.pairwise([0, *sentence_starts(plain, language), len(text)]):
        start = end - len(plain[start:end].lstrip())
        line += text.count("\n", counted, start)
        counted = start
        yield line, run[0].origin + start, text[start : start + len(plain[start:end].rstrip())], language


def _tokenise(name: str, text: str, plain: str, starts: Sequence[int], language: str, origin: int = 0) -> Sentence:
    offsets: list[tuple[int, int]] = []
    breaks = []
    for start, end in itertools.pairwise([0, *starts, len(text)]):
        found = token_offsets(plain, start, end, language)
        if offsets and found:
            breaks.append(len(offsets))
        offsets += found
    tokens = [text[start:end] for start, end in offsets]
    return Sentence(name, tokens, bytes(map(is_punctuation, tokens)), text, offsets, origin, breaks=breaks)


def _find_breaks(sentence: Sentence, lang: str | None) -> list[int]:
    tokens, paragraphs = sentence.tokens, sentence.paragraphs or ()
    breaks = {place for place in range(1, len(paragraphs)) if paragraphs[place] != paragraphs[place - 1]}
    if not STOP_TOKENS.isdisjoint(tokens[:-2]):
        text, token_at = _as_written(sentence)
        plain = _plain(text)
        breaks.update(
            token_at[start] for start in sentence_starts(plain, pick_language(plain, lang)) if start in token_at
        )
    return sorted(breaks)


def _as_written(sentence: Sentence) -> tuple[str, dict[int, int]]:
    """Tokens with their stops and closing quotes set tight again, and the token at each offset."""
    closing = {end for _, end in quotations(sentence)}
    parts: list[str] = []
    token_at, length = {}, 0
    for place, token in enumerate(sentence.tokens):
        gap = "" if place in closing or token in STOP_TOKENS or not parts else " "
        token_at[length + len(gap)] = place
        parts.append(gap + token)
        length += len(parts[-1])
    return "".join(parts), token_at


def quotations(sentence: Sentence) -> Iterator[tuple[int, int]]:
    """The places of the two marks of each outermost quotation. None spans paragraphs."""
    tokens, paragraphs = sentence.tokens, sentence.paragraphs
    start = None
    for place, token in enumerate(tokens):
        if start is not None and paragraphs and paragraphs[place] != paragraphs[start]:
            start = None
        if start is None:
            start = place if token in _CLOSING_QUOTE else None
        elif token == _CLOSING_QUOTE[tokens[start]]:
            yield start, place
            start = None
