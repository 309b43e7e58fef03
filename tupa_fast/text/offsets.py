"""Tokens' offsets, kept as one array until someone asks for the pairs."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import Any, overload

_PAIR = struct.Struct("=2q")


class Offsets(Sequence[tuple[int, int]]):
    """Each token's start and end. It behaves as a list of pairs that cannot be changed."""

    __slots__ = ("packed",)

    def __init__(self, packed: bytes) -> None:
        self.packed = packed  # pairs of 64-bit integers, as compiled code writes and reads them

    def __len__(self) -> int:
        return len(self.packed) // _PAIR.size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        return _PAIR.iter_unpack(self.packed)

    @overload
    def __getitem__(self, index: int) -> tuple[int, int]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[int, int]]: ...
    def __getitem__(self, index: int | slice) -> tuple[int, int] | list[tuple[int, int]]:
        places = range(0, len(self.packed), _PAIR.size)[index]
        if isinstance(places, range):
            return [_PAIR.unpack_from(self.packed, place) for place in places]
        return _PAIR.unpack_from(self.packed, places)

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Offsets | list) else NotImplemented

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Offsets, (self.packed,)
