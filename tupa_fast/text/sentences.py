"""Finding where sentences start: sentencex decides, and a few rules correct its known slips."""

from __future__ import annotations

import functools
import re
import unicodedata

import sentencex

from tupa_fast.text.language import LANGUAGE_OF_WORD

# sentencex never cuts inside quotation marks. The gold corpora do, so it is not shown them,
# nor the surrogates of mis-decoded text, on which it raises.
_HIDDEN = re.compile("[\"'“”„‘’‚«»‹›`\ud800-\udfff]")
_POSSIBLE_CUT = re.compile(r"[.!?…]\W{0,12}\s\W{0,12}\w|[。！？؟।]\W{0,12}\w")
# After a stop come the marks that close its sentence. In French a space may precede them.
_SENTENCE_END = {
    language: re.compile(
        rf"(?<![.!?…])[.!?…]++(?:[\"'”“’‘«»‹›)\]]|\s(?:[”)\]{spaced}]|''))*+\s++|[。！？؟।]++[”」』）]*+\s*+"
    )
    for language, spaced in (("en", ""), ("de", ""), ("fr", "»›"))
}
_LAST_WORD = re.compile(r"[\w\u0300-\u036f.'’]*$")
_NEXT_WORD = re.compile(r"\W{0,12}(\w+)")
_LOOK_BACK = 30

# Abbreviations that sentencex lacks in some language, and everyday words that it takes for ones.
_TITLES = frozenset(("M", "MM", "Mme", "Mlle", "Mgr", "Mr", "Mrs", "Ms", "Dr", "St", "Ste", "Bros", "Ew"))
_EVERYDAY = re.compile(r"(?i:me|ill|art|no|may|miss|mich|mag|mm|sec|.*['’].*)")


@functools.lru_cache(1 << 12)
def is_abbreviation(word: str, language: str) -> bool:
    """Whether a full stop after this word, inside a sentence, belongs to it."""
    word = unicodedata.normalize("NFC", word)
    if not word.isalpha():
        return False
    return word in _TITLES or len(word) == 1 or len(sentencex.segment(language, f"Xyz {word}. Xyz xyz.")) == 1


def sentence_starts(text: str, language: str) -> list[int]:
    """Where each sentence but the first starts. The text's only white space is the plain space."""
    if not _POSSIBLE_CUT.search(text):
        return []
    sentences = sentencex.get_sentence_boundaries(language, _HIDDEN.sub(" ", text))
    proposed = {sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in sentences}
    is_cased = text != text.lower()
    starts = []
    for end in _SENTENCE_END[language].finditer(text):
        following = _NEXT_WORD.match(text, end.end())
        if not following or text[end.end()] in ",;:.!?" or (is_cased and following[1][0].islower()):
            continue
        verdict = None
        if end[0].startswith(". ") and (word := _LAST_WORD.search(text, max(0, end.start() - _LOOK_BACK), end.start())):
            verdict = _ends_sentence(unicodedata.normalize("NFC", word[0]), following[1], language)
        if verdict or (verdict is None and not proposed.isdisjoint(range(end.start() + 1, end.end() + 1))):
            starts.append(end.end())
    return starts


def _ends_sentence(word: str, following: str, language: str) -> bool | None:
    """Whether a full stop between the two words ends a sentence, or None to leave it to sentencex."""
    if word in _TITLES:
        return False
    is_initial = len(word) == 1 and word.isalpha() and (word, language) != ("I", "en")
    is_ordinal = language == "de" and word.isdigit() and len(word) <= 3
    if is_initial or is_ordinal:
        return following in LANGUAGE_OF_WORD and following[0].isupper()
    return True if _EVERYDAY.fullmatch(word) and not following[0].isdigit() else None
