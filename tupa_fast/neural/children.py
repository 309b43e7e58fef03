"""The child module of Pütz and Glocker (2019, section 4.1), kept up one edge at a time.

By definition, a unit's vector is the maximum, over the tokens below it, of a dense layer on the
token's vector and the label of the first edge toward it. That layer is a token part plus a label
part, and the maximum commutes with adding the label part and with ReLU. So a unit needs only two
running maxima, and a new edge costs one row, however many tokens lie below it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

NOTHING = -1e4  # the maximum of no tokens; it fits half precision


class ChildState(NamedTuple):
    """Rows are numbered as in `Observation.joins`."""

    spans: Tensor
    """The maximum of the token parts."""
    units: Tensor
    """The maximum of the token parts plus their label parts."""


class ChildModule(nn.Module):
    """Gives each unit a vector, from the tokens below it and their labels."""

    def __init__(self, vector_width: int, labels: int, width: int) -> None:
        super().__init__()
        self.tokens = nn.Linear(vector_width, width)
        self.labels = nn.Embedding(labels, width)

    def start(self, vectors: Tensor, joins: int) -> ChildState:
        """The state before any edge, from the tokens' vectors, with room for so many joins."""
        spans = functional.pad(self.tokens(vectors).float(), (0, 0, 1, joins), value=NOTHING)
        return ChildState(spans, torch.full_like(spans, NOTHING))

    def join(self, state: ChildState, joins: NDArray[np.int32]) -> None:
        """Fill in the joins' rows, in place."""
        waves = joins[:, 4]
        ordered = torch.as_tensor(joins[waves.argsort(), :4], device=state.spans.device).long()
        for wave in ordered.split(np.unique(waves, return_counts=True)[1].tolist()):
            row, parent, child, label = wave.unbind(1)
            own, below = state.spans.index_select(0, torch.cat([parent, child])).chunk(2)
            state.units.index_copy_(
                0, row, torch.maximum(state.units.index_select(0, parent), below + self.labels(label))
            )
            state.spans.index_copy_(0, row, torch.maximum(own, below))
