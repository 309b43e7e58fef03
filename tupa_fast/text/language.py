"""Which language's rules to cut a text by. The model itself needs no language tag."""

from __future__ import annotations

import re
import unicodedata

LANGUAGES = ("en", "de", "fr")

# Common words that belong to just one of the three.
_WORDS = {
    "en": "the and of to is that it with for he she they you we this have had has not his her be are were from at by",
    "de": "der die das und ist nicht ein eine einen ich sie mit von zu den dem im auf sich auch er wir wurde bei nach",
    "fr": "le la les et est un une il elle je que qui dans pour pas ne au avec sur vous nous de ce se sont mais",
}
LANGUAGE_OF_WORD = {
    spelling: language
    for language, words in _WORDS.items()
    for word in words.split()
    for spelling in (word, word.title())
}
_SPELLINGS = {"de": re.compile("[äöüß]"), "fr": re.compile(r"[éèêàç]|\b(?i:[cdjlmns]|qu)['’][aehiou]")}
_SAMPLE_CHARACTERS = 2000
_CLEAR_LEAD = 2


def pick_language(text: str, hint: str | None) -> str:
    """The hint stands unless the text's function words clearly say otherwise."""
    sample = unicodedata.normalize("NFC", text[:_SAMPLE_CHARACTERS])
    votes = list(filter(None, map(LANGUAGE_OF_WORD.get, sample.split())))
    if not votes and hint is None:
        return next((language for language, spelling in _SPELLINGS.items() if spelling.search(sample)), "en")
    leader = max(LANGUAGES, key=votes.count)
    if hint is None or votes.count(leader) >= votes.count(hint) + _CLEAR_LEAD:
        return leader
    return hint
