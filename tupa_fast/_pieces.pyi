from collections.abc import Callable, Iterable, Sequence

from tupa_fast.inputs.pieces import PieceSettings

NO_PIECE: int
PIECES_PER_WORD: int

class PieceCache:
    def __init__(self, settings: PieceSettings, marker_shape: int, punctuation_shape: int) -> None: ...
    def windows(
        self, sentences: Iterable[tuple[Sequence[str], bytes]], encode: Callable[[str], tuple[list[int], int]]
    ) -> tuple[bytearray, bytearray, bytearray, bytearray]: ...
