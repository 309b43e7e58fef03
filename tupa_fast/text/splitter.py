"""The file of the sentence splitter: plain arrays, which export/train_splitter.py writes."""

from __future__ import annotations

import functools
from pathlib import Path

import numpy as np

from tupa_fast._splitter import Lexicon, Splitter
from tupa_fast.base.errors import TupaError

FORMAT = 1
BUNDLED = Path(__file__).parent.parent / "models" / "splitter.npz"

_UNLIKELY = 0.3  # the chance of an end after an abbreviation is below this


def load_splitter(path: Path) -> Splitter:
    """The splitter in a file. No code in the file is run."""
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    if (found := arrays.pop("format")) != FORMAT:
        raise TupaError(f"{path} is a sentence splitter of format {found}, and this version reads format {FORMAT}")
    lexicon = Lexicon(arrays.pop("keys"), arrays.pop("casings"), arrays.pop("languages"))
    return Splitter(lexicon, **arrays)


@functools.cache
def bundled_splitter() -> Splitter:
    """The splitter that comes with the package, loaded at its first use."""
    return load_splitter(BUNDLED)


@functools.lru_cache(1 << 12)
def is_abbreviation(word: str) -> bool:
    """Whether a full stop belongs to this word. The splitter knows, since it would cut there after any whole word."""
    return len(bundled_splitter().spans(f"We saw it in {word}. 5 of them were there.", _UNLIKELY)) == 1
