import numpy as np
from numpy.typing import NDArray

from tupa_fast.graph import Label

class Reader:
    id: str
    text: str
    offsets: list[tuple[int, int]]
    given_types: dict[int, bool]
    is_anchored: bool
    def __init__(self, line: str) -> None: ...
    def graph(self, spelt_as_punctuation: bytes) -> tuple[bytes, NDArray[np.int32], bytes, tuple[Label, ...]]: ...
