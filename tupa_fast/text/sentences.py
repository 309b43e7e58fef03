"""Finding where sentences start: sentencex decides, and a few rules correct its known slips."""

from __future__ import annotations

import functools
import re
import unicodedata

import sentencex

from tupa_fast.text.marks import QUOTES, SPACED_STOPS, UNSPACED_STOPS

# sentencex never cuts inside quotation marks. The gold corpora do, so it is not shown them. Nor
# is it shown footnote marks, or the surrogates of mis-decoded text, on which it raises.
_FOOTNOTE = r"\[\d{1,3}\]"
_HIDDEN = re.compile(rf"[{QUOTES}\ud800-\udfff]|{_FOOTNOTE}")
_POSSIBLE_CUT = re.compile(rf"[{SPACED_STOPS}](?:{_FOOTNOTE}|\W{{0,12}}\s\W{{0,12}}\w)|[{UNSPACED_STOPS}]\W{{0,12}}\w")
# After a stop come the marks that close its sentence. In French a space may precede them.
_SENTENCE_END = {
    language: re.compile(
        rf"(?<![{SPACED_STOPS}])[{SPACED_STOPS}]++(?:[{QUOTES})\]]|{_FOOTNOTE}|\s(?:[”)\]{spaced}]|''))*+\s++|[{UNSPACED_STOPS}]++[”」』）]*+\s*+"
    )
    for language, spaced in (("en", ""), ("de", ""), ("fr", "»›"))
}
_LAST_WORD = re.compile(r"[\w\u0300-\u036f.'’]*$")
_NEXT_WORD = re.compile(r"\W{0,12}([\w\u0300-\u036f]+)")
_LOOK_BACK = 30
_LIST_NUMBER = re.compile(r"\s{0,12}\d{1,3}")
_SPEAKER = re.compile(
    r"(?:[A-Z]\w*\.? ){1,3}(?:said|says|asked|cried|replied|answered|shouted|whispered|exclaimed|called|yelled)\b"
)

# No sentence ends with a title. The next kind may end one, and sentencex mistakes the last for abbreviations.
TITLES = frozenset(("M", "MM", "Mme", "Mlle", "Mgr", "Mr", "Mrs", "Ms", "Dr", "Ew"))
_MAY_END = frozenset(("St", "Ste", "Bros", "Jr", "Sr", "Inc", "Ltd", "Co", "etc", "usw", "Chr"))
_EVERYDAY = re.compile(r"(?i:me|ill|art|no|may|miss|mich|mag|mm|sec|.*['’].*)|a")
# Words that, capitalised, start a sentence and not a name.
_OPENERS = {
    "en": """I He She It We They You The This That These Those There Then When After But And In On At For If As An His
        Her My Our Their What Why How However So Now""",
    "de": """Ich Er Sie Es Wir Ihr Du Man Der Die Das Den Dem Ein Eine Dann Da Als Aber Und Doch Im In Am Mit Nach Bei
        Wenn Was Wie So Dies Diese Dieser Sein Seine Auch""",
    "fr": "Je J Il Elle Ils Elles Nous Vous On Ce C Cette Ces Un Une Puis Mais Et En Dans Après Quand Alors Son Sa Ses",
}
_OPENS = {language: frozenset(words.split()) for language, words in _OPENERS.items()}


@functools.lru_cache(1 << 12)
def is_abbreviation(word: str, language: str) -> bool:
    """Whether a full stop after this word, inside a sentence, belongs to it."""
    word = unicodedata.normalize("NFC", word)
    if not word.isalpha():
        return False
    is_known = word in TITLES or word in _MAY_END or len(word) == 1
    return is_known or len(sentencex.segment(language, f"Xyz {word}. Xyz xyz.")) == 1


def sentence_starts(text: str, language: str) -> list[int]:
    """Where each sentence but the first starts. The text's only white space is the plain space."""
    if not _POSSIBLE_CUT.search(text):
        return []
    sentences = sentencex.get_sentence_boundaries(language, _HIDDEN.sub(lambda match: " " * len(match[0]), text))
    proposed = {sentence["start_index"] + len(sentence["text"].rstrip()) for sentence in sentences}
    is_cased = text != text.lower()
    starts = [0]
    for end in _SENTENCE_END[language].finditer(text):
        if _LIST_NUMBER.fullmatch(text, starts[-1], end.start()):
            continue
        verdict = _verdict(text, end, language, is_cased)
        if verdict or (verdict is None and not proposed.isdisjoint(range(end.start() + 1, end.end() + 1))):
            starts.append(end.end())
    return starts[1:]


def _verdict(text: str, end: re.Match[str], language: str, is_cased: bool) -> bool | None:
    """Whether a stop ends a sentence, or None to leave it to sentencex."""
    next_word = _NEXT_WORD.match(text, end.end())
    if not next_word or text[end.end()] in ",;:.!?":
        return False
    following = unicodedata.normalize("NFC", next_word[1])
    is_full_stop = end[0].rstrip() == "."
    if is_cased and following[0].islower():
        # Careless English starts sentences so; German puts such words after any abbreviation.
        return None if is_full_stop and language == "en" and following.title() in _OPENS["en"] else False
    if is_full_stop:
        return _after_full_stop(text, end, next_word, language)
    names_speaker = end[0][0] in "?!" and end[0][1:2] in QUOTES and _SPEAKER.match(text, end.end())
    return False if names_speaker else None


def _after_full_stop(text: str, end: re.Match[str], next_word: re.Match[str], language: str) -> bool | None:
    """The verdict where the stop may belong to the word before it."""
    following = unicodedata.normalize("NFC", next_word[1])
    last_word = _LAST_WORD.search(text, max(0, end.start() - _LOOK_BACK), end.start())
    word = unicodedata.normalize("NFC", last_word[0]) if last_word else ""
    if word in TITLES:
        return False
    if _EVERYDAY.fullmatch(word) and (word, language) != ("a", "de"):
        return not following[0].isdigit() or None
    is_initial = len(word) == 1 and word.isalpha() and (word, language) != ("I", "en")
    is_ordinal = language == "de" and word.isdigit() and len(word) <= 3
    if is_initial or is_ordinal or word in _MAY_END:
        is_another_initial = len(following) == 1 and text.startswith(".", next_word.end())
        return following in _OPENS[language] and not is_another_initial
    return None
