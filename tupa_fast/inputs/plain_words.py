"""A shortcut past the tokeniser library, for words of Latin letters and digits under a SentencePiece unigram model."""

from __future__ import annotations

import json

from tokenizers import Tokenizer

from tupa_fast._unigram import Unigram

WORD_START = "▁"

_METASPACE = {"type": "Metaspace", "replacement": WORD_START, "prepend_scheme": "always", "split": True}
_PRE_TOKENIZERS = (_METASPACE, {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, _METASPACE]})


def plain_word_cutter(tokenizer: Tokenizer) -> Unigram | None:
    """What gives plain words the same pieces as `word_pieces` does, unless the tokeniser may do more to such words."""
    definition = json.loads(tokenizer.to_str())
    model, normaliser = definition["model"], definition["normalizer"]
    if (
        model["type"] != "Unigram"
        or definition["pre_tokenizer"] not in _PRE_TOKENIZERS
        or (normaliser and normaliser["type"] != "Precompiled")  # that one maps each character by itself
        or not all(token["special"] for token in definition["added_tokens"])
    ):
        return None
    characters = [
        character
        for character in map(chr, [*range(0x80), *range(0xC0, 0x100)])  # NFKC changes some of those between
        if character.isalnum()
        and tokenizer.token_to_id(character) is not None
        and (not normaliser or tokenizer.normalizer.normalize_str(character) == character)
    ]
    return Unigram(model["vocab"], "".join(characters))
