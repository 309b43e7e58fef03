from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Rows = tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint8], NDArray[np.bool_], NDArray[np.int32]]

class OracleError(ValueError): ...

class System:
    slot_count: int
    node_count: int
    flag_count: int
    action_count: int
    has_counts: bool
    flag_widths: list[int]
    flag_scales: list[float]
    def __init__(
        self,
        categories: Sequence[int],
        head_ranks: Sequence[int],
        participant: int,
        implicit: bool,
        slots: Sequence[str],
        nodes: Sequence[str],
        flags: Sequence[str],
        edge_weights: Sequence[float],
        graph_weights: Sequence[float],
    ) -> None: ...
    @staticmethod
    def most_joins(tokens: int, sentences: int) -> int: ...

class Batch:
    def __init__(self, system: System, lengths: NDArray[np.int32], punctuation: bytes) -> None: ...
    def observe(self) -> _Rows | None: ...
    def take_best(self, scores: NDArray[np.float32]) -> _Rows | None: ...
    def take_chosen(self, actions: NDArray[np.int64], log_probabilities: NDArray[np.float32]) -> _Rows | None: ...
    def follow_oracle(
        self,
        edges: NDArray[np.int32],
        edge_counts: NDArray[np.int32],
        unit_counts: NDArray[np.int32],
        unit_kinds: bytes,
    ) -> tuple[_Rows, NDArray[np.int32]]: ...
    def close(self, implicit: bool, repair: bool) -> None: ...
    def confidence_features(self) -> list[NDArray[np.float32]]: ...
    def graphs(self) -> list[tuple[NDArray[np.int32], bytes, float, NDArray[np.float32]]]: ...
