"""Finding where sentences start: sentencex proposes, and a few rules of our own veto."""

from __future__ import annotations

import functools
import re
import unicodedata

import sentencex

# sentencex never cuts inside quotation marks. The gold corpora do, so it is not shown them.
_QUOTES = re.compile("[\"'“”„‘’‚«»‹›`]")
_POSSIBLE_CUT = re.compile(r"[.!?…]\W*\s\W*\w|[。！？؟।]\W*\w")
# After a stop come the marks that close its sentence. In French and among given tokens, a
# space may precede them.
_SENTENCE_END = {
    language: re.compile(rf"[.!?…]++(?:[\"'”“’‘«»‹›)\]]|\s(?:[”)\]{spaced}]|''))*+\s++|[。！？؟।]++[”」』）]*+\s*+")
    for language, spaced in (("en", ""), ("de", ""), ("fr", "»›"))
}
_LAST_WORDS = re.compile(r"(?:(\w+) +)?([\w\u0300-\u036f]*) ?$")
_NEXT_LETTER = re.compile(r"\W{0,12}(\w)")
_LOOK_BACK = 40
_TITLES = frozenset(("M", "MM", "Mme", "Mlle", "Mgr", "Mr", "Mrs", "Ms", "Dr", "St", "Ste", "Bros"))
_BEFORE_ORDINALS = frozenset(
    "am im vom zum zur beim ins der die das den dem des ein eine sein seine seinem seinen seiner ihr ihre ihrem "
    "ihren ihrer und bis".split()
)


@functools.lru_cache(1 << 12)
def is_abbreviation(word: str, language: str) -> bool:
    """Whether a full stop after this word belongs to it."""
    word = unicodedata.normalize("NFC", word)
    if not word.isalpha():
        return False
    return word in _TITLES or len(word) == 1 or len(sentencex.segment(language, f"Xyz {word}. Xyz xyz.")) == 1


def sentence_starts(text: str, language: str) -> list[int]:
    """Where each sentence but the first starts. The text's only white space is the plain space."""
    if not _POSSIBLE_CUT.search(text):
        return []
    sentences = sentencex.get_sentence_boundaries(language, _QUOTES.sub(" ", text))
    proposed = {sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in sentences}
    is_cased = text != text.lower()
    return [
        end.end()
        for end in _SENTENCE_END[language].finditer(text)
        if any(place in proposed for place in range(end.start() + 1, end.end() + 1))
        and (following := _NEXT_LETTER.match(text, end.end()))
        and text[end.end()] not in ",;:.!?"
        and not (is_cased and following[1].islower())
        and not _stop_belongs_to_word(text, end.start(), language)
    ]


def _stop_belongs_to_word(text: str, stop: int, language: str) -> bool:
    words = _LAST_WORDS.search(text, max(0, stop - _LOOK_BACK), stop)
    if text[stop : stop + 2] != ". " or words is None:
        return False
    before, word = words[1] or "", unicodedata.normalize("NFC", words[2])
    if language == "de" and word.isdigit():
        return len(word) <= 2 and before.lower() in _BEFORE_ORDINALS
    is_initial = len(word) == 1 and word.isupper() and word != "I" and text[max(0, words.start(2) - 1)] != "."
    return is_initial or word in _TITLES
