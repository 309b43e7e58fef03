"""Adding to clean sentences what makes real ones hard to cut: abbreviations, quotations, brackets and fragments."""

from __future__ import annotations

import functools
import random
import re
import string
from collections.abc import Callable, Sequence

import splitter_words as lists

from tupa_fast._splitter import LANGUAGES
from tupa_fast._tokens import tokenise

FINAL_STOP = re.compile(r"\s*[.!?…]+(?=[\s\"'”“’»«)]*$)")

_entries = functools.cache(lists.entries)
_LOOKALIKES = [
    entry[:-1]
    for words in (*lists.REFERENCES.values(), *lists.CONNECTIVES.values(), *lists.UNITS.values())
    for entry in lists.entries(words)
    if re.fullmatch(r"\w{2,}\.", entry)
]


def without_stop(sentence: str) -> str:
    """The sentence without the stop at its end."""
    return FINAL_STOP.sub("", sentence) or sentence


def tokens_of(sentence: str, language: str) -> list[str]:
    """The tokens of one sentence, found without a splitter: any short word keeps a stop that is inside it."""
    number = LANGUAGES.index(language)
    return tokenise(sentence, [(0, len(sentence))], lambda *_: number, None, lambda word: len(word) <= 6)[0]


class SentenceMaker:
    """Draws sentences of one language, and alters some."""

    def __init__(self, language: str, lines: Sequence[str], names: Sequence[str], generator: random.Random) -> None:
        self.language, self.lines, self.names, self.generator = language, lines, names, generator
        weights: dict[Callable[[list[str]], list[str]], float] = {
            self._title: 4,
            self._hesitation: 1.5,
            self._unquoted_title: 1.5,
            self._reference: 3,
            self._connective: 2,
            self._closer: 2,
            self._shortened_word: 1,
            self._label_at_the_end: 2.5,
            self._lookalike_at_the_end: 3,
            self._clipped: 3,
            self._speech: 1,
            self._abbreviation_at_the_end: 3.5,
            self._aside: 1.5,
            self._inner_quotation: 1,
            self._citation: 1,
            self._address: 1,
            self._inner_emoticon: 0.3,
        }
        self._alterations, self._weights = list(weights), list(weights.values())

    def pick(self, words: str | dict[str, str]) -> str:
        """A random entry of one of the lists."""
        return self.generator.choice(_entries(words if isinstance(words, str) else words[self.language]))

    def sentence(self, share_altered: float) -> str:
        """A sentence, which is altered with the given chance."""
        line = self.generator.choice(self.lines)
        if self.generator.random() < share_altered and len(words := line.split()) > 2:
            (alter,) = self.generator.choices(self._alterations, self._weights)
            return " ".join(alter(words))
        return line

    def short(self, most_words: int) -> str:
        """A short sentence, or the start of a longer one."""
        words = min((self.generator.choice(self.lines) for _ in range(6)), key=len).split()
        return " ".join(words[:most_words]).strip('"“”„«»‘’— ') or "OK"

    def heading(self) -> str:
        """A few words without a stop."""
        words = without_stop(self.short(self.generator.randint(1, 9))).rstrip(",;:").split() or ["OK"]
        if self.language == "en" and self.generator.random() < 0.5:
            words = [word.capitalize() if len(word) > 3 else word for word in words]
        return " ".join(words)

    def fragment(self) -> str:
        """What stands between the sentences of letters and web pages."""
        generator = self.generator
        name = " ".join(generator.choices(self.names, k=generator.randint(1, 2)))
        day = f"{generator.randint(1, 12):02}{generator.choice('/.-')}{generator.randint(1, 28):02}"
        return generator.choice(
            [
                name,
                f"{name}{generator.choice(',:')}",
                f"{self.pick(lists.GREETINGS)}{generator.choice(['', f' {name}'])}{generator.choice(',,,!')}",
                f"{day}{day[2]}{generator.randint(1990, 2030)} {generator.randint(1, 12)}:30"
                + self.pick("_AM _PM _").rstrip(),
                self._link(),
                f"{without_stop(self.short(generator.randint(1, 4)))}: {generator.choice([self._link(), name, day])}",
                generator.choice("-*=_") * generator.randint(3, 60),
                self.heading(),
                self.heading(),
            ]
        )

    def _insert(self, words: list[str], *more: str) -> list[str]:
        place = self.generator.randrange(1, len(words))
        return [*words[:place], *more, *words[place:]]

    def _append(self, words: list[str], *more: str) -> list[str]:
        """Put words before the final stop, if that is a plain one."""
        if not re.fullmatch(r"\w{2,}\.", words[-1]):
            return words
        return [*words[:-1], words[-1][:-1], *more[:-1], more[-1].removesuffix(".") + "."]

    def _anywhere(self, words: list[str], *more: str) -> list[str]:
        return (self._append if self.generator.random() < 0.3 else self._insert)(words, *more)

    def _number(self) -> str:
        return str(self.generator.randint(1, self.generator.choice([9, 9, 30, 300])))

    def _label(self) -> str:
        if self.generator.random() < 0.8:
            return self._number() + self.pick("_ _ _ _ _ _ a .2").strip()
        return self.generator.choice([*"ABCDE", "II", "IV", "S1", "A.1", "(3)"])

    def _link(self) -> str:
        host, page = (name.lower() for name in self.generator.choices(self.names, k=2))
        return self.pick(
            f"http://www.{host}.com/{page} https://{host}.org {host.title()}.Com www.{host}.de {page}@{host}.com"
        )

    def _title(self, words: list[str]) -> list[str]:
        initials = [f"{letter}." for letter in self.generator.choices(string.ascii_uppercase, k=2)]
        title = self.generator.choice(
            [self.pick(lists.TITLES)] * 2 + [initials[0], " ".join(initials), "".join(initials)]
        )
        name = self.generator.choice(self.names)
        if self.generator.random() < 0.1:
            name = f"{self.pick('Le La De Van Von Di Da')} {name}"
        if len(title) < 5 and title.isupper() and self.generator.random() < 0.4:
            title = f"{self.generator.choice(self.names)} {title}"
        if self.generator.random() < 0.25:
            return [title, name, *words[1:]]
        return self._anywhere(words, title, name)

    def _reference(self, words: list[str]) -> list[str]:
        reference = [self.pick(lists.REFERENCES), self._label()]
        if self.generator.random() < 0.1:
            return [reference[0].capitalize(), reference[1], *words[1:]]
        if self.generator.random() < 0.2:
            return self._anywhere(words, f"({' '.join(reference)})")
        return self._anywhere(words, self.pick(lists.PREPOSITIONS), *reference)

    def _connective(self, words: list[str]) -> list[str]:
        if self.generator.random() < 0.1:
            connective = self.pick(lists.CONNECTIVES)
            return [connective[0].upper() + connective[1:], *words[1:]]
        name = [self.generator.choice(self.names)] * (self.generator.random() < 0.25)
        return self._insert(words, self.pick(lists.CONNECTIVES), *name)

    def _closing_words(self) -> list[str]:
        if self.generator.random() < 0.35:
            return [self._number(), self.pick(lists.UNITS)]
        return [self.pick(lists.CLOSERS)]

    def _closer(self, words: list[str]) -> list[str]:
        return self._insert(words, *self._closing_words())

    def _abbreviation_at_the_end(self, words: list[str]) -> list[str]:
        return self._append(words, *self._closing_words())

    def _shortened_word(self, words: list[str]) -> list[str]:
        """An abbreviation that no list has."""
        place = self.generator.randrange(len(words) - 1)
        stem = re.match(r"\w{2,5}[b-df-hj-np-tv-xz](?=\w{3})", words[place])
        return [*words[:place], f"{stem[0]}.", *words[place + 1 :]] if stem else words

    def _label_at_the_end(self, words: list[str]) -> list[str]:
        if self.generator.random() < 0.3:
            return self._append(words, self.pick(lists.LAST_LETTERS))
        return self._append(words, self.pick(lists.NUMBERED), self._label())

    def _lookalike_at_the_end(self, words: list[str]) -> list[str]:
        """An acronym, or a word with the letters of an abbreviation, as "vol", "no" and "EG" have."""
        acronym = "".join(self.generator.choices(string.ascii_uppercase, k=self.generator.randint(2, 4)))
        word = self.generator.choice(_LOOKALIKES)
        last = self.generator.choice([acronym, word.upper(), word.lower(), word.lower()])
        return self._append(words, self.pick(lists.PREPOSITIONS), last)

    def _hesitation(self, words: list[str]) -> list[str]:
        """Dots that do not end the sentence."""
        dots = self.pick("... ... .. .... _... …")
        if self.generator.random() < 0.4:
            place = self.generator.randrange(len(words) - 1)
            return [*words[:place], words[place].rstrip(",") + dots, *words[place + 1 :]]
        first = words[0].lower() if self.generator.random() < 0.6 and words[0] != "I" else words[0]
        return [without_stop(self.short(12)) + dots, first, *words[1:]]

    def _unquoted_title(self, words: list[str]) -> list[str]:
        """The name of a work or of a person after a word that announces it."""
        name = self.heading() if self.generator.random() < 0.6 else " ".join(self.generator.choices(self.names, k=2))
        return self._anywhere(words, self.pick(lists.ANNOUNCERS), name)

    def _clipped(self, words: list[str]) -> list[str]:
        """A sentence without its subject or article, as reviews and notes have."""
        first, *rest = words[self.generator.randint(1, min(3, len(words) - 2)) :]
        return [first[0].upper() + first[1:], *rest] if first[0].isalpha() else words

    def _speech(self, words: list[str]) -> list[str]:
        """A quoted question or cry, and who said it."""
        quoted = self.pick(lists.QUOTES).replace("|", without_stop(self.short(6)) + self.pick("? !"))
        verb, name = (
            self.pick(lists.SPEECH_VERBS),
            self.generator.choice([*self.generator.choices(self.names, k=3), "I"]),
        )
        return [quoted, f"{name} {verb}." if self.language == "en" else f"{verb} {name}."]

    def _aside(self, words: list[str]) -> list[str]:
        aside = self.short(8)
        aside = without_stop(aside) + self.pick("_ _ _ ! ? ...").strip()
        if self.generator.random() < 0.6:
            aside = aside[0].lower() + aside[1:]
        return self._anywhere(words, f"({aside})")

    def _inner_quotation(self, words: list[str]) -> list[str]:
        """A title or a cry in the middle of a sentence, which may have stops of its own."""
        cries = [without_stop(self.short(3)) + self.pick("! ! ?") for _ in range(self.generator.randint(1, 3))]
        quoted = " ".join(cries) if self.generator.random() < 0.6 else self.heading()
        place = self.generator.randrange(1, len(words))
        if not words[place - 1].isalpha() or (self.language != "de" and not words[place].islower()):
            return words
        return [*words[:place], self.pick(lists.QUOTES).replace("|", quoted), *words[place:]]

    def _citation(self, words: list[str]) -> list[str]:
        name, year = self.generator.choice(self.names), self.generator.randint(1950, 2030)
        forms = [f"({name} et al. {year})", f"({name} et al., {year})", f"{name} et al. ({year})", f"{name} et al. [7]"]
        return self._anywhere(words, self.generator.choice([*forms, f"[{self._number()}]", f"({name}, {year})"]))

    def _address(self, words: list[str]) -> list[str]:
        name = self.generator.choice(self.names).lower()
        if self.generator.random() < 0.2:
            return [f"@{name}", *words]
        return self._anywhere(
            words, self.generator.choice([self._link(), self._link(), f"<{self._link()}>", f"@{name}", f"#{name}"])
        )

    def _inner_emoticon(self, words: list[str]) -> list[str]:
        place = self.generator.randrange(1, len(words))
        return [*words[:place], self.pick(lists.EMOTICONS), *words[place:]] if words[place].islower() else words
