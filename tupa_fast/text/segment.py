"""Making `Sentence`s of prose, of lines and of given tokens."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tupa_fast._tokens import longest_token, punctuation_flags, tokenise
from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_SENTENCE_TOKENS, MAX_TOKEN_CHARACTERS, check_sentence_length
from tupa_fast.graph import Sentence
from tupa_fast.text import prose
from tupa_fast.text.offsets import Offsets
from tupa_fast.text.prose import Line, numbered_lines
from tupa_fast.text.splitter import bundled_splitter, is_abbreviation

__all__ = [
    "Line",
    "ProseSentence",
    "from_line",
    "from_prose",
    "from_tokens",
    "numbered_lines",
    "quotations",
    "ready_to_parse",
    "with_types",
]

_CLOSING_QUOTE = {'"': '"', "“": "”", "„": "“", "«": "»", "»": "«", "``": "''"}
_SENTENCES_PER_PASSAGE = 1000
_NEARLY_CERTAIN = 0.9  # given tokens are most often one sentence, so a break in them needs more evidence


class ProseSentence(NamedTuple):
    """A sentence found in prose. It is tokenised only if someone wants it."""

    id: str
    line: int
    origin: int
    text: str
    lang: str | None

    def tokenise(self) -> Sentence:
        """The sentence, cut into tokens."""
        return _tokenise(self.id, self.text, [(0, len(self.text))], self.lang, self.origin)


def from_line(name: str, text: str, lang: str | None) -> Sentence:
    """One passage of the whole text, however many sentences it has."""
    return _tokenise(name, text, prose.spans(text, prose.LIKELY), lang)


def from_tokens(
    name: str, tokens: Sequence[str], text: str | None = None, offsets: Sequence[tuple[int, int]] | None = None
) -> Sentence:
    """A sentence of the given tokens, whose characters decide which are punctuation."""
    return Sentence(name, tokens, punctuation_flags(tokens), text, offsets)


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
    for paragraph in prose.paragraphs(lines):
        count = 0
        for run in zip(paragraph) if line_by_line else [paragraph]:
            for line, origin, text in prose.sentences(run, prose.LIKELY):
                # Past three digits, names would repeat those of later passages.
                number = f"{passage + count // _SENTENCES_PER_PASSAGE}{count % _SENTENCES_PER_PASSAGE:03}"
                yield ProseSentence(f"{name}_{number}", line, origin, text, lang)
                count += 1
        passage += -(-count // _SENTENCES_PER_PASSAGE)


def ready_to_parse(sentence: Sentence) -> Sentence:
    """The same tokens, with their sentence breaks found and the limits checked."""
    tokens = sentence.tokens
    if (longest := longest_token(tokens)) > MAX_TOKEN_CHARACTERS:
        raise TupaError(f"a token has {longest:,} characters; the limit is {MAX_TOKEN_CHARACTERS:,}")
    if sentence.breaks is None:
        sentence = dataclasses.replace(sentence, breaks=_find_breaks(sentence))
    if len(tokens) > MAX_SENTENCE_TOKENS:
        for start, end in itertools.pairwise([0, *(sentence.breaks or ()), len(tokens)]):
            check_sentence_length(end - start)
    return sentence


def _tokenise(name: str, text: str, spans: Iterable[tuple[int, int]], lang: str | None, origin: int = 0) -> Sentence:
    tokens, punctuation, offsets, breaks = tokenise(
        text, spans, bundled_splitter().lexicon.language, lang, is_abbreviation
    )
    return Sentence(name, tokens, punctuation, text, Offsets(offsets), origin, None, breaks)


def _find_breaks(sentence: Sentence) -> list[int]:
    """Where the given paragraphs start, and where the splitter cuts the tokens when spaces join them."""
    tokens, paragraphs = sentence.tokens, sentence.paragraphs or ()
    breaks = {place for place in range(1, len(paragraphs)) if paragraphs[place] != paragraphs[place - 1]}
    spans = prose.spans(" ".join(tokens), _NEARLY_CERTAIN)
    if starts := {start for start, _ in itertools.islice(spans, 1, None)}:
        offsets = itertools.accumulate((len(token) + 1 for token in tokens), initial=0)
        breaks.update(place for place, offset in enumerate(offsets) if offset in starts)
    return sorted(breaks)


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
