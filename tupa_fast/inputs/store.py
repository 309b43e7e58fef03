"""The vector store: an HDF5 file of one embedder's vectors for a corpus. See docs/model-format.md."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence, Syntax
from tupa_fast.inputs.provenance import FROM_INPUT, EmbedderId

FORMAT = "tupa-fast vectors"
FORMAT_VERSION = 1
_DIGEST_BYTES = 16
_TAG_KINDS = 3


class Entry(NamedTuple):
    """What a store holds of one sentence."""

    digest: bytes
    vectors: NDArray[np.float32]
    syntax: Syntax | None


class Origin(NamedTuple):
    """What made the contents of a store."""

    embedder: EmbedderId
    syntax: str
    """The spaCy pipeline's name, or FROM_INPUT."""


def tokens_digest(tokens: Sequence[str]) -> bytes:
    """The key under which a store files a sentence."""
    return hashlib.blake2b(json.dumps(list(tokens)).encode(), digest_size=_DIGEST_BYTES).digest()


def write_store(file: BinaryIO, origin: Origin, sentences: int, tokens: int, chunks: Iterable[Sequence[Entry]]) -> None:
    """Write a whole store. The sizes are given first, so that each dataset is one unbroken run of bytes."""
    embedder = origin.embedder
    with h5py.File(file, "w") as store:
        store.attrs["syntax"] = origin.syntax
        store.attrs.update(format=FORMAT, version=FORMAT_VERSION, embedder=embedder.name, digest=embedder.digest)
        vectors = store.create_dataset("vectors", (tokens, embedder.width), np.float32)
        offsets = store.create_dataset("offsets", (sentences + 1,), np.int64)
        digests = store.create_dataset("digests", (sentences, _DIGEST_BYTES), np.uint8)
        has_syntax = store.create_dataset("has_syntax", (sentences,), np.uint8)
        heads = store.create_dataset("heads", (tokens,), np.int32)
        tags = store.create_dataset("tags", (tokens, _TAG_KINDS), np.int32)
        names = {"": 0}
        sentence = row = offsets[0] = 0
        for chunk in chunks:
            ends = row + np.cumsum([len(entry.vectors) for entry in chunk])
            these, rows = slice(sentence, sentence + len(chunk)), slice(row, ends[-1])
            parses = [entry.syntax or _no_syntax(len(entry.vectors)) for entry in chunk]
            numbers = [names.setdefault(tag, len(names)) for parse in parses for row in parse.tags for tag in row]
            offsets[these.start + 1 : these.stop + 1] = ends
            digests[these] = [list(entry.digest) for entry in chunk]
            has_syntax[these] = [entry.syntax is not None for entry in chunk]
            vectors[rows] = np.concatenate([entry.vectors for entry in chunk])
            heads[rows] = np.array([head for parse in parses for head in parse.heads], np.int32)
            tags[rows] = np.array(numbers, np.int32).reshape(-1, _TAG_KINDS)
            sentence, row = these.stop, rows.stop
        store.attrs["tag_names"] = json.dumps(list(names))


def _no_syntax(length: int) -> Syntax:
    return Syntax([0] * length, [("",) * _TAG_KINDS] * length)


def own_dataset(file: h5py.File, name: str) -> h5py.Dataset:
    """A dataset whose bytes are in this file. HDF5 would also follow links and references to other files."""
    parts = name.split("/")
    if not all(
        isinstance(file.get("/".join(parts[:end]), getlink=True), h5py.HardLink) for end in range(1, len(parts) + 1)
    ):
        raise KeyError(name)
    dataset = file[name]
    if not isinstance(dataset, h5py.Dataset) or dataset.external or dataset.is_virtual:
        raise KeyError(name)
    return dataset


def open_hdf5(path: Path) -> h5py.File:
    """Open an HDF5 file for reading, or refuse it in one line."""
    path.open("rb").close()  # for the usual message if it is missing, which h5py buries in a long one
    try:
        return h5py.File(path)
    except BlockingIOError:
        raise TupaError(f"{path}: another program has it open for writing") from None
    except OSError:
        raise TupaError(f"{path}: not an HDF5 file, or a cut-off one") from None


