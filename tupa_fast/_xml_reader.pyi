import numpy as np
from numpy.typing import NDArray

from tupa_fast.graph import Label, Remarks

class Reader:
    is_plain: bool
    def __init__(self, source: bytes, vouched: bool) -> None: ...
    def sentence(self) -> tuple[str, list[str], bytes, list[int], Remarks]: ...
    def graph(self) -> tuple[NDArray[np.int32], bytes, tuple[Label, ...], list[int], Remarks]: ...
