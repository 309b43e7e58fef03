"""Joining sentences into paragraphs whose boundaries are known, in the styles and layouts that people bring."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable

import splitter_words as lists
from splitter_sentences import FINAL_STOP, SentenceMaker, tokens_of, without_stop

_ENDS_IN_FULL_STOP = re.compile(r"(?<!\.)\.$")
_MARKS = re.compile(r"[^\w\s'’-]+|(?<!\w)['’-]+|['’-]+(?!\w)")
_QUOTATION_MARK = re.compile(r'["“”„«»‘]')


class ParagraphMaker:
    """Makes paragraphs of one language. `is_modern` says whether its sentences are of chat and reviews."""

    def __init__(self, maker: SentenceMaker, is_modern: bool) -> None:
        self.maker, self.generator, self.is_modern = maker, maker.generator, is_modern

    def paragraph(self) -> tuple[str, set[int]]:
        """A text, and the offsets at which its sentences start."""
        count = self.generator.choice([1, 2, 2, 3, 3, 4, 5, 6, 8, 12, 20, 30])
        careless = 30 if self.is_modern else 5
        style = self._choose({self._edited: 55, self._careless: careless, self._stopless: 14, self._transcribed: 20})
        sentences = [sentence for sentence in style(count) if sentence.strip()] or ["OK"]
        if self._chance(0.04):
            sentences = list(map(str.lower if self._chance(0.7) else str.upper, sentences))
        elif self._chance(0.08) and style != self._transcribed:
            sentences = [" ".join(tokens_of(sentence, self.maker.language)) for sentence in sentences]
        layouts = {self._flowing: 40, self._wrapped: 25, self._one_per_line: 20, self._mixed: 15}
        if style == self._stopless:
            layouts = {self._one_per_line: 95, self._mixed: 5}
        elif style == self._transcribed and count < 5:  # a few lines without marks are messages, and not wrapped
            layouts = {self._one_per_line: 50, self._flowing: 50}
        parts = self._choose(layouts)(sentences)
        ends = itertools.accumulate(map(len, parts), initial=0)
        return "".join(parts), {
            start + len(part) - len(part.lstrip()) for start, part in zip(ends, parts, strict=False)
        }

    def _chance(self, share: float) -> bool:
        return self.generator.random() < share

    def _choose(self, weights: dict[Callable[..., list[str]], int]) -> Callable[..., list[str]]:
        return self.generator.choices(list(weights), list(weights.values()))[0]

    # Styles: each gives about so many sentences.

    def _edited(self, count: int) -> list[str]:
        footnotes, quotes = self._chance(0.08), self.maker.pick(lists.QUOTES)
        sentences: list[str] = []
        while len(sentences) < count:
            sentence = self.maker.sentence(0.25)
            if self._chance(0.05):
                sentences += self._quoted(quotes)
            elif self._chance(0.015):
                sentences += self._enclosed("(|)")
            elif self._chance(0.02):
                space = " " * (self.maker.language == "fr")
                sentences.append(
                    _ENDS_IN_FULL_STOP.sub(self.generator.choice([f"{space};", f"{space}:", "..."]), sentence)
                )
            else:
                sentences.append(sentence + self.maker.pick(lists.FOOTNOTES) * (footnotes and self._chance(0.4)))
        if self.maker.language == "en" and self._chance(0.1):  # a slip: a space after an opening quotation mark
            sentences = [f'" {each.lstrip(chr(34))}' if self._chance(0.2) else each for each in sentences]
        return sentences

    def _enclosed(self, marks: str) -> list[str]:
        inside = [_QUOTATION_MARK.sub("", self.maker.sentence(0)).strip("— ") for _ in range(1 + self._chance(0.4))]
        if self._chance(0.4):
            ends = ". _! _?" if self.maker.language == "fr" else ". ! ?"
            inside = [
                without_stop(self.maker.short(self.generator.randint(1, 5))) + self.maker.pick(ends) for _ in inside
            ]
        return marks.replace("|", "\n".join(inside)).split("\n")

    def _quoted(self, marks: str) -> list[str]:
        first, *rest = self._enclosed(marks)
        if self._chance(0.35):
            colon = " :" if self.maker.language == "fr" else ":"
            first = f"{without_stop(self.maker.short(8))}{colon} {first}"
        return [first, *rest]

    def _careless(self, count: int) -> list[str]:
        small_starts, no_stops, odd_stops, emoticons, fragments = (
            self.generator.choice(shares)
            for shares in ([0, 0, 0.2, 0.9], [0, 0.1, 0.2, 0.6], [0, 0.1, 0.4], [0, 0, 0.3], [0, 0, 0.3])
        )
        sentences = []
        for _ in range(count):
            sentence = self.maker.fragment() if self._chance(fragments) else self.maker.sentence(0.1)
            if self._chance(small_starts):
                sentence = sentence.lower() if self._chance(0.5) else sentence[0].lower() + sentence[1:]
            if self._chance(no_stops):
                sentence = _ENDS_IN_FULL_STOP.sub("", sentence)
            elif self._chance(odd_stops):
                sentence = FINAL_STOP.sub(self.maker.pick("! ! ! !! !! !!! ... .. .... _. _. _! _? ?? ?! …"), sentence)
            if self._chance(emoticons):
                sentence += " " + self.maker.pick(lists.EMOTICONS if self._chance(0.85) else "#love #tbt_#fun")
            sentences.append(sentence)
        return sentences

    def _stopless(self, count: int) -> list[str]:
        """Headlines, captions, list items and messages."""
        draws = [self.maker.sentence(0.1) for _ in range(count * (4 if self._chance(0.4) else 1))]
        if len(draws) > count:  # lines of like length, which could pass for wrapped ones
            length = self.generator.randint(25, 110)
            draws = self.generator.sample(sorted(draws, key=lambda line: abs(len(line) - length))[:count], count)
        strip = without_stop if self._chance(0.4) else lambda line: _ENDS_IN_FULL_STOP.sub("", line)
        fragments, small_starts = self.generator.choice([0, 0, 0.2, 0.8]), self.generator.choice([0, 0, 0, 0.3, 0.9])
        sentences = [self.maker.fragment() if self._chance(fragments) else strip(line) for line in draws]
        if self._chance(0.05):
            sentences = list(map(str.title, sentences))
        return [line[:1].lower() + line[1:] if self._chance(small_starts) else line for line in sentences]

    def _transcribed(self, count: int) -> list[str]:
        sentences = [" ".join(_MARKS.sub(" ", self.maker.sentence(0)).split()) for _ in range(count + 2)]
        if self._chance(0.75):
            return list(map(str.lower, sentences))
        return sentences if self._chance(0.5) else [line[:1].lower() + line[1:] for line in sentences]

    # Layouts: each gives the sentences with the white space after them.

    def _flowing(self, sentences: list[str]) -> list[str]:
        tight = 0.3 if self.is_modern and self._chance(0.05) else 0
        return [
            sentence
            if self._chance(tight) and re.search(r"[a-z]{3}[.!?]$", sentence) and after[:1].isupper()
            else f"{sentence} "
            for sentence, after in itertools.pairwise([*sentences, ""])
        ]

    def _one_per_line(self, sentences: list[str]) -> list[str]:
        bullet = self.maker.pick(lists.BULLETS) + " " if self._chance(0.15) else ""
        if bullet and self._chance(0.4):
            sentences = [sentence[0].lower() + sentence[1:] for sentence in sentences]
        if bullet and self._chance(0.3):
            sentences = [self.maker.heading().lower() for _ in sentences]
        indent = " " * self.generator.choice([0] * 9 + [2])
        return [f"{indent}{bullet * self._chance(0.85)}{sentence}\n" for sentence in sentences]

    def _wrapped(self, sentences: list[str]) -> list[str]:
        return self._wrap(sentences, *self._column())

    def _column(self) -> tuple[int, float]:
        """A width, and how much it varies, as it does where letters differ in width or a person breaks the lines."""
        if self._chance(0.05):  # verse, subtitles and signs
            return self.generator.randint(20, 50), 0.6
        width = self.generator.randint(*self.generator.choice([(28, 60), (45, 80), (60, 80), (70, 80), (80, 130)]))
        return width, self.generator.choice([0] * 7 + [0.1, 0.15, 0.4])

    def _wrap(self, sentences: list[str], width: int, raggedness: float) -> list[str]:
        indent = " " * self.generator.choice([0] * 12 + [3])
        words = [word for sentence in sentences for word in sentence.split()]
        spaced, room = [], width - len(words[0])
        for word, following in itertools.pairwise(words):
            room -= len(following) + 1
            spaced.append(f"{word} " if room >= 0 else f"{word}\n{indent}")
            if room < 0:
                room = round(width * (1 - raggedness * self.generator.random())) - len(following) - len(indent)
        rest = iter([*spaced, f"{words[-1]}\n"])
        return ["".join(itertools.islice(rest, len(sentence.split()))) for sentence in sentences]

    def _mixed(self, sentences: list[str]) -> list[str]:
        """Paragraphs, headings and list items, with no blank line between them."""
        column = self._column() if self._chance(0.5) else (10**6, 0)
        parts: list[str] = []
        rest = iter(sentences)
        while group := list(itertools.islice(rest, self.generator.choice([1, 1, 2, 3, 5]))):
            if self._chance(0.25):
                parts.append(self.maker.fragment() + "\n")
            if self._chance(0.12):
                group[0] = f"{self.maker.pick(lists.BULLETS)} {group[0]}"
            if self._chance(0.1):
                group[-1] = without_stop(group[-1])
            parts += self._wrap(group, *column)
        return parts
