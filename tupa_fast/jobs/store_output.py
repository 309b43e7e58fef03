"""A vector store as a job's output.

A kill can ruin an HDF5 file, so entries are first appended to a plain spool, which resumes like
any other file. The store is made from it at the end.
"""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.batching import fill
from tupa_fast.base.files import OverwritePolicy, blaming, draft_of, inherit_permissions, to_disk
from tupa_fast.graph import Sentence, Syntax
from tupa_fast.inputs.store import Entry, Origin, tokens_digest, write_store
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.jobs.outputs import FileOutput

_HEADER = struct.Struct("<16sqq")  # the tokens' digest, their number, and the bytes of their syntax
_TOKENS_COPIED_AT_ONCE = 4000


def spool_entry(sentence: Sentence, vectors: NDArray[np.float32]) -> bytes:
    """One sentence as `StoreOutput.write` takes it."""
    syntax = json.dumps(sentence.syntax).encode()
    return _HEADER.pack(tokens_digest(sentence.tokens), len(sentence.tokens), len(syntax)) + syntax + vectors.tobytes()


class StoreOutput(FileOutput):
    """A file whose draft is the spool, and whose final form is a vector store."""

    def __init__(self, path: Path, fingerprint: Fingerprint, policy: OverwritePolicy, origin: Origin) -> None:
        super().__init__(path, fingerprint, policy)
        self._origin = origin
        self._width = origin.embedder.width

    def _result(self) -> Path:
        store = draft_of(self._path)
        try:
            with blaming(self._path), self._draft.open("rb") as spool, store.open("w+b") as file:
                inherit_permissions(store, self._path)
                lengths = list(self._lengths(spool))
                spool.seek(0)
                chunks = fill(
                    (self._entry(spool) for _ in lengths), lambda entry: 1 + len(entry.vectors), _TOKENS_COPIED_AT_ONCE
                )
                write_store(file, self._origin, len(lengths), sum(lengths), chunks)
                to_disk(file)  # before the spool is deleted
        except BaseException:
            store.unlink(missing_ok=True)
            raise
        return store

    def _lengths(self, spool: BinaryIO) -> Iterator[int]:
        while header := spool.read(_HEADER.size):
            _, length, syntax_bytes = _HEADER.unpack(header)
            spool.seek(syntax_bytes + 4 * length * self._width, os.SEEK_CUR)
            yield length

    def _entry(self, spool: BinaryIO) -> Entry:
        digest, length, syntax_bytes = _HEADER.unpack(spool.read(_HEADER.size))
        syntax = json.loads(spool.read(syntax_bytes))
        vectors = np.frombuffer(spool.read(4 * length * self._width), np.float32)
        return Entry(digest, vectors.reshape(length, self._width), syntax and Syntax(*syntax))
