"""The parser that users call."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, FileNames, name_list
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.sources import INPUT_FORMATS, Fields
from tupa_fast.formats.ucca_objects import from_passage, is_passage
from tupa_fast.graph import Graph, Sentence
from tupa_fast.jobs.graphs import Destination
from tupa_fast.jobs.job import JobOptions, Summary
from tupa_fast.jobs.parse import parse_sources
from tupa_fast.jobs.vocabulary import VocabularyCheck
from tupa_fast.parsing.pipeline import Pipeline, Settings
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines

Parsable = str | Sequence[str] | Sentence | Any
"""Raw text, a list of tokens, a `Sentence` or a `ucca.core.Passage`."""

# One word and its stop. Abbreviations look the same, but no sentence is made of nothing else.
_ONE_WORD_SENTENCE = re.compile(r"\W*+\w[\w'’-]*+[.!?…]++\W*+")


class Parser:
    """A UCCA parser. It can be shared between threads and pickled.

    Args:
        model: "default", the larger and slower "accurate", or a model file.
        scheme: "v1" or "v2": the edition of the UCCA guidelines to follow. The default is v1, unless the
            model has only v2.
        implicit: Whether graphs have implicit units. The default is that v2's do and v1's do not.
        vectors: The store, or the stores, that `embed` made of the input, for a model that reads stored vectors.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU where one works and the input is large.
        lang: "en", "de" or "fr": whose conventions the tokens follow when a sentence's words
            leave its language in doubt.
        threads: How many batches to parse at once. The default is one per available core.
        batch_size: Tokens per batch. On the CPU it changes speed and memory, never a graph.
    """

    def __init__(
        self,
        model: FileName | None = None,
        *,
        scheme: str | None = None,
        implicit: bool | None = None,
        vectors: FileNames = (),
        device: str = "auto",
        lang: str | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        stores = list(map(Path, name_list(vectors)))
        settings = Settings(model, scheme, implicit, stores, device, lang, threads, batch_size)
        self._pipeline = Pipeline(settings)
        self._vocabulary = VocabularyCheck(self._pipeline.model.reader)
        path = self._pipeline.model_path
        is_bundled = model is None or path != Path(model).absolute()
        # A pickle may be loaded in another folder, or on a machine where the bundled models lie elsewhere.
        self._portable_settings = dataclasses.replace(
            settings, model=model if is_bundled else path, vectors=[store.absolute() for store in stores]
        )

    def parse(self, item: Parsable) -> Graph:
        """One graph for a string, a token list or a ucca `Passage`, even if it has many sentences."""
        return next(self.parse_many([item]))

    def parse_many(self, items: Iterable[Parsable]) -> Iterator[Graph]:
        """Lazily, one graph per item, in order. This is much faster than calling `parse` on each."""
        if isinstance(items, str):
            raise TypeError("parse_many takes an iterable of inputs; for one string, use parse or parse_text")
        return self._pipeline.stream(map(self._pipeline.prepare, itertools.starmap(self._sentence, enumerate(items))))

    def parse_text(self, text: str, name: str = "text") -> list[Graph]:
        """One graph per sentence of running prose. Each graph's `offsets` point into `text`."""
        sentences = [found.tokenise() for found in from_prose(name, numbered_lines(text), self._pipeline.settings.lang)]
        self._vocabulary.check_text(sentences)
        return list(self.parse_many(sentences))

    def parse_files(
        self,
        inputs: FileNames,
        output: FileName,
        *,
        input_format: str | None = None,
        encoding: str | None = None,
        text_field: str | None = None,
        id_field: str | None = None,
        output_format: str | None = None,
        rows: str | None = None,
        prefix: str = "",
        force: bool = False,
        resume: bool = False,
        skip_bad: bool = False,
        shard: tuple[int, int] = (1, 1),
        batch: bool | None = None,
        progress: bool = False,
    ) -> Summary:
        """Parse files into a file or a folder, as `tupa-fast parse` does.

        Args:
            inputs: One or several files, folders or globs. "-" is standard input.
            output: A file, a folder, or "-" for standard output.
            input_format: "text", "lines", "tokens", "xml", "mrp", "conllu", "csv", "tsv" or "jsonl". The default
                goes by extension.
            encoding: The input's encoding, if it is not UTF-8.
            text_field: The column of a table that holds the text. The default is a lone or obviously named one.
            id_field: The column that holds each row's ID. The default is to number the rows.
            output_format: "xml", "mrp", "brackets", "csv" or "tsv". The default goes by the output's name.
            rows: What an output table has a row for: "scenes", the default, or "units".
            prefix: What the name of each file in an output folder starts with.
            force: Replace the results of an earlier run.
            resume: Go on with a run that was stopped or killed, or start one if there is none.
            skip_bad: Log a bad record and go on, instead of raising an error.
            shard: (I, N) takes every Nth record from the Ith, with I from 1 to N.
            batch: Whether to read ahead for speed. The default is to do so, except from a terminal.
            progress: Show a progress bar on standard error.
        """
        options = JobOptions(force, resume, skip_bad, shard, progress)
        destination = Destination.named(output, output_format, prefix, rows)
        fields = Fields(text_field, id_field)
        sources = find_sources(inputs, INPUT_FORMATS, input_format, encoding, destination.is_output, fields)
        if batch is None:
            batch = not (any(source.path is None for source in sources) and os.isatty(0))
        return parse_sources(self._pipeline, self._vocabulary, sources, destination, options, batch)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Parser, **vars(self._portable_settings)), ()

    def _sentence(self, number: int, item: Parsable) -> Sentence:
        if isinstance(item, Sentence):
            return item
        if isinstance(item, str):
            return from_line(str(number), item, self._pipeline.settings.lang)
        if is_passage(item):
            return from_passage(item)
        if isinstance(item, Sequence) and all(isinstance(token, str) for token in item):
            _check_tokens(number, item)
            return from_tokens(str(number), list(item))
        raise TypeError(f"expected a string, a list of strings or a ucca Passage, not {type(item).__name__}")


def _check_tokens(number: int, tokens: Sequence[str]) -> None:
    """Refuse a list that is not of tokens. The odd token may hold a space, as "3 200" does."""
    if not all(map(str.strip, tokens)):
        raise TupaError(f"input {number} has an empty token")
    if " " in "".join(tokens):
        sentences = [token for token in tokens if " " in token or _ONE_WORD_SENTENCE.fullmatch(token)]
    else:
        sentences = list(tokens) if len(tokens) > 1 and all(map(_ONE_WORD_SENTENCE.fullmatch, tokens)) else []
    if 2 * len(sentences) >= len(tokens) and any(map(str.isalpha, "".join(sentences))):
        raise TupaError(
            f"input {number} is a list of sentences, such as {sentences[0][:40]!r}, and not of one sentence's tokens; "
            "give that list itself to parse_many"
        )
