"""The time that each stage of a parse takes, on one thread."""

from __future__ import annotations

import collections
import functools
import time
from collections.abc import Callable, Sequence

from measure import count_tokens

from tupa_fast.base.batching import decoding_batches
from tupa_fast.parsing.pipeline import BATCHES_READ_AHEAD, CPU_BATCH_SIZE
from tupa_fast.runtime.cpu import CpuEngine
from tupa_fast.runtime.model import Model
from tupa_fast.text.segment import from_line
from tupa_fast.transitions.system import Policy

_TOKENS_PER_LINE = 25


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: collections.defaultdict[str, float] = collections.defaultdict(float)

    def __call__[T](self, stage: str, function: Callable[..., T], *inputs: object) -> T:
        started = time.perf_counter()
        result = function(*inputs)
        self.seconds[stage] += time.perf_counter() - started
        return result


def time_stages(lines: Sequence[str], model: Model, batch_size: int = CPU_BATCH_SIZE) -> tuple[Stopwatch, int]:
    """Print a table. Gives the times, and the number of the encoder's positions."""
    timed, engine, positions = Stopwatch(), model.engine, 0
    at_once = BATCHES_READ_AHEAD * batch_size // _TOKENS_PER_LINE
    for start in range(0, len(lines), at_once):
        chunk = [timed("Sentences and tokens", from_line, "", line, None) for line in lines[start : start + at_once]]
        for batch in decoding_batches(chunk, batch_size):
            windows = timed("Word pieces", model.reader.read, batch)
            positions += len(windows.shapes)
            joins = model.system.most_joins(batch)
            policy: Policy
            if isinstance(engine, CpuEngine):
                policy = timed("Slot table", engine.scorer, timed("Encoder", engine.encode, windows), joins)
            else:
                policy = timed("Encoder and slot table", engine.policy, windows, joins)
            step = functools.partial(timed, "Step network", policy)
            for graph in timed("States, masks and features", model.system.decode, batch, step):
                timed("Writing MRP", graph.to_mrp)
    timed.seconds["States, masks and features"] -= timed.seconds["Step network"]
    tokens = count_tokens(lines)
    print("\n| Stage | µs per token | Share |\n|---|--:|--:|")
    for stage, spent in timed.seconds.items():
        print(f"| {stage} | {1e6 * spent / tokens:.1f} | {spent / sum(timed.seconds.values()):.0%} |")
    return timed, positions
