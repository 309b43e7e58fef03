"""From a stream of sentences to a stream of graphs: the device, the batches and the threads."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tupa_fast.base.batching import decoding_batches
from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName
from tupa_fast.base.hardware import DEVICE_NAME, available_cores
from tupa_fast.graph import Graph, Sentence
from tupa_fast.parsing.passages import join_graphs, split_passage
from tupa_fast.runtime.cuda import has_cuda_build, start_cuda
from tupa_fast.runtime.manifest import SCHEMES
from tupa_fast.runtime.model import Model, find_model
from tupa_fast.runtime.session import Device
from tupa_fast.text.language import check_language
from tupa_fast.text.segment import ready_to_parse

CPU_BATCH_SIZE, GPU_BATCH_SIZE, MAX_BATCH_SIZE = 4000, 50_000, 100_000
# The more batches are sorted together, the more sentences of one length share a call to the encoder.
BATCHES_READ_AHEAD = 12
# Starting CUDA takes seconds, in which a CPU with many cores parses about this many tokens.
_WORTH_A_GPU = 300_000
_GPU_THREADS = 6


# The fingerprint of a run covers these by what they lead to: the model's bytes, the stores and the rounding.
_FILES_AND_HARDWARE = ("model", "vectors", "device", "threads", "batch_size")


@dataclasses.dataclass(frozen=True)
class Settings:
    """The arguments of `Parser`, which says what they mean. Its pickle and a run's fingerprint derive from these."""

    model: FileName | None
    scheme: str | None
    implicit: bool | None
    vectors: Sequence[Path]
    device: str
    lang: str | None
    threads: int | None
    batch_size: int | None

    def __post_init__(self) -> None:
        if self.scheme not in (None, *SCHEMES):
            raise TupaError(f"scheme must be {' or '.join(SCHEMES)}, not {self.scheme!r}")
        check_common_settings(self.lang, self.device, self.threads, self.batch_size)

    def affecting_graphs(self) -> dict[str, object]:
        """The settings that shards and resumed runs must share. A new field is one of them unless it is listed."""
        return {name: value for name, value in vars(self).items() if name not in _FILES_AND_HARDWARE}


def check_common_settings(lang: str | None, device: str, threads: int | None, batch_size: int | None) -> None:
    """Refuse a bad value of one of the settings that parsing and embedding both take."""
    check_language(lang)
    if batch_size is not None and not 0 < batch_size <= MAX_BATCH_SIZE:
        raise TupaError(f"the batch size must be from 1 to {MAX_BATCH_SIZE:,} tokens")
    if threads is not None and threads < 1:
        raise TupaError("threads must be at least 1")
    if not DEVICE_NAME.fullmatch(device):
        raise TupaError(f"device must be auto, cpu, cuda or cuda:N, not {device!r}")


class Pipeline:
    """A loaded model, and the means to run it over a stream of passages. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        path = find_model(settings.model)
        kind, _, number = settings.device.partition(":")
        self.model_path = path.absolute()
        self.settings = settings
        self._cores = available_cores()
        self._may_choose = settings.device == "auto" and has_cuda_build()
        if kind == "cuda":
            self.model = _on_cuda(path, int(number or 0), settings)
        else:
            self.model = Model(path, None, settings.scheme, settings.implicit)
        self._stores = self.model.reader.open_stores(path, settings.vectors)

    @property
    def rounding(self) -> object:
        """What the scores' last bits depend on. On the CPU, batches make no difference."""
        return ("cuda", self.settings.batch_size) if self.model.device else "cpu"

    def settled_for(self, passages: Iterator[Sentence]) -> Pipeline:
        """A copy that keeps to the device that suits this whole input, even if it is given only a part."""
        model, _ = self._choose_model(passages)
        settled = copy.copy(self)
        settled.model, settled._may_choose = model, False
        return settled

    def prepare(self, passage: Sentence) -> Sentence:
        """Make a passage ready for `stream`. Whatever may refuse a passage happens here."""
        return self.model.reader.prepare(ready_to_parse(passage), self._stores)

    def stream(self, passages: Iterator[Sentence]) -> Iterator[Graph]:
        """A graph for each passage, in order. While the threads parse one chunk, the caller's reads the next."""
        model, passages = self._choose_model(passages)
        threads = self.settings.threads or (min(self._cores, _GPU_THREADS) if model.device else self._cores)
        batch_size = self.settings.batch_size or (GPU_BATCH_SIZE if model.device else CPU_BATCH_SIZE)
        read_ahead = max(BATCHES_READ_AHEAD * min(batch_size, CPU_BATCH_SIZE), 2 * threads * batch_size)
        budget = batch_size  # it starts small, so that the first graphs come soon
        waiting: Iterable[Graph] = ()
        with _workers(threads) as spread:
            while True:
                chunk, ending = _read_chunk(passages, budget)
                parsing = self._start(chunk, model, batch_size, spread)
                del chunk  # or it would outlive its graphs
                yield from waiting
                if ending or threads == 1:
                    yield from parsing
                if isinstance(ending, StopIteration):
                    return
                if ending:
                    raise ending
                waiting = parsing
                budget = min(4 * budget, read_ahead)

    def _start(
        self, chunk: Sequence[Sentence], model: Model, batch_size: int, spread: Callable[..., Iterator[list[Graph]]]
    ) -> Iterator[Graph]:
        parts = [split_passage(passage) for passage in chunk]
        # Longest first, so that no thread is left to finish the slowest batch alone.
        batches = list(decoding_batches(itertools.chain.from_iterable(parts), min(batch_size, model.most_tokens)))[::-1]
        results = (spread if len(batches) > 1 else map)(functools.partial(model.parse, stores=self._stores), batches)

        def in_order() -> Iterator[Graph]:
            parsed = {id(graph.sentence): graph for graphs in results for graph in graphs}
            for passage, sentences in zip(chunk, parts, strict=True):
                yield join_graphs(passage, [parsed[id(sentence)] for sentence in sentences])

        return in_order()

    def _choose_model(self, passages: Iterator[Sentence]) -> tuple[Model, Iterator[Sentence]]:
        """One device parses the whole input, so the choice waits until enough of that has been read."""
        if not self._may_choose:
            return self.model, passages
        chunk, ending = _read_chunk(passages, _WORTH_A_GPU)

        def again() -> Iterator[Sentence]:
            yield from chunk
            if ending and not isinstance(ending, StopIteration):
                raise ending
            yield from passages

        return (None if ending else self._gpu_model) or self.model, again()

    @functools.cached_property
    def _gpu_model(self) -> Model | None:
        with contextlib.suppress(TupaError):
            return _on_cuda(self.model_path, 0, self.settings)
        return None


@contextlib.contextmanager
def _workers(threads: int) -> Iterator[Callable[..., Iterator[list[Graph]]]]:
    """A `map` on so many threads. Leaving drops the work that has not started, and waits for none."""
    if threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _on_cuda(path: Path, number: int, settings: Settings) -> Model:
    start_cuda(number)
    return Model(path, Device("cuda", number), settings.scheme, settings.implicit)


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
