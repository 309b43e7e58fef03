"""Teachers' graphs, scores and vectors as training targets (Hinton et al. 2015).

They are worked out once, and kept in the run's folder in files named after what they were made from.
"""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from tupa_fast.base.batching import fill
from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import replacing
from tupa_fast.graph import Graph, Sentence
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.cpu import CpuClassifier, CpuEncoder
from tupa_fast.runtime.model import TRIAL, loading
from tupa_fast.training.corpus import digest_graphs, digest_sentences
from tupa_fast.training.examples import SOFT_TARGET, Annotation, Example
from tupa_fast.transitions.system import TransitionSystem

_TOKENS_PER_FILE = 40_000
_BATCH = 1500


class Teacher:
    """A model file whose outputs another model learns from."""

    def __init__(self, path: Path) -> None:
        archive = Archive.read(path)
        specs = archive.manifest.classifiers
        if not archive.encoder or any(spec.nodes for spec in specs.values()):
            raise TupaError(f"{path}: a teacher needs an encoder of its own, and no child module")
        self.path = path
        with loading(path):
            self.systems = {scheme: spec.system() for scheme, spec in specs.items()}
            self._reader, self._encoder = archive.manifest.reader(archive.tokenizer), CpuEncoder(archive)
            self._classifiers = {scheme: CpuClassifier(archive, scheme) for scheme in specs}
            vectors = self._encoder(self._reader.trial_input(len(TRIAL.tokens)))
            for scheme, system in self.systems.items():
                system.decode([TRIAL], self._classifiers[scheme].scorer(vectors, 0))
        with path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def check_student(self, systems: Mapping[str, TransitionSystem]) -> None:
        """Refuse a student whose actions are not the teacher's."""
        if self.systems.keys().isdisjoint(systems):
            raise TupaError(f"{self.path}: a teacher needs one of its student's schemes")
        for scheme in self.systems.keys() & systems.keys():
            if self.systems[scheme].labels != systems[scheme].labels:
                raise TupaError(f"{self.path}: a teacher needs the same labels as its student")
            if self.systems[scheme].implicit and not systems[scheme].implicit:
                raise TupaError(f"{self.path} predicts implicit units, so its student and fellow teachers must too")

    def encode(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """A vector for each token."""
        return self._encoder(self._reader.read(sentences))

    def annotate(
        self, scheme: str, sentences: Sequence[Sentence], vectors: NDArray[np.float32], graphs: Sequence[Graph] | None
    ) -> tuple[Sequence[Graph], list[torch.Tensor]]:
        """The graphs, or else its own parses, and for each the probability of each action at the oracle's steps."""
        system, score = self.systems[scheme], self._classifiers[scheme].scorer(vectors, 0)
        graphs = graphs or system.decode(sentences, score)
        trace = system.trace(graphs)
        scores = torch.tensor(score(trace.states)).masked_fill(~torch.as_tensor(trace.allowed()), -torch.inf)
        return graphs, list(scores.softmax(1).tensor_split(trace.ends()[:-1].tolist()))


class Panel:
    """Some teachers, whose probabilities are averaged. The first supplies the vectors, and parses raw text."""

    def __init__(self, teachers: Sequence[Teacher], schemes: Sequence[str], folder: Path, with_vectors: bool) -> None:
        self._teachers = teachers
        self._schemes = [scheme for scheme in schemes if any(scheme in teacher.systems for teacher in teachers)]
        self._folder = folder
        self._with_vectors = with_vectors

    def teach(self, examples: Sequence[Example], show_progress: bool = False) -> list[Example]:
        """Add the teachers' targets to examples that are all of one scheme, or all without annotation."""
        chunks = list(fill(examples, lambda example: len(example.sentence.tokens), _TOKENS_PER_FILE))
        self._folder.mkdir(exist_ok=True)
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            taught = tqdm(pool.map(self._taught, chunks), "teachers", len(chunks), False, disable=not show_progress)
            return [example for chunk in taught for example in chunk]
        finally:
            pool.shutdown(cancel_futures=True)

    def _taught(self, examples: Sequence[Example]) -> Sequence[Example]:
        schemes = [scheme for scheme in self._schemes if scheme in (examples[0].annotations or self._schemes)]
        examples = sorted(examples, key=lambda example: len(example.sentence.tokens))
        sources = [
            *(teacher.digest for teacher in self._teachers),
            digest_sentences(example.sentence for example in examples),
            digest_graphs(graph for example in examples for graph, _ in example.annotations.values()),
            *schemes,
        ]
        path = self._folder / f"{hashlib.sha256(''.join(sources).encode()).hexdigest()[:32]}.npz"
        if not path.exists() or (self._with_vectors and not path.with_suffix(".npy").exists()):
            self._write(path, examples, schemes)
        return self._read(path, examples, schemes)

    def _write(self, path: Path, examples: Sequence[Example], schemes: Sequence[str]) -> None:
        vectors = []
        annotations: dict[str, list[Annotation]] = {scheme: [] for scheme in schemes}
        for batch in fill(examples, lambda example: len(example.sentence.tokens), _BATCH):
            sentences = [example.sentence for example in batch]
            encoded = {teacher: teacher.encode(sentences) for teacher in self._teachers}
            vectors.append(encoded[self._teachers[0]].astype(np.float16))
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
            ends = np.cumsum([len(example.sentence.tokens) for example in examples])
            vectors = np.split(np.asarray(np.load(path.with_suffix(".npy"), mmap_mode="r")), ends[:-1])
        return list(map(Example, (example.sentence for example in examples), annotations, vectors))


def _annotate(
    scheme: str, batch: Sequence[Example], encoded: Mapping[Teacher, NDArray[np.float32]]
) -> list[Annotation]:
    sentences = [example.sentence for example in batch]
    graphs: Sequence[Graph] = [example.annotations[scheme].graph for example in batch if example.annotations]
    opinions = []
    for teacher, vectors in encoded.items():
        if scheme in teacher.systems:
            graphs, probabilities = teacher.annotate(scheme, sentences, vectors, graphs)
            opinions.append(probabilities)
    return [Annotation(graph, _likeliest(*parts)) for graph, *parts in zip(graphs, *opinions, strict=True)]


def _likeliest(*probabilities: torch.Tensor) -> NDArray[np.void]:
    likeliest = functools.reduce(torch.add, probabilities).topk(SOFT_TARGET["actions"].shape[0])
    soft_targets = np.empty(len(likeliest.values), SOFT_TARGET)
    soft_targets["actions"] = likeliest.indices.numpy()
    soft_targets["shares"] = (likeliest.values / likeliest.values.sum(1, keepdim=True)).numpy()
    return soft_targets


def _pack(name: str, arrays: Sequence[Any]) -> dict[str, Any]:
    return {name: np.concatenate(arrays), f"{name} ends": np.cumsum(list(map(len, arrays)))}


def _unpack(saved: Mapping[str, NDArray[Any]], name: str) -> list[NDArray[Any]]:
    return np.split(saved[name], saved[f"{name} ends"][:-1])
