"""The network that scores one scheme's actions, and the PyTorch side of decoding."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.graph import Graph, Sentence
from tupa_fast.neural.activation import Nonlinearity
from tupa_fast.neural.children import ChildModule, ChildState
from tupa_fast.neural.encoder import ROW_MULTIPLE
from tupa_fast.neural.torch_setup import to_device
from tupa_fast.runtime.manifest import ClassifierSize, ClassifierSpec
from tupa_fast.transitions.system import Observation, Scorer, Trace, TransitionSystem


class Memory(NamedTuple):
    """What is worked out once for a batch, and read at each step."""

    table: Tensor
    """What each token adds in each slot, after zeros for an absent one: [(1 + tokens) * slots, width]"""
    children: ChildState | None


class Classifier(nn.Module):
    """A feed-forward network whose first layer is multiplied out once per token, not per step."""

    def __init__(self, system: TransitionSystem, vector_width: int, size: ClassifierSize) -> None:
        super().__init__()
        core, width = system.core, size.width
        self.system = system
        self._first_size = size
        self.slots = nn.Linear(vector_width, core.slot_count * width, bias=False)
        self.flags = nn.Linear(core.flag_count, width)
        self.flag_scales = nn.Buffer(torch.tensor(core.flag_scales), persistent=False)
        nn.init.normal_(self.flags.weight, std=0.1)  # as loud as the slots, from the start
        if system.nodes:
            self.child = ChildModule(vector_width, len(system.labels), size.child_width)
            self.nodes = nn.Linear(core.node_count * size.child_width, width, bias=False)
        if size.residual:
            self.norm = nn.LayerNorm(width)
            self.expand = nn.Linear(width, size.neurons)
            self.contract = nn.Linear(size.neurons, width)
        else:  # nothing normalises the sum of the slots
            self.slots.weight.data /= core.slot_count**0.5
        self.activation = Nonlinearity(size.activation)
        self.actions = nn.Linear(width, core.action_count)
        self.dropout = nn.Dropout(0.0)

    @property
    def size(self) -> ClassifierSize:
        """Its present shape, which pruning changes."""
        first = self._first_size
        neurons = self.expand.out_features if first.residual else first.neurons
        return dataclasses.replace(
            first, width=self.flags.out_features, neurons=neurons, activation=self.activation.name
        )

    def spec(self) -> ClassifierSpec:
        """Its part of the manifest."""
        system = self.system
        return ClassifierSpec(
            system.labels, system.slots, system.flags, system.nodes, system.implicit, self.size, system.calibration
        )

    def start(self, vectors: Tensor, joins: int) -> Memory:
        """Prepare a batch from its [tokens, vector width] vectors, with room for so many primary edges."""
        vectors = _round_rows(functional.pad(self.dropout(vectors), (0, 0, 1, 0)))
        children = self.child.start(vectors[1:], joins) if self.system.nodes else None
        return Memory(self.slots(vectors).view(-1, self.flags.out_features), children)

    def score(self, memory: Memory, states: Observation) -> Tensor:
        """A score for each state and action."""
        table = memory.table
        slots, nodes, flags = (_round_rows(to_device(rows, table.device)) for rows in states[:3])
        hidden = functional.embedding_bag(slots, table, mode="sum") + self.flags(flags * self.flag_scales)
        if memory.children:
            self.child.join(memory.children, states.joins)
            # Dropping out of the few rows, not of their many copies, saves most of the random numbers.
            units = self.dropout(memory.children.units.relu()).to(table.dtype)
            hidden = hidden + self.nodes(functional.embedding(nodes, units, padding_idx=0).flatten(1))
        if self._first_size.residual:
            hidden = self.activation(self.norm(hidden))
            hidden = hidden + self.contract(self.activation(self.expand(self.dropout(hidden))))
        else:
            hidden = hidden.relu()
        scores: Tensor = self.actions(self.dropout(hidden))
        return scores[: len(states.slots)].float()

    def log_probabilities(self, vectors: Tensor, trace: Trace) -> Tensor:
        """Among the valid actions, at each of the oracle's steps: [steps, actions]"""
        scores = self.score(self.start(vectors, len(trace.states.joins)), trace.states)
        return scores.masked_fill(~to_device(trace.allowed(), scores.device), -torch.inf).log_softmax(1)

    def scorer(self, sentences: Sequence[Sentence], vectors: Tensor) -> Scorer:
        """The scorer for one batch, given the vectors of its tokens. Make it and call it without gradients."""
        memory = self.start(vectors, self.system.most_joins(sentences))
        return lambda states: self.score(memory, states).cpu().numpy()

    @torch.no_grad()
    def parse(self, sentences: Sequence[Sentence], vectors: Tensor, implicit: bool = True) -> list[Graph]:
        """Decode greedily, from the vectors of the sentences' tokens."""
        return self.system.decode(sentences, self.scorer(sentences, vectors), implicit)


def _round_rows(matrix: Tensor) -> Tensor:
    return functional.pad(matrix, (0, 0, 0, -len(matrix) % ROW_MULTIPLE))
