"""The network that scores actions, and the PyTorch side of decoding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.graph import Graph, Sentence
from tupa_fast.training.children import ChildModule, ChildState
from tupa_fast.training.encoder import ROW_MULTIPLE, Encoder
from tupa_fast.transitions import Observation, Trace, TransitionSystem, greedy
from tupa_fast.vectors.pieces import Speller, Windows
from tupa_fast.vectors.stored import StoredInput

Inputs = Windows | NDArray[np.float32]


@dataclass(frozen=True)
class NetworkSize:
    width: int
    child_width: int = 256
    residual: bool = True
    """Whether LayerNorm, GELU and a residual layer follow the first layer, or only ReLU."""


class Memory(NamedTuple):
    """What is worked out once for a batch, and read at each step."""

    table: Tensor
    """What each token adds in each slot, after zeros for an absent one: [(1 + tokens) * slots, width]"""
    children: ChildState | None


class Standardiser(nn.Module):
    """Stands in the encoder's place when vectors are stored. A few channels of those are far louder than the rest."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.mean = nn.Buffer(torch.zeros(width))
        self.gain = nn.Buffer(torch.ones(width))

    def fit(self, vectors: NDArray[np.float32]) -> None:
        spread, self.mean[:] = torch.std_mean(torch.as_tensor(vectors), 0, correction=0)
        self.gain[:] = 1 / spread.clamp(min=max(float(spread.median()), 1e-3))

    def forward(self, vectors: NDArray[np.float32]) -> Tensor:
        return (torch.as_tensor(vectors, device=self.mean.device) - self.mean) * self.gain


class Network(nn.Module):
    """A feed-forward classifier whose first layer is multiplied out once per token, not per step."""

    def __init__(
        self,
        system: TransitionSystem,
        reader: Speller | StoredInput,
        encoder: Encoder | Standardiser,
        size: NetworkSize,
    ) -> None:
        super().__init__()
        core, width = system.core, size.width
        self.system = system
        self.reader = reader
        self.size = size
        self.encoder = encoder
        self.slots = nn.Linear(encoder.width, core.slot_count * width, bias=False)
        self.flags = nn.Linear(core.flag_count, width)
        self.flag_scales = nn.Buffer(torch.tensor(core.flag_scales), persistent=False)
        nn.init.normal_(self.flags.weight, std=0.1)  # as loud as the slots, from the start
        if system.nodes:
            self.child = ChildModule(encoder.width, len(system.labels), size.child_width)
            self.nodes = nn.Linear(core.node_count * size.child_width, width, bias=False)
        if size.residual:
            self.norm = nn.LayerNorm(width)
            self.expand = nn.Linear(width, 2 * width)
            self.contract = nn.Linear(2 * width, width)
        else:  # nothing normalises the sum of the slots
            self.slots.weight.data /= core.slot_count**0.5
        self.actions = nn.Linear(width, core.action_count)
        self.dropout = nn.Dropout(0.0)

    def start(self, inputs: Inputs, joins: int) -> Memory:
        vectors = _round_rows(functional.pad(self.dropout(self.encoder(inputs)), (0, 0, 1, 0)))
        children = self.child.start(vectors[1:], joins) if self.system.nodes else None
        return Memory(self.slots(vectors).view(-1, self.size.width), children)

    def score(self, memory: Memory, states: Observation) -> Tensor:
        """-> [states, actions]"""
        table = memory.table
        slots, nodes, flags = (_round_rows(torch.as_tensor(rows, device=table.device)) for rows in states[:3])
        hidden = functional.embedding_bag(slots, table, mode="sum") + self.flags(flags * self.flag_scales)
        if memory.children:
            self.child.join(memory.children, states.joins)
            # Dropping out of the few rows, not of their many copies, saves most of the random numbers.
            units = self.dropout(memory.children.units.relu()).to(table.dtype)
            hidden = hidden + self.nodes(functional.embedding(nodes, units, padding_idx=0).flatten(1))
        if self.size.residual:
            hidden = functional.gelu(self.norm(hidden))
            hidden = hidden + self.contract(functional.gelu(self.expand(self.dropout(hidden))))
        else:
            hidden = hidden.relu()
        scores: Tensor = self.actions(self.dropout(hidden))
        return scores[: len(states.slots)].float()

    def log_probabilities(self, inputs: Inputs, trace: Trace) -> Tensor:
        """Among the valid actions, at each of the oracle's steps: [steps, actions]"""
        scores = self.score(self.start(inputs, len(trace.states.joins)), trace.states)
        return scores.masked_fill(~torch.as_tensor(trace.allowed(), device=scores.device), -torch.inf).log_softmax(1)

    @torch.no_grad()
    def parse(self, sentences: Sequence[Sentence], inputs: Inputs) -> list[Graph]:
        memory = self.start(inputs, self.system.most_joins(sentences))
        return self.system.decode(sentences, greedy(lambda states: self.score(memory, states).cpu().numpy()))

    def set_dropout(self, share: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = share


def _round_rows(matrix: Tensor) -> Tensor:
    return functional.pad(matrix, (0, 0, 0, -len(matrix) % ROW_MULTIPLE))
