"""Refusing a whole input that the model cannot read, such as Russian for a model of the Latin script.

An input is judged by its start, which every shard and every resumed run sees alike. The measure is the share of
its letters that are in words the model can spell, since some scripts put a whole clause in one token.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from tupa_fast.base.errors import TupaError
from tupa_fast.formats.records import Record
from tupa_fast.graph import Sentence
from tupa_fast.inputs.reader import Reader

_LEAST_KNOWN_SHARE = 1 / 3
# An input is accepted as soon as so many letters show enough known words. Each of many files gets a shorter look.
_LETTERS_OF_A_RUN, _LETTERS_OF_A_FILE = 5_000, 500
# It is refused only at its end or after so many characters, so that a foreign preface does no harm.
_MOST_CHARACTERS = 200_000
_COST_OF_A_BAD_RECORD = _MOST_CHARACTERS // 10  # in characters: a sample keeps the record, which may be huge
_FEWEST_SENTENCES_OF_A_TEXT = 3  # fewer may be the odd foreign sentence of a corpus
_LONGEST_WORD = 100
_CACHED_WORDS = 1 << 16


@dataclasses.dataclass
class _Sample:
    """Counts over the start of an input."""

    sentences: int = 0
    characters: int = 0
    letters: int = 0
    known_letters: int = 0

    @property
    def is_foreign(self) -> bool:
        """Whether too few of the letters are in words that the model knows."""
        return self.known_letters < _LEAST_KNOWN_SHARE * self.letters

    def is_enough(self, letters: int) -> bool:
        """Whether the input can be judged: so many letters were readable, or the sample is at its limit."""
        return self.characters >= _MOST_CHARACTERS or (self.letters >= letters and not self.is_foreign)

    def refusal(self) -> TupaError:
        """The error for a foreign input."""
        return TupaError(
            f"the model cannot read this input: it knows only {self.known_letters / self.letters:.0%} of its text; "
            "is it in another language, or read with the wrong encoding?"
        )


class VocabularyCheck:
    """Judges inputs by one model's own vocabulary. A model that reads stored vectors has none, and takes any."""

    def __init__(self, reader: Reader) -> None:
        self._count_letters = functools.lru_cache(_CACHED_WORDS)(functools.partial(_letters, reader.in_vocabulary))

    def check_text(self, sentences: Iterable[Sentence]) -> None:
        """Refuse the sentences of one text if the model cannot read them."""
        sample = _Sample()
        for sentence in itertools.takewhile(lambda _: not sample.is_enough(_LETTERS_OF_A_RUN), sentences):
            self._add(sample, sentence)
        if sample.is_foreign and sample.sentences >= _FEWEST_SENTENCES_OF_A_TEXT:
            raise sample.refusal()

    def screen(self, records: Iterator[Record[Sentence]], files: int) -> Iterator[Record[Sentence]]:
        """The same records, unless the model cannot read them. Among several files, a foreign one gives bad records."""
        records = self._screen_run(records)
        return self._screen_files(records) if files > 1 else records

    def _screen_run(self, records: Iterator[Record[Sentence]]) -> Iterator[Record[Sentence]]:
        sample, first, rest = self._take_sample(records, _LETTERS_OF_A_RUN)
        if sample.is_foreign:
            raise TupaError(f"{first[0].source}: {sample.refusal()}")
        yield from first
        yield from rest

    def _screen_files(self, records: Iterator[Record[Sentence]]) -> Iterator[Record[Sentence]]:
        for _, of_one_file in itertools.groupby(records, lambda record: id(record.source)):
            first_record = next(of_one_file)
            whole = itertools.chain([first_record], of_one_file)  # noqa: B031
            if first_record.source.format == "xml":  # one passage of a corpus, which is judged as a whole
                yield from whole
                continue
            sample, first, rest = self._take_sample(whole, _LETTERS_OF_A_FILE)
            is_refused = sample.is_foreign and sample.sentences >= _FEWEST_SENTENCES_OF_A_TEXT
            for record in itertools.chain(first, rest):
                yield record.failing(sample.refusal()) if is_refused else record

    def _take_sample(
        self, records: Iterator[Record[Sentence]], letters: int
    ) -> tuple[_Sample, Sequence[Record[Sentence]], Iterator[Record[Sentence]]]:
        """The counts, the records that were counted, and the others. No record is decoded twice."""
        sample, first = _Sample(), []
        try:
            for record in records:
                try:
                    sentence = record.read()
                except TupaError as error:
                    first.append(record.failing(error))
                    sample.characters += _COST_OF_A_BAD_RECORD
                else:
                    first.append(record.holding(sentence))
                    self._add(sample, sentence)
                if sample.is_enough(letters):
                    break
        except (TupaError, OSError) as error:  # raised again after the records that came before it
            return sample, first, _raising(error)
        return sample, first, records

    def _add(self, sample: _Sample, sentence: Sentence) -> None:
        sample.sentences += bool(sentence.tokens) + len(sentence.breaks or ())
        sample.characters += 1 + sum(map(len, sentence.tokens))
        for token in sentence.tokens[:_MOST_CHARACTERS]:
            letters, known = self._count_letters(token[:_LONGEST_WORD])
            sample.letters += letters
            sample.known_letters += known


def _letters(in_vocabulary: Callable[[str], bool], token: str) -> tuple[int, int]:
    """How many letters a token has, and how many of them count as known: all or none."""
    letters = sum(map(str.isalpha, token))
    return letters, letters if letters and in_vocabulary(token) else 0


def _raising(error: Exception) -> Iterator[Record[Sentence]]:
    yield from ()
    raise error
