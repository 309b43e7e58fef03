"""Cutting sentences into word pieces, as the encoder's input in training and in parsing."""

from __future__ import annotations

import functools
import itertools
import re
import struct
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.inputs.recasing import lower_case_headline, truecase_word

NO_PIECE = -1
WINDOWS = range(8, 2049)
PIECES_PER_WORD = 4  # a longer word keeps its first two and its last two
LOWER, CAPITALISED, UPPER, NUMBER, PUNCTUATION, OTHER = range(6)
SHAPES = OTHER + 1

_CACHED_WORDS = 1 << 16
_WORD_START = "▁"
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛‹›`´", "'") | dict.fromkeys("\u00ad\u200b\u2060\ufeff")
)
_TREEBANK_MARKS = {
    "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
}  # fmt: skip
# Pretrained encoders have seen these only straight after another word.
_UNSPACED = re.compile(r"[,.;:!?)\]%-]|'(?:s|d|m|ll|re|ve)|n't")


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


def word_pieces(tokenizer: Tokenizer, token: str) -> list[int]:
    """A token's pieces, the same however its accents, quotes and brackets were typed."""
    # A lone surrogate, which JSON and Python strings can hold, would make the tokeniser raise.
    word = unicodedata.normalize("NFKC", token.translate(_PLAIN_MARKS)).encode(errors="replace").decode()
    word = _TREEBANK_MARKS.get(word, word)
    encoding = tokenizer.encode(word if _UNSPACED.fullmatch(word) else " " + word, add_special_tokens=False)
    pieces: list[int] = encoding.ids
    return pieces[1:] if len(pieces) > 1 and encoding.tokens[0] == _WORD_START else pieces


class PieceReader:
    """Turns sentences into word pieces, for a model with an encoder of its own. It is a `Reader`."""

    def __init__(self, tokenizer: Tokenizer, settings: PieceSettings) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a user's "<s>" is text, not a marker
        self.tokenizer = tokenizer
        self.settings = settings
        self.pieces_per_position = PIECES_PER_WORD if settings.pooled else 1
        # A position is packed as its pieces, then its shape, so that a sentence is one join.
        self._position = struct.Struct(f"={self.pieces_per_position + 1}i")
        self._start = self._pack([settings.start_piece], OTHER)
        self._end = self._pack([settings.end_piece], OTHER)
        self._encode = functools.lru_cache(_CACHED_WORDS)(self._encode_afresh)

    def open_stores(self, model: Path, paths: Sequence[Path]) -> None:
        """Refuse any store."""
        if paths:
            raise TupaError(f"{model} has an encoder of its own, and reads no stored vectors")

    def prepare(self, sentence: Sentence, stores: object) -> Sentence:
        """Any sentence is ready as it is."""
        return sentence

    def in_vocabulary(self, token: str) -> bool:
        """Whether the word's pieces are all in the vocabulary."""
        return self.settings.unknown_piece not in word_pieces(self.tokenizer, token)

    def read(self, sentences: Sequence[Sentence], stores: object = None) -> Windows:
        """The pieces and shapes of the sentences' tokens, cut into windows."""
        size = self._position.size
        packed: list[bytes] = []
        lengths: list[int] = []
        token_positions: list[int] = []
        offset = 0
        for sentence in sentences:
            tokens = lower_case_headline(sentence.tokens) if self.settings.recased else sentence.tokens
            words = list(map(self._encode, tokens, sentence.punctuation))
            whole = b"".join(words)
            count = len(whole) // size
            starts: Sequence[int] = range(count)
            if count > len(words):
                starts = list(itertools.accumulate((len(word) // size for word in words[:-1]), initial=0))
            for seen, kept in _slide(count, self.settings.window - 2):
                packed += self._start, whole[seen.start * size : seen.stop * size], self._end
                shift = offset + 1 - seen.start
                token_positions += [start + shift for start in starts if start in kept]
                lengths.append(len(seen) + 2)
                offset += len(seen) + 2
        rows = np.frombuffer(b"".join(packed), np.int32).reshape(-1, self.pieces_per_position + 1)
        return Windows(
            rows[:, :-1].copy(), rows[:, -1].copy(), np.array(lengths, np.int64), np.array(token_positions, np.int64)
        )

    def definition(self) -> bytes:
        """The tokeniser, as model files and checkpoints store it."""
        return str(self.tokenizer.to_str()).encode()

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
        pieces = np.full((window, self.pieces_per_position), self.tokenizer.get_vocab_size() - 1, np.int32)
        pieces[: len(self.settings.markers), 0] = self.settings.markers
        return Windows(pieces, np.zeros(window, np.int32), np.array([window]), np.arange(tokens))

    def _encode_afresh(self, token: str, is_punctuation: int) -> bytes:
        if self.settings.recased:
            token = truecase_word(token, functools.partial(word_pieces, self.tokenizer))
        pieces = word_pieces(self.tokenizer, token) or [self.settings.unknown_piece]
        if len(pieces) > PIECES_PER_WORD:
            pieces = pieces[:2] + pieces[-2:]
        shape = PUNCTUATION if is_punctuation else _shape(token)
        if self.settings.recased and shape == OTHER and token[:1].isalpha() and self.settings.unknown_piece in pieces:
            shape = CAPITALISED
        if not self.settings.pooled:
            return b"".join(self._pack([piece], shape) for piece in pieces)
        if len(pieces) > 1:  # the ending, which carries the inflection, always takes the last place
            pieces[-1:-1] = [NO_PIECE] * (PIECES_PER_WORD - len(pieces))
        return self._pack(pieces, shape)

    def _pack(self, pieces: list[int], shape: int) -> bytes:
        return self._position.pack(*pieces, *[NO_PIECE] * (self.pieces_per_position - len(pieces)), shape)


def _shape(word: str) -> int:
    if word[:1].isupper():
        return UPPER if word.isupper() and sum(map(str.isupper, word)) > 1 else CAPITALISED
    if word[:1].islower():
        return LOWER
    return NUMBER if word[:1].isdigit() else OTHER


def _slide(count: int, width: int) -> Iterator[tuple[range, range]]:
    """Cover positions with overlapping windows: what each one sees, and the part of that it speaks for."""
    margin = width // 8
    done = 0
    while done < count:
        start = max(0, min(done - margin, count - width))
        stop = min(count, start + width)
        kept = range(done, stop if stop == count else stop - margin)
        yield range(start, stop), kept
        done = kept.stop
