"""The job of storing a frozen embedder's vector for each token."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.batching import fill
from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import FileName, FileNames, OverwritePolicy
from tupa_fast.embedders.embedder import Embedder, open_embedder
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.records import Record, sentence_records
from tupa_fast.formats.sources import INPUT_FORMATS, Fields
from tupa_fast.graph import Sentence
from tupa_fast.inputs.provenance import FROM_INPUT
from tupa_fast.jobs.job import Job, JobOptions, Summary, Task
from tupa_fast.jobs.journal import Fingerprint
from tupa_fast.parsing.pipeline import check_common_settings
from tupa_fast.text.segment import ready_to_parse

if TYPE_CHECKING:
    from tupa_fast.embedders.syntax import SyntaxParser


@dataclass(frozen=True)
class _Attached[T]:
    """A sentence with what the embedder has made of it so far: first its input, and then its vectors."""

    sentence: Sentence
    value: T
    ends_chunk: bool = False

    @property
    def id(self) -> str:
        return self.sentence.id

    @property
    def tokens(self) -> Sequence[str]:
        return self.sentence.tokens


def embed_files(
    inputs: FileNames,
    output: FileName,
    *,
    embedder: FileName,
    dump_of: str | None = None,
    syntax: str | None = None,
    lang: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    batch_size: int | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    force: bool = False,
    resume: bool = False,
    skip_bad: bool = False,
    shard: tuple[int, int] = (1, 1),
    progress: bool = False,
) -> Summary:
    """Store a vector for each token of the inputs in one HDF5 file, as `tupa-fast embed` does.

    Args:
        embedder: An ELMo folder, a Hugging Face encoder's folder or name, or an HDF5 dump of ELMo vectors.
        dump_of: For a dump, your name for the model and layers that made it.
        syntax: A spaCy pipeline, whose dependency heads and tags are stored too.

    The other arguments are those of `Parser` and `Parser.parse_files`.
    """
    from tupa_fast.inputs.store import Origin
    from tupa_fast.jobs.store_output import StoreOutput, spool_entry  # h5py is too slow to import on every run

    options = JobOptions(force, resume, skip_bad, shard, progress)
    check_common_settings(lang, device, threads, batch_size)
    path, location = Path(output), Path(embedder)
    if os.fspath(output) == "-" or (path.exists() and not path.is_file()):
        raise TupaError(f"{output}: a store must be an ordinary file")
    sources = find_sources(inputs, INPUT_FORMATS, input_format, encoding, fields=Fields(text_field, id_field))
    policy = OverwritePolicy([*(source.path for source in sources), location, *location.glob("*")], force, resume)
    policy.check(path)  # before the wait for an embedder
    syntax_parser = _open_syntax_parser(syntax) if syntax else None
    opened = open_embedder(os.fspath(embedder), dump_of, device, threads, batch_size)

    origin = Origin(opened.id, syntax_parser.name if syntax_parser else FROM_INPUT)
    settings = (origin, opened.rounding, syntax_parser and syntax_parser.version, lang)
    task: Task[_Attached[Any], _Attached[NDArray[np.float32]]] = Task(
        functools.partial(_embed, opened, syntax_parser),
        lambda result: spool_entry(result.sentence, result.value),
        # Rounding depends on a sentence's batch, so a resumed run must form the same batches.
        can_resume_after=lambda result: result.ends_chunk,
    )
    store = StoreOutput(path, Fingerprint.of(sources, opened.files, shard, settings), policy, origin)
    return Job(task, store, options).run(_prepared(opened, sentence_records(sources, lang)))


def _open_syntax_parser(pipeline: str) -> SyntaxParser:
    from tupa_fast.embedders.syntax import SyntaxParser  # only this needs spaCy

    return SyntaxParser(pipeline)


def _prepared[T](embedder: Embedder[T], records: Iterable[Record[Sentence]]) -> Iterator[Record[_Attached[T]]]:
    def read(record: Record[Sentence], index: int) -> _Attached[T]:
        sentence = ready_to_parse(record.read())
        return _Attached(sentence, embedder.prepare(sentence, index))

    count = 0
    for count, record in enumerate(records, 1):
        yield Record(record.source, record.line, functools.partial(read, record, count - 1))
    embedder.check_count(count)


def _embed[T](
    embedder: Embedder[T], syntax_parser: SyntaxParser | None, items: Iterator[_Attached[T]]
) -> Iterator[_Attached[NDArray[np.float32]]]:
    for chunk in fill(items, lambda item: len(item.tokens) + 1, embedder.chunk_size):
        sentences = [item.sentence for item in chunk]
        vectors = embedder.embed([item.value for item in chunk])
        parsed = syntax_parser.parse(sentences) if syntax_parser else sentences
        for count, (sentence, rows) in enumerate(zip(parsed, vectors, strict=True), 1):
            yield _Attached(sentence, rows, ends_chunk=count == len(chunk))
