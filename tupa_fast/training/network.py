"""The network that scores actions, and the PyTorch side of decoding."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.graph import Graph, Sentence
from tupa_fast.training.encoder import ROW_MULTIPLE, Encoder
from tupa_fast.transitions import Trace, TransitionSystem
from tupa_fast.vectors.pieces import Speller, Windows


class Network(nn.Module):
    """A feed-forward classifier whose first layer is multiplied out once per token, not per step."""

    def __init__(self, system: TransitionSystem, speller: Speller, encoder: Encoder, width: int) -> None:
        super().__init__()
        self.system = system
        self.speller = speller
        self.width = width
        self.encoder = encoder
        self.slots = nn.Linear(encoder.size.width, system.core.slot_count * width, bias=False)
        self.flags = nn.Linear(system.core.flag_count, width)
        nn.init.normal_(self.flags.weight, std=0.1)  # as loud as the slots, from the start
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 2 * width)
        self.contract = nn.Linear(2 * width, width)
        self.actions = nn.Linear(width, system.core.action_count)
        self.dropout = nn.Dropout(0.0)

    def table(self, windows: Windows) -> Tensor:
        """What each token adds in each slot, after zeros for an absent one: [(1 + tokens) * slots, width]"""
        vectors = _round_rows(functional.pad(self.dropout(self.encoder(windows)), (0, 0, 1, 0)))
        table: Tensor = self.slots(vectors)
        return table.view(-1, self.width)

    def score(self, table: Tensor, slots: NDArray[np.int32], flags: NDArray[np.uint8]) -> Tensor:
        """-> [states, actions]"""
        rows = _round_rows(torch.as_tensor(slots, device=table.device))
        marks = _round_rows(torch.as_tensor(flags, device=table.device)).to(table.dtype)
        hidden = functional.gelu(self.norm(functional.embedding_bag(rows, table, mode="sum") + self.flags(marks)))
        hidden = hidden + self.contract(functional.gelu(self.expand(self.dropout(hidden))))
        scores: Tensor = self.actions(self.dropout(hidden))
        return scores[: len(slots)].float()

    def loss(self, windows: Windows, trace: Trace, smoothing: float) -> Tensor:
        """Cross-entropy among the valid actions, summed over the oracle's steps."""
        scores = self.score(self.table(windows), trace.slots, trace.flags)
        gold = torch.as_tensor(trace.actions, device=scores.device).long()[:, None]
        # A few gold graphs break a rule, so their action has to be let in.
        valid = torch.as_tensor(trace.valid, device=scores.device).scatter(1, gold, True)
        log_probabilities = scores.masked_fill(~valid, -torch.inf).log_softmax(1)
        uniform = (log_probabilities.masked_fill(~valid, 0).sum(1) / valid.sum(1)).sum()
        return -((1 - smoothing) * log_probabilities.gather(1, gold).sum() + smoothing * uniform)

    @torch.no_grad()
    def parse(self, sentences: Sequence[Sentence]) -> list[Graph]:
        table = self.table(self.speller.windows(sentences))
        return self.system.decode(sentences, lambda slots, flags: self.score(table, slots, flags).cpu().numpy())

    def set_dropout(self, share: float) -> None:
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = share


def _round_rows(matrix: Tensor) -> Tensor:
    return functional.pad(matrix, (0, 0, 0, -len(matrix) % ROW_MULTIPLE))
