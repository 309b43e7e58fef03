"""Reading PyTorch's files of named tensors, without running any code that they hold.

ELMoForManyLangs was released in the format of PyTorch before 1.6, which PyTorch now reads only by trusting the file.
That format is five pickles, and then each storage as its length and its numbers.
"""

from __future__ import annotations

import collections
import pickle
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import torch
from torch import Tensor

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_LENGTH_BYTES = 8
_STORAGE_TYPES = {"FloatStorage": torch.float32, "DoubleStorage": torch.float64, "HalfStorage": torch.float16}


def read_state_dict(path: Path) -> dict[str, Tensor]:
    """The tensors that `torch.save` wrote, in either of its formats, on the CPU."""
    if zipfile.is_zipfile(path):
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    storages = _Storages(path.stat().st_size)
    with path.open("rb") as file:
        if _TensorUnpickler(file, storages).load() != _MAGIC_NUMBER:
            raise pickle.UnpicklingError("not a file of PyTorch's")
        _version, _system, tensors, keys = (_TensorUnpickler(file, storages).load() for _ in range(4))
        if sorted(keys) != sorted(storages.by_key):
            raise pickle.UnpicklingError("the storages are not those of the tensors")
        for key in keys:
            storage = storages.by_key[key].numpy()
            if int.from_bytes(file.read(_LENGTH_BYTES), "little") != len(storage):
                raise pickle.UnpicklingError("a storage has the wrong length")
            if file.readinto(storage.data) != storage.nbytes:
                raise EOFError
    return dict(tensors)


class _Storages:
    """The memory behind the tensors. It is filled in last, and can be no larger than the file."""

    def __init__(self, file_size: int) -> None:
        self.by_key: dict[str, Tensor] = {}
        self._bytes_left = file_size

    def get(self, key: str, dtype: torch.dtype, length: int) -> Tensor:
        if key not in self.by_key:
            self._bytes_left -= length * dtype.itemsize
            if self._bytes_left < 0:
                raise EOFError
            self.by_key[key] = torch.empty(length, dtype=dtype)
        return self.by_key[key]


class _TensorUnpickler(pickle.Unpickler):
    """Knows only dictionaries and tensors, so a pickle has nothing else to call."""

    def __init__(self, file: BinaryIO, storages: _Storages) -> None:
        super().__init__(file)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda storage, offset, size, stride, *_: torch.as_strided(storage, size, stride, offset)
        if module in ("torch", "torch.cuda") and name in _STORAGE_TYPES:
            return _STORAGE_TYPES[name]
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a tensor")

    def persistent_load(self, saved: Any) -> Tensor:
        _, dtype, key, _device, length, view = saved
        storage = self._storages.get(key, dtype, length)
        return storage.narrow(0, *view[1:]) if view else storage
