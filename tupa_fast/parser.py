"""The parser that users call: it takes text in any form, batches it and spreads it over threads."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tupa_fast.batching import by_tokens
from tupa_fast.errors import TupaError
from tupa_fast.formats.passage import from_passage, is_passage
from tupa_fast.graph import Graph, Sentence
from tupa_fast.passages import join_graphs, split_passage
from tupa_fast.runtime.model import BUNDLED_MODEL, Model
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines, ready_to_parse

Parsable = str | Sequence[str] | Sentence | Any
"""Raw text, a list of tokens, a `Sentence` or a `ucca.core.Passage`."""

DEFAULT_BATCH_SIZE = 2000
MAX_BATCH_SIZE = 100_000
# The more batches are sorted together, the more sentences of one length share a call to the encoder.
_BATCHES_READ_AHEAD = 24


class Parser:
    """A UCCA parser. It can be shared between threads and pickled.

    Args:
        model: A model file. The default is the bundled model.
        lang: "en", "de" or "fr": whose rules cut text into sentences and tokens when its own
            words leave that in doubt.
        threads: How many batches to parse at once. The default is one per available core.
        batch_size: Tokens per batch. It changes speed and memory, never a graph.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        lang: str | None = None,
        threads: int | None = None,
        batch_size: int = DEFAULT_BATCH_SIZE,
    ) -> None:
        if lang not in (None, *LANGUAGES):
            raise TupaError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}")
        if not 0 < batch_size <= MAX_BATCH_SIZE:
            raise TupaError(f"the batch size must be from 1 to {MAX_BATCH_SIZE:,} tokens")
        if threads is not None and threads < 1:
            raise TupaError("threads must be at least 1")
        self._model = Model(BUNDLED_MODEL if model is None else Path(model))
        self._path = None if model is None else Path(model).absolute()
        self._lang = lang
        self._threads = threads
        self._batch_size = batch_size

    def parse(self, item: Parsable) -> Graph:
        """One graph for a string, a token list or a ucca `Passage`, even if it has many sentences."""
        return next(self.parse_many([item]))

    def parse_many(self, items: Iterable[Parsable]) -> Iterator[Graph]:
        """Lazily, one graph per item, in order. This is much faster than calling `parse` on each."""
        if isinstance(items, str):
            raise TypeError("parse_many takes an iterable of inputs; for one string, use parse or parse_text")
        return self._stream(itertools.starmap(self._sentence, enumerate(items)))

    def parse_text(self, text: str, name: str = "text") -> list[Graph]:
        """One graph per sentence of running prose. Each graph's `offsets` point into `text`."""
        return list(self.parse_many(found.tokenise() for found in from_prose(name, numbered_lines(text), self._lang)))

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(Parser, lang=self._lang, threads=self._threads, batch_size=self._batch_size)
        return make, (self._path,)

    def _sentence(self, number: int, item: Parsable) -> Sentence:
        if isinstance(item, Sentence):
            sentence = item
        elif isinstance(item, str):
            sentence = from_line(str(number), item, self._lang)
        elif is_passage(item):
            sentence = from_passage(item)
        elif isinstance(item, Sequence) and all(isinstance(token, str) for token in item):
            if not all(map(str.strip, item)):
                raise TupaError(f"input {number} has an empty token")
            sentence = from_tokens(str(number), list(item))
        else:
            raise TypeError(f"expected a string, a list of strings or a ucca Passage, not {type(item).__name__}")
        return ready_to_parse(sentence, self._lang)

    def _stream(self, passages: Iterator[Sentence]) -> Iterator[Graph]:
        """While the threads parse one chunk, the caller's thread reads the next and uses the last."""
        threads = self._threads or available_cores()
        pool = ThreadPoolExecutor(threads)
        budget = self._batch_size  # it starts small, so that the first graphs come soon
        waiting: Iterable[Graph] = ()
        try:
            while True:
                chunk, ending = _read_chunk(passages, budget)
                parsing = self._start(chunk, pool.map if threads > 1 else map)
                yield from waiting
                if ending:
                    yield from parsing
                    if isinstance(ending, StopIteration):
                        return
                    raise ending
                waiting = parsing
                budget = min(4 * budget, max(_BATCHES_READ_AHEAD, 2 * threads) * self._batch_size)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _start(self, chunk: Sequence[Sentence], spread: Callable[..., Iterator[list[Graph]]]) -> Iterator[Graph]:
        parts = [split_passage(passage) for passage in chunk]
        # Longest first, so that no thread is left to finish the slowest batch alone.
        batches = list(by_tokens(itertools.chain.from_iterable(parts), self._batch_size))[::-1]
        results = (spread if len(batches) > 1 else map)(self._model.parse, batches)

        def in_order() -> Iterator[Graph]:
            parsed = {id(graph.sentence): graph for graphs in results for graph in graphs}
            for passage, sentences in zip(chunk, parts, strict=True):
                yield join_graphs(passage, [parsed[id(sentence)] for sentence in sentences])

        return in_order()


def _read_chunk(passages: Iterator[Sentence], budget: int) -> tuple[list[Sentence], Exception | None]:
    """Passages, and what ended the input if anything did. An error waits for the graphs before it."""
    chunk = []
    try:
        while budget > 0:
            chunk.append(next(passages))
            budget -= len(chunk[-1].tokens) + 1
    except Exception as ending:
        return chunk, ending
    return chunk, None


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # no cgroup, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