class _Store:
    """One file. Only its index is held in memory: about 50 bytes per sentence."""

    def __init__(self, path: Path) -> None:
        self.path = path
        file = open_hdf5(path)
        with self._blaming():
            if file.attrs.get("format") != FORMAT:
                raise TupaError(f"{path}: not a vector store; `tupa-fast embed` makes one, from an ELMo dump too")
            if file.attrs["version"] != FORMAT_VERSION:
                raise TupaError(f"{path}: store format {file.attrs['version']} needs a newer tupa-fast")
            self._vectors, self._heads, self._tags = (own_dataset(file, name) for name in ("vectors", "heads", "tags"))
            self._offsets, self._has_syntax, digests = (
                own_dataset(file, name)[...] for name in ("offsets", "has_syntax", "digests")
            )
            self._tag_names = json.loads(file.attrs["tag_names"])
            self.rows, width = self._vectors.shape
            self.embedder = EmbedderId(str(file.attrs["embedder"]), str(file.attrs["digest"]), width)
            self.syntax = str(file.attrs["syntax"])
            keys = digests.view(f"S{_DIGEST_BYTES}").reshape(len(self._has_syntax))
            if (
                (self._vectors.dtype, self._offsets.dtype, self._heads.dtype) != (np.float32, np.int64, np.int32)
                or self._has_syntax.shape != keys.shape
                or self._offsets.shape != (len(keys) + 1,)
                or (self._offsets[0], self._offsets[-1]) != (0, self.rows)
                or (np.diff(self._offsets) < 0).any()
                or (self._heads.shape, self._tags.shape) != ((self.rows,), (self.rows, _TAG_KINDS))
            ):
                raise ValueError
            self._order = np.argsort(keys, kind="stable")
            self._keys = keys[self._order]

    def find(self, digest: bytes, length: int) -> tuple[int, Syntax | None] | None:
        """The first row and the parse of the first sentence with these tokens."""
        place = int(self._keys.searchsorted(digest))
        if self._keys[place : place + 1].tobytes() != digest:
            return None
        sentence = self._order[place]
        start, end = self._offsets[sentence : sentence + 2].tolist()
        with self._blaming():
            if end - start != length:
                raise ValueError
            if not (self._has_syntax[sentence] and length):
                return start, None
            names = self._tag_names
            tags = [
                (names[first], names[second], names[third]) for first, second, third in self._tags[start:end].tolist()
            ]
            return start, Syntax(self._heads[start:end].tolist(), tags)

    def read(self, start: int, count: int) -> Any:
        with self._blaming():
            return self._vectors[start : start + count]

    @contextlib.contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except TupaError:
            raise
        except (OSError, LookupError, ValueError, TypeError, RuntimeError, MemoryError):
            raise TupaError(f"{self.path}: the vector store is damaged") from None


class Stores:
    """Stores of one embedder, read as one, with rows numbered across them. Safe to share between threads."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._stores = [_Store(path) for path in paths]
        self._starts = list(itertools.accumulate((store.rows for store in self._stores), initial=0))
        self.embedder = self._stores[0].embedder
        self.syntax = tuple(sorted({store.syntax for store in self._stores}))
        self.check(self.embedder)

    def check(self, embedder: EmbedderId, syntax: Sequence[str] = ()) -> None:
        """Refuse stores from another embedder, or from a spaCy pipeline other than those in `syntax`."""
        for store in self._stores:
            if store.embedder != embedder:
                raise TupaError(f"{store.path} was made by the embedder {store.embedder}, and not by {embedder}")
            if syntax and store.syntax not in syntax:
                raise TupaError(
                    f"the model needs a dependency parse from {' or '.join(syntax)}, which {store.path} lacks"
                )

    def locate(self, sentence: Sentence) -> Sentence:
        """The sentence with its `row` and the stored parse. If both came from CoNLL-U, it keeps its own parse."""
        if not sentence.tokens:
            return dataclasses.replace(sentence, row=0, syntax=_no_syntax(0))
        digest = tokens_digest(sentence.tokens)
        for store, first in zip(self._stores, self._starts, strict=False):
            if found := store.find(digest, len(sentence.tokens)):
                own = sentence.syntax if store.syntax == FROM_INPUT else None
                return dataclasses.replace(sentence, row=first + found[0], syntax=own or found[1])
        names = " or ".join(str(store.path) for store in self._stores)
        raise TupaError(f"the tokens of {sentence.id} are not in {names}; embed the same input, read in the same way")

    def read(self, sentence: Sentence) -> NDArray[np.float32]:
        """The vectors of a located sentence, or of a part of one."""
        assert sentence.row is not None
        number = min(bisect.bisect_right(self._starts, sentence.row), len(self._stores)) - 1
        vectors: NDArray[np.float32] = self._stores[number].read(
            sentence.row - self._starts[number], len(sentence.tokens)
        )
        return vectors
