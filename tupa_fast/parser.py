"""The parser that users call."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tupa_fast.errors import TupaError
from tupa_fast.formats.passage import from_passage, is_passage
from tupa_fast.graph import Graph, Sentence
from tupa_fast.pipeline import Pipeline, Settings
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines

FileName = str | os.PathLike[str]
Parsable = str | Sequence[str] | Sentence | Any
"""Raw text, a list of tokens, a `Sentence` or a `ucca.core.Passage`."""


class Parser:
    """A UCCA parser. It can be shared between threads and pickled.

    Args:
        model: "default", the deeper and slower "accurate", or a model file.
        vectors: The store, or the stores, that `embed` made of the input, for a model that reads stored vectors.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU where one works and the input is large.
        lang: "en", "de" or "fr": whose rules cut text into sentences and tokens when its own
            words leave that in doubt.
        threads: How many batches to parse at once. The default is one per available core.
        batch_size: Tokens per batch. On the CPU it changes speed and memory, never a graph.
    """

    def __init__(
        self,
        model: FileName | None = None,
        *,
        vectors: FileName | Sequence[FileName] = (),
        device: str = "auto",
        lang: str | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        stores = list(map(Path, [vectors] if isinstance(vectors, str | os.PathLike) else vectors))
        self._pipeline = Pipeline(Settings(model, stores, device, lang, threads, batch_size))
        self._lang = lang
        path = self._pipeline.model_path
        is_bundled = model is None or path != Path(model).absolute()
        self._again = functools.partial(
            Parser,
            model if is_bundled else path,  # a bundled model lies elsewhere on each machine
            vectors=[store.absolute() for store in stores],
            device=device,
            lang=lang,
            threads=threads,
            batch_size=batch_size,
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
        return list(self.parse_many(found.tokenise() for found in from_prose(name, numbered_lines(text), self._lang)))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._again, ()

    def _sentence(self, number: int, item: Parsable) -> Sentence:
        if isinstance(item, Sentence):
            return item
        if isinstance(item, str):
            return from_line(str(number), item, self._lang)
        if is_passage(item):
            return from_passage(item)
        if isinstance(item, Sequence) and all(isinstance(token, str) for token in item):
            if not all(map(str.strip, item)):
                raise TupaError(f"input {number} has an empty token")
            return from_tokens(str(number), list(item))
        raise TypeError(f"expected a string, a list of strings or a ucca Passage, not {type(item).__name__}")
