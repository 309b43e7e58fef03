"""Cutting sentences into word pieces, as the encoder's input in training and in parsing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tupa_fast._pieces import NO_PIECE, PIECES_PER_WORD, PieceCache
from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.inputs.cutters import load_cutter
from tupa_fast.inputs.recasing import lower_case_headline, truecase_word

__all__ = ["NO_PIECE", "SHAPES", "PieceReader", "PieceSettings", "Windows"]

WINDOWS = range(8, 2049)
LOWER, CAPITALISED, UPPER, NUMBER, PUNCTUATION, OTHER = range(6)
SHAPES = OTHER + 1


@dataclass(frozen=True)
class PieceSettings:
    """How a model turns tokens into encoder positions."""

    pooled: bool
    """Whether a word's pieces share one position. If not, each has its own."""
    window: int
    """The most positions that the encoder sees at once, the two markers included."""
    start_piece: int
    end_piece: int
    unknown_piece: int
    recased: bool = False
    """Whether unusual capitals are undone, and words in an unknown script count as names."""

    @property
    def markers(self) -> list[int]:
        """The pieces that stand for no text."""
        return [self.start_piece, self.end_piece, self.unknown_piece]

    def __post_init__(self) -> None:
        if self.window not in WINDOWS:
            raise TupaError(f"the window must be from {WINDOWS[0]} to {WINDOWS[-1]} positions")


class Windows(NamedTuple):
    """The encoder's input for some sentences: their windows, end to end."""

    pieces: NDArray[np.int32]  # [positions, pieces per position]
    shapes: NDArray[np.int32]  # [positions]
    lengths: NDArray[np.int64]  # [windows]
    token_positions: NDArray[np.int64]  # [tokens]


class PieceReader:
    """Turns sentences into word pieces, for a model with an encoder of its own. It is a `Reader`."""

    def __init__(self, tokenizer: bytes, settings: PieceSettings) -> None:
        self._tokenizer = tokenizer
        self.cutter = load_cutter(tokenizer)
        self.settings = settings
        self.pieces_per_position = PIECES_PER_WORD if settings.pooled else 1
        self._cache = PieceCache(settings, OTHER, PUNCTUATION)

    def open_stores(self, model: Path, paths: Sequence[Path]) -> None:
        """Refuse any store."""
        if paths:
            raise TupaError(f"{model} has an encoder of its own, and reads no stored vectors")

    def prepare(self, sentence: Sentence, stores: object) -> Sentence:
        """Any sentence is ready as it is."""
        return sentence

    def in_vocabulary(self, token: str) -> bool:
        """Whether the word's pieces are all in the vocabulary."""
        return self.settings.unknown_piece not in self.cutter.pieces(token)

    def read(self, sentences: Sequence[Sentence], stores: object = None) -> Windows:
        """The pieces and shapes of the sentences' tokens, cut into windows."""
        recased = self.settings.recased
        words = [(lower_case_headline(each.tokens) if recased else each.tokens, each.punctuation) for each in sentences]
        pieces, shapes, lengths, token_positions = self._cache.windows(words, self._encode)
        return Windows(
            np.frombuffer(pieces, np.int32).reshape(-1, self.pieces_per_position),
            np.frombuffer(shapes, np.int32),
            np.frombuffer(lengths, np.int64),
            np.frombuffer(token_positions, np.int64),
        )

    def definition(self) -> bytes:
        """The tokeniser, as model files and checkpoints store it."""
        return self._tokenizer

    def manifest_entry(self) -> dict[str, Any]:
        """Its part of the manifest."""
        return {"spelling": self.settings}

    def drop_words(self, windows: Windows, share: float, seed: int) -> None:
        """Word dropout: replace a share of the tokens in what `read` gave by the unknown piece."""
        positions = windows.token_positions
        dropped = positions[np.random.default_rng(seed).random(len(positions)) < share]
        windows.pieces[dropped] = NO_PIECE
        windows.pieces[dropped, 0] = self.settings.unknown_piece

    def trial_input(self, tokens: int) -> Windows:
        """An input for so many tokens that reaches the last piece and the last position."""
        window = self.settings.window
        pieces = np.full((window, self.pieces_per_position), self.cutter.size - 1, np.int32)
        pieces[: len(self.settings.markers), 0] = self.settings.markers
        return Windows(pieces, np.zeros(window, np.int32), np.array([window]), np.arange(tokens))

    def _encode(self, token: str) -> tuple[list[int], int]:
        """A word's pieces, of which a long word keeps the first two and the last two, and its shape."""
        settings = self.settings
        if settings.recased:
            token = truecase_word(token, self.cutter.pieces)
        pieces = self.cutter.pieces(token) or [settings.unknown_piece]
        if len(pieces) > PIECES_PER_WORD:
            del pieces[2:-2]
        shape = _shape(token)
        if shape == OTHER and settings.recased and token[:1].isalpha() and settings.unknown_piece in pieces:
            shape = CAPITALISED
        return pieces, shape


def _shape(word: str) -> int:
    if word[:1].isupper():
        return UPPER if word.isupper() and sum(map(str.isupper, word)) > 1 else CAPITALISED
    if word[:1].islower():
        return LOWER
    return NUMBER if word[:1].isdigit() else OTHER
