"""Rounding weights to integers: as finely as a byte allows, or coarsely enough to make a small file.

Coarse weights are still bytes, and run as fast. They take so few values that the archive's Huffman
code stores them in little more than their entropy.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

_NORMAL_STEP = 4.133  # a normal variable rounded to steps of this times 2**-bits has that many bits of entropy
_DAMPING = 0.1  # keeps the corrections from fitting the sample's accidents
_BLOCK = 128


class Rounded(NamedTuple):
    """A matrix as integers, and the size of their steps."""

    integers: Tensor
    steps: Tensor
    """One for each row."""

    def values(self) -> Tensor:
        """The matrix that the integers stand for."""
        return self.integers * self.steps[:, None]


def round_rows(matrix: Tensor, limit: int, bits: float | Tensor | None = None) -> Rounded:
    """Integers within the limit. `bits`, which may differ by row, makes the steps coarser."""
    steps = matrix.abs().amax(1).clamp(min=1e-8) / limit
    if bits is not None:
        steps = steps.maximum(matrix.square().mean(1).sqrt() * _NORMAL_STEP / 2**bits)
    return Rounded((matrix / steps[:, None]).round().to(torch.int8), steps)


def round_to_entropy(matrix: Tensor, limit: int, bits: float) -> Rounded:
    """Weights with heavy tails have less entropy than normal ones, and can have finer steps for their bits."""
    shares = round_rows(matrix, limit, bits).integers.flatten().view(torch.uint8).bincount() / matrix.numel()
    entropy = -float(shares.xlogy(shares).sum() / torch.tensor(2.0).log())
    return round_rows(matrix, limit, 2 * bits - entropy)


def round_with_feedback(matrix: Tensor, steps: Tensor, limit: int, inputs: Tensor) -> Rounded:
    """Round a column at a time, and let the rest make up for its error on the inputs (GPTQ; Frantar et al. 2023)."""
    covariance = (inputs.T @ inputs).double() / len(inputs)
    order = covariance.diagonal().argsort(descending=True)  # the loudest have the most columns to help them
    covariance = covariance[order][:, order]
    covariance.diagonal().add_(_DAMPING * covariance.diagonal().median() + 1e-12)
    spread = torch.linalg.cholesky(torch.cholesky_inverse(torch.linalg.cholesky(covariance)), upper=True)
    spread = (spread / spread.diagonal()[:, None]).float()

    columns = (matrix / steps[:, None]).T[order].contiguous()
    integers = torch.empty_like(columns)
    for start in range(0, len(columns), _BLOCK):
        stop = min(start + _BLOCK, len(columns))
        for place in range(start, stop):
            integers[place] = columns[place].round().clamp(-limit, limit)
            columns[place + 1 : stop].addr_(spread[place, place + 1 : stop], integers[place] - columns[place])
        columns[stop:] += spread[start:stop, stop:].T @ (integers[start:stop] - columns[start:stop])
    return Rounded(integers[order.argsort()].T.to(torch.int8), steps)
