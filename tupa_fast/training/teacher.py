"""Teachers' scores as training targets (Hinton et al. 2015). They are worked out once, and kept in the run's folder."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from tupa_fast.batching import fill
from tupa_fast.errors import TupaError
from tupa_fast.files import replacing
from tupa_fast.graph import Graph, Label
from tupa_fast.runtime.cpu import CpuEngine
from tupa_fast.runtime.model import Model
from tupa_fast.training.corpus import ADVICE, Advice, digest_graphs
from tupa_fast.vectors.pieces import Speller

_TOKENS_PER_FILE = 40_000
_BATCH = 1000


class Teachers:
    def __init__(self, paths: Sequence[Path], labels: Sequence[Label], folder: Path) -> None:
        self._models = [Model(path) for path in paths]
        self._folder = folder
        self._digest = hashlib.sha256()
        for path, model in zip(paths, self._models, strict=True):
            if model.system.labels != tuple(labels) or not isinstance(model.reader, Speller):
                raise TupaError(f"{path}: a teacher needs an encoder of its own, and the same labels as its student")
            self._digest.update(path.read_bytes())

    def advise(self, graphs: Sequence[Graph], show_progress: bool = False) -> list[Advice]:
        """For each graph, the likeliest actions at each of its oracle's steps."""
        chunks = list(fill(graphs, lambda graph: len(graph.tokens), _TOKENS_PER_FILE))
        self._folder.mkdir(exist_ok=True)
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            files = tqdm(
                pool.map(self._file_for, chunks), "teachers", len(chunks), leave=False, disable=not show_progress
            )
            return [advice for path in files for advice in _read(path)]
        finally:
            pool.shutdown(cancel_futures=True)

    def _file_for(self, graphs: Sequence[Graph]) -> Path:
        digest = self._digest.copy()
        digest.update(digest_graphs(graphs).encode())
        path = self._folder / f"{digest.hexdigest()[:32]}.npz"
        if not path.exists():
            order = sorted(range(len(graphs)), key=lambda place: len(graphs[place].tokens))
            found: dict[int, Advice] = {}
            for places in fill(order, lambda place: len(graphs[place].tokens), _BATCH):
                found.update(zip(places, self._score([graphs[place] for place in places]), strict=True))
            parts = [found[place] for place in range(len(graphs))]
            with replacing(path) as file:
                np.savez(file, advice=np.concatenate(parts), steps=list(map(len, parts)))
        return path

    def _score(self, graphs: Sequence[Graph]) -> list[Advice]:
        sentences = [graph.sentence for graph in graphs]
        opinions = []
        for model in self._models:
            assert isinstance(model.engine, CpuEngine) and isinstance(model.reader, Speller)
            trace = model.system.trace(graphs)
            vectors = model.engine.encode(model.reader.read(sentences))
            scores = torch.tensor(model.engine.scorer(vectors, 0)(trace.states))
            opinions.append(scores.masked_fill(~torch.as_tensor(trace.allowed()), -torch.inf).softmax(1))
        likeliest = torch.stack(opinions).mean(0).topk(ADVICE["actions"].shape[0])
        advice = np.empty(len(trace.actions), ADVICE)
        advice["actions"] = likeliest.indices
        advice["shares"] = likeliest.values / likeliest.values.sum(1, keepdim=True)
        return np.split(advice, trace.ends()[:-1])


def _read(path: Path) -> list[Advice]:
    with np.load(path) as saved:
        return np.split(saved["advice"], saved["steps"].cumsum()[:-1])
