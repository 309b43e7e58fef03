"""Teachers' graphs, scores and vectors as training targets (Hinton et al. 2015).

They are worked out once, and kept in the run's folder in files named after what they were made from.
"""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from tupa_fast.base.batching import fill
from tupa_fast.base.files import replacing
from tupa_fast.graph import Graph
from tupa_fast.training.corpus import digest_graphs, digest_sentences
from tupa_fast.training.examples import SOFT_TARGET, Annotation, Example
from tupa_fast.training.teacher import Teacher

_TOKENS_PER_FILE = 40_000


class Panel:
    """Some teachers, whose probabilities are averaged. The first supplies the vectors, and parses raw text."""

    def __init__(self, teachers: Sequence[Teacher], schemes: Sequence[str], folder: Path, with_vectors: bool) -> None:
        self._teachers = teachers
        self._schemes = [scheme for scheme in schemes if any(scheme in teacher.systems for teacher in teachers)]
        self._folder = folder
        self._with_vectors = with_vectors

    def teach(self, examples: Sequence[Example], show_progress: bool = False) -> list[Example]:
        """Add the teachers' targets to examples that are all of one scheme, or all without annotation."""
        chunks = list(fill(sorted(examples, key=_length), _length, _TOKENS_PER_FILE))
        self._folder.mkdir(exist_ok=True)
        pool = ThreadPoolExecutor(min(teacher.threads for teacher in self._teachers))
        try:
            taught = tqdm(pool.map(self._taught, chunks), "teachers", len(chunks), False, disable=not show_progress)
            return [example for chunk in taught for example in chunk]
        finally:
            pool.shutdown(cancel_futures=True)

    def _taught(self, examples: Sequence[Example]) -> Sequence[Example]:
        schemes = [scheme for scheme in self._schemes if scheme in (examples[0].annotations or self._schemes)]
        sources = [
            *(teacher.digest for teacher in self._teachers),
            digest_sentences(example.sentence for example in examples),
            digest_graphs(graph for example in examples for graph, _ in example.annotations.values()),
            *schemes,
        ]
        path = self._folder / f"{hashlib.sha256(''.join(sources).encode()).hexdigest()[:32]}.npz"
        with FileLock(path.with_suffix(".lock")):  # runs may share the folder
            if not path.exists() or (self._with_vectors and not path.with_suffix(".npy").exists()):
                self._write(path, examples, schemes)
        return self._read(path, examples, schemes)

    def _write(self, path: Path, examples: Sequence[Example], schemes: Sequence[str]) -> None:
        vectors = []
        annotations: dict[str, list[Annotation]] = {scheme: [] for scheme in schemes}
        for batch in fill(examples, _length, min(teacher.batch_size for teacher in self._teachers)):
            sentences = [example.sentence for example in batch]
            encoded = {teacher: teacher.encode(sentences) for teacher in self._teachers}
            vectors.append(encoded[self._teachers[0]].half().cpu().numpy())
            for scheme in schemes:
                annotations[scheme] += _annotate(scheme, batch, encoded)
        if self._with_vectors:
            with replacing(path.with_suffix(".npy")) as file:
                np.save(file, np.concatenate(vectors))
        arrays: dict[str, Any] = {}
        for scheme, found in annotations.items():
            arrays |= _pack(f"{scheme} targets", [annotation.soft_targets for annotation in found])
            arrays |= _pack(f"{scheme} edges", [graph.edges for graph, _ in found])
            arrays |= _pack(f"{scheme} units", [np.frombuffer(graph.unit_kinds, np.uint8) for graph, _ in found])
        with replacing(path) as file:
            np.savez(file, **arrays)

    def _read(self, path: Path, examples: Sequence[Example], schemes: Sequence[str]) -> list[Example]:
        annotations = [dict(example.annotations) for example in examples]
        with np.load(path) as saved:
            for scheme in schemes:
                labels = next(teacher.systems[scheme].labels for teacher in self._teachers if scheme in teacher.systems)
                parts = (_unpack(saved, f"{scheme} {name}") for name in ("targets", "edges", "units"))
                for example, found, soft_targets, edges, units in zip(examples, annotations, *parts, strict=True):
                    graph = (
                        found[scheme].graph if scheme in found else Graph(example.sentence, edges, bytes(units), labels)
                    )
                    found[scheme] = Annotation(graph, soft_targets)
        vectors: Sequence[Any] = [None] * len(examples)
        if self._with_vectors:  # mapped, since they run to gigabytes
            mapped = np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r"))
            vectors = _cut(mapped, np.cumsum(list(map(_length, examples))))
        return list(map(Example, (example.sentence for example in examples), annotations, vectors))


def _length(example: Example) -> int:
    return len(example.sentence.tokens)


def _annotate(scheme: str, batch: Sequence[Example], encoded: Mapping[Teacher, Tensor]) -> list[Annotation]:
    sentences = [example.sentence for example in batch]
    graphs: Sequence[Graph] = [example.annotations[scheme].graph for example in batch if example.annotations]
    opinions = []
    for teacher, vectors in encoded.items():
        if scheme in teacher.systems:
            graphs = graphs or teacher.parse(scheme, sentences, vectors)
            trace = teacher.systems[scheme].trace(graphs)
            opinions.append(teacher.probabilities(scheme, vectors, trace))
    return list(map(Annotation, graphs, _cut(_likeliest(functools.reduce(torch.add, opinions)), trace.ends())))


def _likeliest(probabilities: Tensor) -> NDArray[np.void]:
    likeliest = probabilities.topk(SOFT_TARGET["actions"].shape[0])
    soft_targets = np.empty(len(probabilities), SOFT_TARGET)
    soft_targets["actions"] = likeliest.indices.cpu().numpy()
    soft_targets["shares"] = (likeliest.values / likeliest.values.sum(1, keepdim=True)).half().cpu().numpy()
    return soft_targets


def _pack(name: str, arrays: Sequence[Any]) -> dict[str, Any]:
    return {name: np.concatenate(arrays), f"{name} ends": np.cumsum(list(map(len, arrays)))}


def _unpack(saved: Mapping[str, NDArray[Any]], name: str) -> list[NDArray[Any]]:
    return _cut(saved[name], saved[f"{name} ends"])


def _cut(rows: NDArray[Any], ends: NDArray[np.int64]) -> list[NDArray[Any]]:
    return [rows[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]
