"""Fitting one network's vectors to another's."""

from __future__ import annotations

import torch
from torch import Tensor

_RIDGE = 0.05  # as a share of a typical channel's sum of squares


def fit_linear_map(inputs: Tensor, outputs: Tensor) -> Tensor:
    """The [input width, output width] matrix that best turns each input row into its output, by ridge regression."""
    inputs, outputs = inputs.double(), outputs.double()
    products = inputs.T @ inputs
    products.diagonal().add_(_RIDGE * products.diagonal().median())
    mapping: Tensor = torch.linalg.solve(products, inputs.T @ outputs)
    return mapping.float()
