"""Cutting one word into the pieces of a Hugging Face tokeniser."""

from __future__ import annotations

import json
import re
import string
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from tokenizers import Tokenizer

from tupa_fast._unigram import Unigram

_WORD_START = "▁"
_METASPACE = {"type": "Metaspace", "replacement": _WORD_START, "prepend_scheme": "always", "split": True}
_PRE_TOKENIZERS = (_METASPACE, {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, _METASPACE]})
_NO_MODEL = {"model": {"type": "WordLevel", "vocab": {}, "unk_token": ""}, "added_tokens": []}

_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("“”„‟«»", '"') | dict.fromkeys("‘’‚‛‹›`´", "'") | dict.fromkeys("\u00ad\u200b\u2060\ufeff")
)
_TREEBANK_MARKS = {
    "''": '"', "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}",
}  # fmt: skip
# Pretrained encoders have seen these only straight after another word.
_UNSPACED = re.compile(r"[,.;:!?)\]%-]|'(?:s|d|m|ll|re|ve)|n't")


class Cutter(ABC):
    """Cuts tokens into pieces."""

    size: int
    """The number of pieces in the vocabulary."""

    def pieces(self, token: str) -> list[int]:
        """A token's pieces, the same however its accents, quotes and brackets were typed."""
        # A lone surrogate, which JSON and Python strings can hold, would make the tokeniser raise.
        word = unicodedata.normalize("NFKC", token.translate(_PLAIN_MARKS)).encode(errors="replace").decode()
        word = _TREEBANK_MARKS.get(word, word)
        return self._cut(word if _UNSPACED.fullmatch(word) else " " + word)

    @abstractmethod
    def _cut(self, text: str) -> list[int]:
        """The pieces of a text, less the mark of a word's start where that is the first of several."""


class LibraryCutter(Cutter):
    """Any tokeniser, through the tokenizers library."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a user's "<s>" is text, not a marker
        self._tokenizer = tokenizer
        self.size = tokenizer.get_vocab_size()

    def _cut(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        pieces: list[int] = encoding.ids
        return pieces[1:] if len(pieces) > 1 and encoding.tokens[0] == _WORD_START else pieces


class SentencePieceCutter(Cutter):
    """A SentencePiece unigram model, as the bundled models have. The library only normalises and splits the text."""

    def __init__(self, definition: Mapping[str, Any]) -> None:
        vocabulary = definition["model"]["vocab"]
        self._unigram = Unigram(vocabulary, definition["model"]["unk_id"])
        self._word_start = self._unigram.pieces(_WORD_START)[0]
        library = Tokenizer.from_str(json.dumps({**definition, **_NO_MODEL}))
        self._normalise = library.normalizer.normalize_str if library.normalizer else str
        self._split = library.pre_tokenizer.pre_tokenize_str
        self._keeps_ascii = all(self._normalise(each) == each for each in string.ascii_letters + string.digits)
        self.size = max([len(vocabulary), *(token["id"] + 1 for token in definition["added_tokens"])])

    @staticmethod
    def suits(definition: Mapping[str, Any]) -> bool:
        """Whether a tokeniser does nothing but what this class does."""
        model, normaliser = definition["model"], definition["normalizer"]
        return (
            model.get("type") == "Unigram"
            and model["unk_id"] is not None
            and not model.get("byte_fallback")
            and any(piece == _WORD_START for piece, _ in model["vocab"])
            and definition["pre_tokenizer"] in _PRE_TOKENIZERS
            and (not normaliser or normaliser["type"] == "Precompiled")  # that one maps each character by itself
            and all(token["special"] for token in definition["added_tokens"])
        )

    def pieces(self, token: str) -> list[int]:
        """Most new words are of ASCII letters and digits, which nothing needs to normalise or split."""
        if token.isascii() and token.isalnum() and self._keeps_ascii:
            return self._without_start(self._unigram.pieces(_WORD_START + token))
        return super().pieces(token)

    def _cut(self, text: str) -> list[int]:
        words = self._split(self._normalise(text))
        return self._without_start([piece for word, _ in words for piece in self._unigram.pieces(word)])

    def _without_start(self, pieces: list[int]) -> list[int]:
        return pieces[1:] if len(pieces) > 1 and pieces[0] == self._word_start else pieces


def load_cutter(tokenizer: bytes) -> Cutter:
    """The cutter for the contents of a tokenizer.json."""
    definition = json.loads(tokenizer)
    if SentencePieceCutter.suits(definition):
        return SentencePieceCutter(definition)
    return LibraryCutter(Tokenizer.from_buffer(tokenizer))
