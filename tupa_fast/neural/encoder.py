"""The encoder: a BERT-style transformer (Devlin et al. 2019) that gives a vector per token."""

from __future__ import annotations

import dataclasses

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tupa_fast.inputs.pieces import NO_PIECE, SHAPES, Windows
from tupa_fast.neural.activation import Nonlinearity
from tupa_fast.neural.torch_setup import to_device
from tupa_fast.runtime.manifest import EncoderSize

# Matrix libraries build a kernel for each new shape, so row counts are rounded up to this.
ROW_MULTIPLE = 32


class Layer(nn.Module):
    """Self-attention and a feed-forward block, each followed by a residual sum and LayerNorm."""

    def __init__(self, size: EncoderSize, heads: int, neurons: int) -> None:
        super().__init__()
        self.head_width = size.head_width
        self.query_key_value = nn.Linear(size.width, 3 * heads * size.head_width)
        self.mix = nn.Linear(heads * size.head_width, size.width)
        self.attention_norm = nn.LayerNorm(size.width, size.norm_epsilon)
        self.expand = nn.Linear(size.width, neurons)
        self.activation = Nonlinearity(size.activation)
        self.contract = nn.Linear(neurons, size.width)
        self.output_norm = nn.LayerNorm(size.width, size.norm_epsilon)
        self.dropout = nn.Dropout(0.0)

    @property
    def heads(self) -> int:
        """How many attention heads it has."""
        return self.mix.in_features // self.head_width

    def forward(self, states: Tensor, grid: Grid) -> Tensor:
        """[positions, width] -> [positions, width]"""
        attended = grid.attend(self.query_key_value(states), self.heads)
        states = self.attention_norm(states + self.dropout(self.mix(attended)))
        output: Tensor = self.output_norm(states + self.dropout(self.contract(self.activation(self.expand(states)))))
        return output


class Grid:
    """Windows lie end to end everywhere but in attention, which alone pays for padding them."""

    def __init__(self, lengths: NDArray[np.integer], rows: int, device: torch.device) -> None:
        columns = np.arange(lengths.max())
        filled = columns < lengths[:, None]
        self.windows, self.longest = filled.shape
        self.mask = torch.where(to_device(filled, device), 0.0, -torch.inf)[:, None, None]
        self.row_of_cell = to_device(((lengths.cumsum() - lengths)[:, None] + columns * filled).ravel(), device)
        cells = np.flatnonzero(filled)
        self.cell_of_row = to_device(np.pad(cells, (0, rows - len(cells))), device)

    def attend(self, query_key_value: Tensor, heads: int) -> Tensor:
        """[positions, 3 * heads * head width] -> [positions, heads * head width]"""
        cells = query_key_value.index_select(0, self.row_of_cell).view(self.windows, self.longest, 3, heads, -1)
        # At sentence lengths, PyTorch's fused attention has a slower backward pass on the CPU.
        with torch.autocast(cells.device.type, enabled=False):
            by_head = cells.permute(2, 0, 3, 1, 4).to(torch.float32, memory_format=torch.contiguous_format)
            query, key, value = by_head.unbind()  # each [windows, heads, longest, head width]
            weights = torch.add(self.mask, query @ key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1)
            attended = (weights @ value).transpose(1, 2).to(cells.dtype, memory_format=torch.contiguous_format)
        return attended.reshape(self.windows * self.longest, -1).index_select(0, self.cell_of_row)


class Encoder(nn.Module):
    """Embeddings of pieces, shapes and positions, under a stack of layers."""

    def __init__(self, size: EncoderSize) -> None:
        super().__init__()
        self._first_size = size
        self.pieces = nn.Embedding(size.vocabulary, size.width)
        self.piece_gates = nn.Parameter(torch.ones(size.pieces_per_position, size.width))
        self.shapes = nn.Embedding.from_pretrained(torch.zeros(SHAPES, size.width), freeze=False)
        self.positions = nn.Embedding(size.positions, size.width)
        self.input_norm = nn.LayerNorm(size.width, size.norm_epsilon)
        self.dropout = nn.Dropout(0.0)
        self.stack = [Layer(size, *shape) for shape in zip(size.heads, size.neurons, strict=True)]
        self.layers = nn.ModuleList(self.stack)  # the same layers, without their type

    @property
    def width(self) -> int:
        """The size of the vectors that it gives."""
        return self.piece_gates.shape[1]

    @property
    def size(self) -> EncoderSize:
        """Its present shape, which pruning changes."""
        return dataclasses.replace(
            self._first_size,
            width=self.width,
            heads=tuple(layer.heads for layer in self.stack),
            neurons=tuple(layer.expand.out_features for layer in self.stack),
            activation=self.stack[0].activation.name,
        )

    def freeze(self, layers: int, pieces: bool) -> None:
        """Freezing the lowest layers freezes all below them too, so that the backward pass ends there."""
        self.requires_grad_(not layers)
        self.layers[layers:].requires_grad_(True)
        if pieces:
            self.pieces.requires_grad_(False)

    def forward(self, windows: Windows) -> Tensor:
        """-> [tokens, width]"""
        device = self.piece_gates.device
        spare = -len(windows.shapes) % ROW_MULTIPLE
        pieces = to_device(np.pad(windows.pieces, ((0, spare), (0, 0))), device)
        shapes = to_device(np.pad(windows.shapes, (0, spare)), device)
        grid = Grid(windows.lengths, len(shapes), device)

        present = pieces != NO_PIECE
        weights = present * present.sum(1, keepdim=True).rsqrt()  # keeps a sum of pieces as long as one piece
        words = (self.pieces(pieces.clamp(min=0)) * self.piece_gates * weights[..., None]).sum(1)
        places = self.positions(grid.cell_of_row % grid.longest)
        states: Tensor = self.dropout(self.input_norm(words + self.shapes(shapes) + places))
        for layer in self.layers:
            states = layer(states, grid)
        return states.index_select(0, to_device(windows.token_positions, device))
