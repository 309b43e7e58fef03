"""The job of `embed`.

A kill can ruin an HDF5 file, so entries are first appended to a plain spool, which resumes like
any other output. The store is made from it at the end.
"""

from __future__ import annotations

import argparse
import functools
import json
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tupa_fast.batching import fill
from tupa_fast.cli.job import Job, job_digest
from tupa_fast.cli.outputs import FileOutput, Policy
from tupa_fast.embedding.dumps import Dump
from tupa_fast.errors import TupaError
from tupa_fast.files import blaming, draft_of, to_disk
from tupa_fast.formats.inputs import Record, sentence_records
from tupa_fast.formats.sources import Source
from tupa_fast.graph import Sentence, Syntax
from tupa_fast.text.segment import ready_to_parse
from tupa_fast.vectors.store import Entry, Origin, tokens_digest, write_store
from tupa_fast.vectors.stored import FROM_INPUT

if TYPE_CHECKING:  # a dump needs neither PyTorch nor spaCy
    from tupa_fast.embedding.embedder import Embedder
    from tupa_fast.embedding.syntax import SyntaxParser

_HEADER = struct.Struct("<16sqq")  # the tokens' digest, their number, and the bytes of their syntax
_NOT_YET = np.empty((0, 0), np.float32)
_TOKENS_COPIED_AT_ONCE = 4000


@dataclass(frozen=True)
class Embedded:
    sentence: Sentence
    vectors: NDArray[np.float32]
    ends_chunk: bool = False

    @property
    def id(self) -> str:
        return self.sentence.id

    @property
    def tokens(self) -> Sequence[str]:
        return self.sentence.tokens


class _StoreJob(Job[Embedded]):
    noun = "sentence"

    def _encode(self, result: Embedded) -> bytes:
        syntax = json.dumps(result.sentence.syntax).encode()
        header = _HEADER.pack(tokens_digest(result.tokens), len(result.tokens), len(syntax))
        return header + syntax + result.vectors.tobytes()

    def _can_resume_after(self, result: Embedded) -> bool:
        # Rounding depends on a sentence's batch, so a resumed run must form the same batches.
        return result.ends_chunk


class _StoreOutput(FileOutput):
    def __init__(self, path: Path, job: str | None, policy: Policy, origin: Origin) -> None:
        super().__init__(path, job, policy)
        self._origin = origin
        self._width = origin.embedder.width

    def _finish(self) -> Path:
        store = draft_of(self._path)
        try:
            with blaming(self._path), self._draft.open("rb") as spool, store.open("w+b") as file:
                lengths = list(self._lengths(spool))
                spool.seek(0)
                chunks = fill(
                    (self._entry(spool) for _ in lengths), lambda entry: 1 + len(entry.vectors), _TOKENS_COPIED_AT_ONCE
                )
                write_store(file, self._origin, len(lengths), sum(lengths), chunks)
                to_disk(file)  # before the spool is deleted
        except BaseException:
            store.unlink(missing_ok=True)
            self._journal.close()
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


def embed(arguments: argparse.Namespace, sources: Sequence[Source]) -> None:
    location = Path(arguments.embedder)
    if str(arguments.output) == "-" or (arguments.output.exists() and not arguments.output.is_file()):
        raise TupaError(f"{arguments.output}: a store must be an ordinary file")
    dumps = [location] if location.is_file() else []
    inputs = [source.path for source in sources if source.path]
    policy = Policy([*inputs, *dumps, *location.glob("*")], arguments.force, arguments.resume)
    policy.check(arguments.output)  # before the wait for an embedder
    syntax = _open_syntax(arguments.syntax) if arguments.syntax else None
    embedder = _open_dump(arguments) if dumps else _open_network(arguments)

    def read(record: Record[Sentence], place: int) -> Embedded:
        sentence = ready_to_parse(record.read(), arguments.lang)
        return Embedded(sentence, embedder.vectors(sentence, place) if isinstance(embedder, Dump) else _NOT_YET)

    def process(items: Iterator[Embedded]) -> Iterator[Embedded]:
        for chunk in fill(items, lambda item: len(item.tokens) + 1, embedder.chunk_size):
            sentences = [item.sentence for item in chunk]
            vectors = [item.vectors for item in chunk] if isinstance(embedder, Dump) else embedder.embed(sentences)
            parsed = syntax.parse(sentences) if syntax else sentences
            for count, pair in enumerate(zip(parsed, vectors, strict=True), 1):
                yield Embedded(*pair, ends_chunk=count == len(chunk))

    def records() -> Iterator[Record[Embedded]]:
        place = -1
        for place, record in enumerate(sentence_records(sources, arguments.lang)):
            yield Record(record.source, record.line, functools.partial(read, record, place))
        if isinstance(embedder, Dump):
            embedder.check_count(place + 1)

    origin = Origin(embedder.id, syntax.name if syntax else FROM_INPUT)
    settings = (origin, embedder.arithmetic, syntax and syntax.version, arguments.lang, arguments.shard)
    output = _StoreOutput(arguments.output, job_digest(sources, dumps, settings), policy, origin)
    _StoreJob(arguments, output).run(records(), process)


def _open_dump(arguments: argparse.Namespace) -> Dump:
    if not arguments.dump_of:
        raise TupaError(f"{arguments.embedder} is a file, and so read as a dump; name its model with --dump-of")
    return Dump(Path(arguments.embedder), arguments.dump_of)


def _open_network(arguments: argparse.Namespace) -> Embedder:
    if arguments.dump_of:
        raise TupaError(f"--dump-of is for an HDF5 dump, and {arguments.embedder} is not a file")
    from tupa_fast.embedding.devices import choose_device
    from tupa_fast.embedding.embedder import Embedder

    return Embedder(arguments.embedder, choose_device(arguments.device, arguments.threads), arguments.batch_size)


def _open_syntax(pipeline: str) -> SyntaxParser:
    from tupa_fast.embedding.syntax import SyntaxParser

    return SyntaxParser(pipeline)
