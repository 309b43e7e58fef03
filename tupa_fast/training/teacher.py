"""Teachers: models whose outputs another model learns from."""

from __future__ import annotations

import abc
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Graph, Sentence
from tupa_fast.neural.checkpoint import BEST
from tupa_fast.neural.torch_setup import mixed_precision
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.cpu import CpuClassifier, CpuEncoder
from tupa_fast.runtime.manifest import Manifest
from tupa_fast.runtime.model import TRIAL, loading
from tupa_fast.training.restoring import load_network
from tupa_fast.transitions.system import Trace, TransitionSystem

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 1500, 20_000
_GPU_THREADS = 3  # enough for one to keep the card busy while the others work on graphs


def load_teacher(path: Path, device: torch.device) -> Teacher:
    """A model file or a run's folder, ready to run on the device."""
    return _NetworkTeacher(path, device) if path.is_dir() or device.type == "cuda" else _EightBitTeacher(path)


class Teacher(abc.ABC):
    """A model that can encode, parse and score sentences, `batch_size` tokens at a time on each of `threads`."""

    batch_size: int
    threads: int

    def __init__(self, path: Path, manifest: Manifest) -> None:
        if not manifest.spelling or any(spec.nodes for spec in manifest.classifiers.values()):
            raise TupaError(f"{path}: a teacher needs an encoder of its own, and no child module")
        self.path = path
        with loading(path):
            self.systems = {scheme: spec.system() for scheme, spec in manifest.classifiers.items()}
        with (path / BEST if path.is_dir() else path).open("rb") as file:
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

    @abc.abstractmethod
    def encode(self, sentences: Sequence[Sentence]) -> Tensor:
        """A vector for each token."""

    @abc.abstractmethod
    def parse(self, scheme: str, sentences: Sequence[Sentence], vectors: Tensor) -> list[Graph]:
        """The sentences' graphs, from the vectors of their tokens."""

    @abc.abstractmethod
    def probabilities(self, scheme: str, vectors: Tensor, trace: Trace) -> Tensor:
        """Of each action, at each of the oracle's steps: [steps, actions]"""


class _EightBitTeacher(Teacher):
    """A model file on ONNX Runtime, which on a CPU is several times as fast as PyTorch."""

    def __init__(self, path: Path) -> None:
        archive = Archive.read(path)
        super().__init__(path, archive.manifest)
        self.batch_size, self.threads = _CPU_BATCH_SIZE, torch.get_num_threads()
        with loading(path):
            self._reader, self._encoder = archive.manifest.reader(archive.tokenizer), CpuEncoder(archive)
            self._classifiers = {scheme: CpuClassifier(archive, scheme) for scheme in self.systems}
            vectors = torch.as_tensor(self._encoder(self._reader.trial_input(len(TRIAL.tokens))))
            for scheme in self.systems:
                self.parse(scheme, [TRIAL], vectors)

    def encode(self, sentences: Sequence[Sentence]) -> Tensor:
        return torch.as_tensor(self._encoder(self._reader.read(sentences)))

    def parse(self, scheme: str, sentences: Sequence[Sentence], vectors: Tensor) -> list[Graph]:
        return self.systems[scheme].decode(sentences, self._classifiers[scheme].scorer(vectors.numpy(), 0))

    def probabilities(self, scheme: str, vectors: Tensor, trace: Trace) -> Tensor:
        scores = torch.tensor(self._classifiers[scheme].scorer(vectors.numpy(), 0)(trace.states))
        return scores.masked_fill(~torch.as_tensor(trace.allowed()), -torch.inf).softmax(1)


class _NetworkTeacher(Teacher):
    """A run's best checkpoint, or a model file's weights, in PyTorch."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self._network, self._device = load_network(path).to(device).eval().requires_grad_(False), device
        super().__init__(path, self._network.manifest())
        on_gpu = device.type == "cuda"
        self.batch_size, self.threads = (_GPU_BATCH_SIZE, _GPU_THREADS) if on_gpu else (_CPU_BATCH_SIZE, 1)

    def encode(self, sentences: Sequence[Sentence]) -> Tensor:
        with mixed_precision(self._device):
            return self._network.encode(sentences)

    def parse(self, scheme: str, sentences: Sequence[Sentence], vectors: Tensor) -> list[Graph]:
        with mixed_precision(self._device):
            return self._network.classifiers[scheme].parse(sentences, vectors)

    def probabilities(self, scheme: str, vectors: Tensor, trace: Trace) -> Tensor:
        with mixed_precision(self._device):
            return self._network.classifiers[scheme].log_probabilities(vectors, trace).exp()
