"""Teachers' scores as training targets (Hinton et al. 2015). They are worked out once, and kept in the run's folder."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from tupa_fast.batching import by_tokens, fill
from tupa_fast.errors import TupaError
from tupa_fast.files import replacing
from tupa_fast.graph import Graph, Label
from tupa_fast.runtime.cpu import CpuEngine
from tupa_fast.runtime.model import Model
from tupa_fast.training.corpus import ADVICE, Advice, digest_graphs
from tupa_fast.vectors.pieces import Speller

_TOKENS_PER_FILE = 40_000
_BATCH = 1000


class Teacher:
    def __init__(self, path: Path) -> None:
        model = Model(path)
        if not (isinstance(model.reader, Speller) and isinstance(model.engine, CpuEngine)) or model.system.nodes:
            raise TupaError(f"{path}: a teacher needs an encoder of its own, and no child module")
        self._path, self._system, self._speller, self._engine = path, model.system, model.reader, model.engine
        with path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def check_labels(self, labels: tuple[Label, ...]) -> None:
        if self._system.labels != labels:
            raise TupaError(f"{self._path}: a teacher needs the same labels as its student")

    def opinion(self, graphs: Sequence[Graph]) -> list[torch.Tensor]:
        """For each graph, the probability of each action at each of the oracle's steps."""
        trace = self._system.trace(graphs)
        vectors = self._engine.encode(self._speller.read([graph.sentence for graph in graphs]))
        scores = torch.tensor(self._engine.scorer(vectors, 0)(trace.states))
        shares = scores.masked_fill(~torch.as_tensor(trace.allowed()), -torch.inf).softmax(1)
        return list(shares.tensor_split(trace.ends()[:-1].tolist()))


def advise(
    teachers: Sequence[Teacher], graphs: Sequence[Graph], folder: Path, show_progress: bool = False
) -> list[Advice]:
    """For each graph, the likeliest actions by the teachers' mean opinion."""
    chunks = list(fill(graphs, lambda graph: len(graph.tokens), _TOKENS_PER_FILE))
    folder.mkdir(exist_ok=True)
    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        files = pool.map(functools.partial(_file_for, teachers, folder), chunks)
        shown = tqdm(files, "teachers", len(chunks), leave=False, disable=not show_progress)
        return [advice for path in shown for advice in _read(path)]
    finally:
        pool.shutdown(cancel_futures=True)


def _file_for(teachers: Sequence[Teacher], folder: Path, graphs: Sequence[Graph]) -> Path:
    digests = "".join(teacher.digest for teacher in teachers) + digest_graphs(graphs)
    path = folder / f"{hashlib.sha256(digests.encode()).hexdigest()[:32]}.npz"
    if not path.exists():
        found = {}
        for batch in by_tokens(graphs, _BATCH):
            for graph, *opinions in zip(batch, *(teacher.opinion(batch) for teacher in teachers), strict=True):
                found[graph] = _likeliest(torch.stack(opinions).mean(0))
        with replacing(path) as file:
            parts = [found[graph] for graph in graphs]
            np.savez(file, advice=np.concatenate(parts), steps=list(map(len, parts)))
    return path


def _likeliest(shares: torch.Tensor) -> Advice:
    likeliest = shares.topk(ADVICE["actions"].shape[0])
    advice = np.empty(len(shares), ADVICE)
    advice["actions"] = likeliest.indices.numpy()
    advice["shares"] = (likeliest.values / likeliest.values.sum(1, keepdim=True)).numpy()
    return advice


def _read(path: Path) -> list[Advice]:
    with np.load(path) as saved:
        return np.split(saved["advice"], saved["steps"].cumsum()[:-1])
