"""ELMo's bidirectional language model (Peters et al. 2018), without the state that upstream carries between batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_TOKENS_AT_ONCE = 256  # the widest convolution makes 200 kB per token


@dataclass(frozen=True)
class ElmoSize:
    """The architecture of an ELMo model."""

    characters: int
    character_width: int
    words: int
    word_width: int
    filters: Sequence[tuple[int, int]]
    """Each convolution's width and number of filters."""
    activation: str
    highways: int
    width: int
    """Of a token's vector, and of each direction's output."""
    cell_width: int
    layers: int
    cell_clip: float | None
    projection_clip: float | None
    residual: bool


class TokenIds(NamedTuple):
    """A token as rows of the word embeddings and of the character embeddings."""

    word: int
    characters: list[int]  # padded to one length


class Vocabulary(NamedTuple):
    """How a family of models turns tokens into numbers."""

    start: str
    end: str
    token_ids: Callable[[str], TokenIds]
    definition: object
    """All that `token_ids` depends on."""


class TokenEncoder(nn.Module):
    """ELMo's first layer, which sees no context: a character CNN with highway layers, and word embeddings."""

    def __init__(self, size: ElmoSize) -> None:
        super().__init__()
        filters = sum(count for _, count in size.filters)
        self.activation = {"relu": torch.relu, "tanh": torch.tanh}[size.activation]
        self.words = nn.Embedding(size.words, size.word_width) if size.word_width else None
        self.characters = nn.Embedding(size.characters, size.character_width) if filters else None
        self.convolutions = nn.ModuleList(
            nn.Conv1d(size.character_width, count, width) for width, count in size.filters
        )
        self.highways = nn.ModuleList(nn.Linear(filters, 2 * filters) for _ in range(size.highways))
        self.projection = nn.Linear(size.word_width + filters, size.width)

    def forward(self, words: Tensor, characters: Tensor) -> Tensor:
        """[tokens], [tokens, characters] -> [tokens, width]"""
        parts = [] if self.words is None else [self.words(words)]
        if self.characters is not None:
            letters = self.characters(characters).mT
            spelling = self.activation(torch.cat([convolve(letters).amax(-1) for convolve in self.convolutions], -1))
            for highway in self.highways:
                new, keep = highway(spelling).chunk(2, -1)
                spelling = torch.lerp(new.relu(), spelling, keep.sigmoid())
            parts.append(spelling)
        vectors: Tensor = self.projection(torch.cat(parts, -1))
        return vectors


class Lstm(nn.Module):
    """A projected LSTM that clips its cell and its output, which `torch.nn.LSTM` cannot."""

    def __init__(self, size: ElmoSize) -> None:
        super().__init__()
        self.size = size
        self.input = nn.Linear(size.width, 4 * size.cell_width, bias=False)
        self.recurrent = nn.Linear(size.width, 4 * size.cell_width)
        self.projection = nn.Linear(size.cell_width, size.width, bias=False)

    def forward(self, inputs: Tensor, sentences: list[int]) -> Tensor:
        """[positions, width], packed step by step, with so many sentences still going at each step."""
        output = inputs.new_zeros(sentences[0], self.size.width)
        cell = inputs.new_zeros(sentences[0], self.size.cell_width, dtype=torch.float32)
        outputs = []
        for step in self.input(inputs).split(sentences):
            enter, keep, new, leave = (step + self.recurrent(output[: len(step)])).chunk(4, -1)
            cell = _clip(keep.sigmoid() * cell[: len(step)] + enter.sigmoid() * new.tanh(), self.size.cell_clip)
            output = _clip(self.projection(leave.sigmoid() * cell.tanh()), self.size.projection_clip)
            outputs.append(output)
        return torch.cat(outputs)


class Elmo(nn.Module):
    """A token encoder under a forward and a backward stack of LSTMs."""

    def __init__(self, size: ElmoSize, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.size = size
        self.vocabulary = vocabulary
        self.width = 2 * size.width
        self.definition = ascii((size, vocabulary.definition))
        self.tokens = TokenEncoder(size)
        self.forwards = nn.ModuleList(Lstm(size) for _ in range(size.layers))
        self.backwards = nn.ModuleList(Lstm(size) for _ in range(size.layers))

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """The mean of the layers: [tokens, width]"""
        return self.layers(sentences).mean(0)

    def layers(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """The vectors of every layer: [1 + layers, tokens, width]"""
        numbers: dict[str, int] = {}  # a token's own vector is computed once
        rows = [
            torch.tensor(
                [
                    numbers.setdefault(token, len(numbers))
                    for token in (self.vocabulary.start, *tokens, self.vocabulary.end)
                ]
            )
            for tokens in sentences
        ]
        vectors = self._encode(list(numbers))[torch.cat(rows)]
        positions = torch.arange(len(vectors)).split([len(row) for row in rows])
        forwards = self._run(self.forwards, vectors, positions)
        backwards = self._run(self.backwards, vectors, [each.flip(0) for each in positions])
        return torch.cat([forwards, backwards], -1)[:, torch.cat([each[1:-1] for each in positions])]

    def _encode(self, tokens: Sequence[str]) -> Tensor:
        device = self.tokens.projection.weight.device
        words, characters = (
            torch.tensor(part, device=device) for part in zip(*map(self.vocabulary.token_ids, tokens), strict=True)
        )
        return torch.cat(list(map(self.tokens, words.split(_TOKENS_AT_ONCE), characters.split(_TOKENS_AT_ONCE))))

    def _run(self, stack: nn.ModuleList, vectors: Tensor, positions: Sequence[Tensor]) -> Tensor:
        """One direction's layers, each sentence read in the order of its `positions`."""
        packed = nn.utils.rnn.pack_sequence(list(positions), enforce_sorted=False)
        layers = [vectors[packed.data]]
        for depth, lstm in enumerate(stack):
            output = lstm(layers[-1], packed.batch_sizes.tolist())
            layers.append(output + layers[-1] if depth and self.size.residual else output)
        return torch.stack(layers)[:, packed.data.argsort()]


def _clip(values: Tensor, bound: float | None) -> Tensor:
    return values if bound is None else functional.hardtanh(values, -bound, bound)
