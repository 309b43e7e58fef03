"""Padding a batch's windows to a few lengths, so that a GPU encodes them in a few large runs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Launching the encoder's kernels once more is taken to cost as much as encoding this many positions.
_RUN_IN_POSITIONS = 8192


class Bucket(NamedTuple):
    """Some windows, padded to one length."""

    positions: NDArray[np.int64]
    """[windows, length]. A window's last position is repeated as its padding."""
    lengths: NDArray[np.int64]

    @property
    def unpadded(self) -> NDArray[np.bool_]:
        """Which of the positions are not padding."""
        return np.arange(self.positions.shape[1]) < self.lengths[:, None]

    @property
    def mask(self) -> NDArray[np.int32]:
        """MultiHeadAttention's mask: the windows' lengths, then the bounds of their queries and of their keys.

        Of its forms, only this one goes to a fused kernel that needs no new plan for each shape.
        """
        windows, length = self.positions.shape
        bounds = np.arange(windows + 1) * length
        return np.concatenate([self.lengths, bounds, bounds]).astype(np.int32)


def aligned(size: int) -> int:
    """The size, rounded up to a multiple of 8."""
    return size + -size % 8


def into_buckets(lengths: NDArray[np.int64], window: int, most_positions: int) -> Iterator[Bucket]:
    """Group windows that lie end to end, none longer than `window`.

    From the longest down, a bucket takes windows until it is full, or until its padding costs as much as another run.
    """
    starts = lengths.cumsum() - lengths
    padded = np.minimum(lengths + -lengths % 8, window)
    left = np.argsort(-lengths, kind="stable")
    while len(left):
        length = int(padded[left[0]])
        fitting = left[: max(1, most_positions // length)]
        count = np.count_nonzero((length - padded[fitting]).cumsum() <= _RUN_IN_POSITIONS)
        taken, left = left[:count], left[count:]
        yield Bucket(starts[taken, None] + np.minimum(np.arange(length), lengths[taken, None] - 1), lengths[taken])
