"""Grouping things by a budget of tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol


def fill[T](items: Iterable[T], size: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Runs of consecutive items, each cut as soon as it reaches the budget."""
    run: list[T] = []
    total = 0
    for item in items:
        run.append(item)
        total += size(item)
        if total >= budget:
            yield run
            run, total = [], 0
    if run:
        yield run


class _HasTokens(Protocol):
    @property
    def tokens(self) -> Sequence[str]: ...


def by_tokens[Item: _HasTokens](items: Iterable[Item], budget: int) -> Iterator[list[Item]]:
    """Batches of sentences or graphs of similar length."""
    return fill(sorted(items, key=_length), _length, budget)


def decoding_batches[Item: _HasTokens](items: Iterable[Item], budget: int) -> Iterator[list[Item]]:
    """As `by_tokens`, but a batch of long sentences may be four times as large, so that a step has enough rows."""
    return fill(
        sorted(items, key=_length), lambda item: min(_length(item), max(budget // 16, _length(item) // 4, 1)), budget
    )


def _length(item: _HasTokens) -> int:
    return len(item.tokens)
