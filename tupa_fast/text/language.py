"""Which language's rules to cut a text by. The model itself needs no language tag."""

from __future__ import annotations

import re
import unicodedata

LANGUAGES = ("en", "de", "fr")

# Common words that belong to just one of the three, or nearly so.
_WORDS = {
    "en": """the and of to is that it with for he she they you we this have had has not his her be are were from at by
        i t ll ve my your me him them their there what who which when would could been but or if do did no yes how""",
    "de": """der die das und ist nicht ein eine einen einem einer ich sie mit von zu den dem im am auf sich auch er es
        wir ihr wurde wird bei nach aus für über hat hatte sind aber oder wie noch nur dass daß als um mich mir ihm ihn
        sein seine zum zur vom wenn dann doch ja nein sagte kam dieser diese jahrhundert jahrhunderts""",
    "fr": """le la les et est un une il elle je que qui dans pour pas ne au avec sur vous nous de ce se sont mais à l
        qu j c n aux par sa ses cette ils était avait été où tout plus lui moi oui dit comme bien""",
}
_LANGUAGE_OF_WORD = {word: language for language, words in _WORDS.items() for word in words.split()}
_LANGUAGE_OF_WORD["I"] = "en"
_SPELLINGS = {"de": re.compile("[äöüß]|sch|ung"), "fr": re.compile(r"\b[a-z]*[éèêç]")}
_WORD = re.compile(r"\w+")
_SAMPLE_CHARACTERS = 1000
_CLEAR_LEAD = 2


def pick_language(text: str, hint: str | None) -> str:
    """The language of a text: the hint, unless the text's function words clearly point to another."""
    sample = unicodedata.normalize("NFC", text[:_SAMPLE_CHARACTERS])
    words = _WORD.findall(sample)
    words[:1] = map(str.lower, words[:1])  # a later capital more likely belongs to a name
    votes = list(filter(None, map(_LANGUAGE_OF_WORD.get, words)))
    if not votes and hint is None:
        return next((language for language, spelling in _SPELLINGS.items() if spelling.search(sample)), "en")
    leader = max(LANGUAGES, key=votes.count)
    return leader if hint is None or votes.count(leader) >= votes.count(hint) + _CLEAR_LEAD else hint
