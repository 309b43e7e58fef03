"""Reading the HDF5 files of vectors that ELMoForManyLangs, AllenNLP and bilm-tf write."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.errors import TupaError
from tupa_fast.embedders.embedder import Embedder
from tupa_fast.graph import Sentence
from tupa_fast.inputs.provenance import EmbedderId
from tupa_fast.inputs.store import open_hdf5, own_dataset

_INDEX = "sentence_to_index"


class DumpEmbedder(Embedder[NDArray[np.float32]]):
    """Looks vectors up in a dump. A dump does not say which model made it, so the user gives that a name."""

    chunk_size = 2000
    rounding = None

    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self.files = [path]
        self._file = open_hdf5(path)
        self._index: dict[str, str] | None = None
        try:
            if _INDEX in self._file:
                index = json.loads(own_dataset(self._file, _INDEX)[0])
                self._index = {" ".join(line.split()): dataset for line, dataset in index.items()}
            first = self._file.visititems(_shape_of_vectors)
            self.id = EmbedderId(name, hashlib.sha256(ascii(name).encode()).hexdigest(), first[-1])
        except (OSError, LookupError, ValueError, TypeError, AttributeError):
            raise TupaError(f"{path}: not a dump of ELMo vectors with a dataset per sentence") from None
        # Without an index, numbered datasets can be matched only by their place in the input.
        self._is_positional = self._index is None and "0" in self._file and all(map(str.isdecimal, self._file))

    def prepare(self, sentence: Sentence, index: int) -> NDArray[np.float32]:
        """The sentence's vectors, with all layers averaged."""
        for name in self._names(sentence.tokens, index):
            with contextlib.suppress(KeyError, ValueError, OSError):
                found: NDArray[np.float32] = own_dataset(self._file, name)[...].astype(np.float32)
                if found.ndim in (2, 3) and found.shape[-2:] == (len(sentence.tokens), self.id.width):
                    break
        else:
            raise TupaError(f"{self._path} has no vectors for these {len(sentence.tokens)} tokens")
        if not np.isfinite(found).all():
            raise TupaError(f"{self._path} has vectors that are not numbers")
        return found.mean(0) if found.ndim == 3 else found

    def embed(self, chunk: Sequence[NDArray[np.float32]]) -> Sequence[NDArray[np.float32]]:
        """`prepare` has already found the vectors."""
        return chunk

    def check_count(self, records: int) -> None:
        """A dump that is matched by position must have just as many sentences as the input."""
        if self._is_positional and records != len(self._file):
            raise TupaError(f"{self._path} has {len(self._file):,} sentences, and the input {records:,}")

    def _names(self, tokens: Sequence[str], index: int) -> list[str]:
        line = " ".join(tokens)
        if self._is_positional:
            return [str(index)]
        if self._index is not None:
            return [self._index[line]] if line in self._index else []
        return ["\t".join(tokens).replace(".", "$period$").replace("/", "$backslash$"), line]


def _shape_of_vectors(name: str, item: Any) -> tuple[int, ...] | None:
    return item.shape if isinstance(item, h5py.Dataset) and item.ndim in (2, 3) else None
