import numpy as np
from numpy.typing import NDArray

def renumber(edges: NDArray[np.int32], sizes: list[tuple[int, int, int]], root: int) -> NDArray[np.intp]: ...
