"""Cutting a sentence into tokens, by the conventions of each language's gold corpus."""

from __future__ import annotations

import functools
import itertools

import regex

from tupa_fast.base.limits import MAX_SENTENCE_TOKENS, check_sentence_length
from tupa_fast.text.sentences import is_abbreviation

_GAP = r"\s\p{Cc}\p{Cf}\p{Cs}\ufffe\uffff"
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}_\u00ad\u200c\u200d]*+"
_APOSTROPHE = r"['’]"
_END = r"(?![\p{L}\p{M}\p{N}])"

_CLITIC = rf"{_APOSTROPHE}(?i:s|m|d|ll|re|ve){_END}"
_ELISION = rf"(?i:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu){_APOSTROPHE}(?=\p{{L}})"
_INNER_APOSTROPHE = rf"(?!{_CLITIC}){_APOSTROPHE}"

_EVERY_LANGUAGE = (
    r"(?<![\p{L}\p{N}]['’])\p{L}++(?= )",  # most tokens, at once
    r"(?:https?://|www\.)[^\s<>\"]*[\p{L}\p{N}/]",
    r"[\w.+-]{1,64}+@\w++(?:[.-]\w++)+",
    rf"(?:\w++\.){{1,4}}(?:com|org|net|edu|gov|io|txt|pdf){_END}",
    r"-[LR][RSC]B-|``|''|\.{2,}|-{2,}",
    rf"(?:\p{{Lu}}\p{{Ll}}|\p{{L}})\.(?:\p{{L}}\.){{1,7}}(?:\p{{L}}{_END})?",
    rf"\d++(?:[.,:]\d++)+(?:{_LETTERS})?",
    rf"(?<=[\p{{L}}\p{{M}}\p{{N}}.]){_CLITIC}",
    rf"\p{{L}}{{1,6}}(?=(?i:n{_APOSTROPHE}t){_END})",
)
_WORDS = {
    "en": (rf"{_LETTERS}(?:{_INNER_APOSTROPHE}{_LETTERS})*",),
    # German keeps its hyphens, even that of "Ein- und Ausgang".
    "de": (rf"{_LETTERS}(?:(?:{_INNER_APOSTROPHE}|-){_LETTERS})*(?:-(?=,| und | oder | bis ))?",),
    "fr": (_ELISION, rf"{_LETTERS}(?:{_INNER_APOSTROPHE}{_LETTERS})*"),
}
_ANY_OTHER_CHARACTER = rf"(?![{_GAP}])\X"
# The gold corpora also count currency and mathematical signs as punctuation.
_PUNCTUATION = regex.compile(r"[\p{P}\p{Sc}\p{Sm}`´°]+|-[LR][RSC]B-")


@functools.cache
def _pattern(language: str) -> regex.Pattern[str]:
    return regex.compile("|".join((*_EVERY_LANGUAGE, *_WORDS[language], _ANY_OTHER_CHARACTER)))


def is_punctuation(token: str) -> bool:
    """Whether a token's characters make it punctuation and not a word."""
    return not token.isalnum() and _PUNCTUATION.fullmatch(token) is not None


def token_offsets(text: str, start: int, end: int, language: str) -> list[tuple[int, int]]:
    """The tokens of the one sentence that lies between `start` and `end`."""
    matches = itertools.islice(_pattern(language).finditer(text, start, end), MAX_SENTENCE_TOKENS + 1)
    offsets = [match.span() for match in matches]
    check_sentence_length(len(offsets))
    if text.find(". ", start, offsets[-1][0] if offsets else start) < 0:
        return offsets
    joined = offsets[:1]
    for span in offsets[1:-1]:
        word_start, word_end = joined[-1]
        if (
            word_end == span[0]
            and text[span[0] : span[1] + 1] == ". "
            and is_abbreviation(text[word_start:word_end], language)
        ):
            joined[-1] = (word_start, span[1])
        else:
            joined.append(span)
    return joined + offsets[-1:]
