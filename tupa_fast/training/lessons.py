"""Batches in the form that the losses take. Making them needs no weights, so threads do it ahead of the updates."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast.inputs.reader import Inputs
from tupa_fast.inputs.store import Stores
from tupa_fast.neural.network import Network
from tupa_fast.training.examples import SOFT_TARGET, Annotation, Example
from tupa_fast.transitions.system import Trace, TransitionSystem

_THREADS = 3  # with fewer, a GPU waits for the oracle


class Steps(NamedTuple):
    """The oracle's steps through some graphs, with a SOFT_TARGET for each, which is zeros where no teacher spoke."""

    trace: Trace
    soft_targets: NDArray[np.void]


class Lesson(NamedTuple):
    """One batch. Each kind of target comes with the numbers of the tokens that have it."""

    seed: int
    tokens: int
    inputs: Inputs
    steps: dict[str, tuple[NDArray[np.intp], Steps]]
    """By scheme."""
    teacher_vectors: tuple[NDArray[np.intp], NDArray[np.float16]] | None


def oracle_steps(system: TransitionSystem, annotations: Sequence[Annotation]) -> Steps:
    """The steps through the annotations' graphs."""
    trace = system.trace([annotation.graph for annotation in annotations])
    counts = np.diff(trace.ends(), prepend=0).tolist()
    # Joined as bytes, since NumPy is slow to concatenate records.
    parts = (
        bytes(count * SOFT_TARGET.itemsize) if soft_targets is None else soft_targets.tobytes()
        for (_, soft_targets), count in zip(annotations, counts, strict=True)
    )
    return Steps(trace, np.frombuffer(b"".join(parts), SOFT_TARGET))


def make_lesson(
    network: Network, stores: Stores | None, word_dropout: float, batch: Sequence[Example], seed: int
) -> Lesson:
    """Read a batch's sentences, and follow the oracle through its graphs."""
    inputs = network.reader.read([example.sentence for example in batch], stores)
    network.reader.drop_words(inputs, word_dropout, seed)
    lengths = [len(example.sentence.tokens) for example in batch]

    def tokens_of(chosen: Sequence[bool]) -> NDArray[np.intp]:
        return np.flatnonzero(np.repeat(chosen, lengths))

    steps = {}
    for scheme, classifier in network.classifiers.items():
        if annotations := [example.annotations[scheme] for example in batch if scheme in example.annotations]:
            annotated = tokens_of([scheme in example.annotations for example in batch])
            steps[scheme] = annotated, oracle_steps(classifier.system, annotations)
    teacher_vectors = None
    if known := [example.teacher_vectors for example in batch if example.teacher_vectors is not None]:
        teacher_vectors = tokens_of([example.teacher_vectors is not None for example in batch]), np.concatenate(known)
    return Lesson(seed, sum(lengths), inputs, steps, teacher_vectors)


def made_ahead(makers: Iterable[Callable[[], Lesson]]) -> Iterator[Lesson]:
    """The lessons in order, while threads make the next few."""
    waiting: collections.deque[Future[Lesson]] = collections.deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for make in makers:
            waiting.append(pool.submit(make))
            if len(waiting) > _THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
