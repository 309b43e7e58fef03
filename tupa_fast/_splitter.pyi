from collections.abc import Set

import numpy as np
from numpy.typing import NDArray

LANGUAGES: tuple[str, ...]
CASINGS: dict[str, int]
SIZES: dict[str, int]

def key_of(word: str) -> int: ...

class Lexicon:
    def __init__(self, keys: NDArray[np.uint32], casings: NDArray[np.uint8], languages: NDArray[np.uint8]) -> None: ...
    def language(self, string: str, hint: str | None) -> int: ...
    def examples(self, string: str, starts: Set[int]) -> tuple[bytes, bytes]: ...

class Splitter:
    @property
    def lexicon(self) -> Lexicon: ...
    def __init__(
        self,
        lexicon: Lexicon,
        words: NDArray[np.int8],
        suffixes: NDArray[np.int8],
        cues: NDArray[np.int8],
        cue_scales: NDArray[np.float32],
        context: NDArray[np.float32],
        inner: NDArray[np.float32],
        output: NDArray[np.float32],
    ) -> None: ...
    def spans(self, string: str, threshold: float) -> list[tuple[int, int]]: ...
