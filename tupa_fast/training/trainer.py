"""The training loop."""

from __future__ import annotations

import dataclasses
import itertools
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from tupa_fast.batching import by_tokens
from tupa_fast.embedding.devices import mixed_precision
from tupa_fast.errors import TupaError
from tupa_fast.graph import Graph
from tupa_fast.scoring.metric import Scores
from tupa_fast.training import checkpoint
from tupa_fast.training.checkpoint import BEST, FINISHED, LATEST, load_checkpoint, save_checkpoint
from tupa_fast.training.corpus import Corpus, Example, epochs
from tupa_fast.training.encoder import Encoder
from tupa_fast.training.network import Inputs, Network
from tupa_fast.training.recipe import Recipe, Stage
from tupa_fast.training.schedule import Progress
from tupa_fast.training.starting import first_network
from tupa_fast.training.targets import targets
from tupa_fast.training.teacher import Teacher, advise
from tupa_fast.vectors.pieces import NO_PIECE, Speller, Windows

_SECONDS_BETWEEN_CHECKPOINTS = 300
_PARSE_BATCH = 2000
_CALIBRATION_SENTENCES, _CALIBRATION_SENTENCES_WITH_VECTORS = 400, 150
_OPTIMIZERS: dict[str, dict[str, Any]] = {
    "adamw": {"betas": (0.9, 0.98), "weight_decay": 0.01},
    "adam": {"weight_decay": 0.0},
}


@dataclass(frozen=True)
class EpochReport:
    stage: int
    epoch: int
    loss: float
    tokens_per_second: float
    dev: dict[str, float]
    """By the recipe's measure."""
    is_best: bool


class Trainer:
    """Trains a recipe into a run folder, from its start or from the folder's latest checkpoint.

    All randomness is seeded from the recipe's seed and the place in training, so a resumed run
    ends with the same weights as an unbroken one.
    """

    def __init__(self, recipe: Recipe, data: Path, run: Path, device: torch.device, resume: bool = False) -> None:
        self.recipe = recipe
        self.data = data
        self.run = run
        self.device = device
        self.corpus = Corpus(recipe, data)
        panels = (names for stage in recipe.stage for names in stage.teachers_by_path().values())
        teacher_names = dict.fromkeys(name for names in panels for name in names)
        self.teachers = {name: Teacher(data / name) for name in teacher_names}
        fingerprint = self.corpus.fingerprint() + "".join(teacher.digest for teacher in self.teachers.values())
        self.origin = {"recipe": recipe.model_dump(mode="json"), "data": fingerprint}
        self.network, saved = self._reopen() if resume and (run / LATEST).exists() else (self._begin(resume), {})
        for teacher in self.teachers.values():
            teacher.check_labels(self.network.system.labels)
        self.network.to(device)
        self.progress = Progress(**saved.get("progress", {}))
        encoder = set(self.network.encoder.parameters())
        self.optimizer = torch.optim.AdamW(
            [
                {"params": list(self.network.encoder.parameters())},
                {"params": [weight for weight in self.network.parameters() if weight not in encoder]},
            ],
            fused=True,
            **_OPTIMIZERS[recipe.optimizer],
        )
        if saved:
            self.optimizer.load_state_dict(saved["optimizer"])
        else:
            checkpoint.start_run(run)

    def _reopen(self, name: str = LATEST) -> tuple[Network, dict[str, Any]]:
        network, saved = load_checkpoint(self.run / name)
        # Reading the saved recipe again gives it the keys that are newer than the run.
        if Recipe.model_validate(saved["recipe"]).model_dump() != self.recipe.model_dump():
            raise TupaError(f"{self.run}: cannot resume, since the recipe has changed")
        if saved["data"] != self.origin["data"]:
            raise TupaError(f"{self.run}: cannot resume, since the data has changed")
        return network, saved

    def _begin(self, resume: bool) -> Network:
        run, start = self.run, self.recipe.start
        # Only a kill at the end of the first epoch leaves a best checkpoint that can be made again.
        if resume and (run / BEST).exists() and (self._reopen(BEST)[1].get("epoch") != 1 or (run / FINISHED).exists()):
            raise TupaError(f"{run}: cannot resume without {LATEST}; use --force to start again")
        if start and (self.data / start).resolve() == run.resolve():
            raise TupaError(f"{run} is the recipe's start, and is never overwritten")
        network = first_network(self.recipe, self.corpus, self.data)
        for batch in by_tokens(self.corpus.training, _PARSE_BATCH):
            network.system.trace(batch)  # a broken graph should stop the run now, not hours into it
        return network

    def train(self, show_progress: bool = False) -> Iterator[EpochReport]:
        """Train as the caller iterates, with a report after each epoch."""
        progress = self.progress
        for number, stage in list(enumerate(self.recipe.stage))[progress.stage :]:
            schedule = epochs(
                self._examples(stage, show_progress), stage, f"{self.recipe.seed} {number}", progress.epoch
            )
            while progress.stage == number:
                loss, speed = self._train_epoch(next(schedule), stage, show_progress)
                yield self._end_epoch(stage, loss, speed)
        (self.run / FINISHED).touch()

    def _examples(self, stage: Stage, show_progress: bool) -> list[Example]:
        parts, folder = self.corpus.parts, self.run / checkpoint.ADVICE
        advice = {
            path: advise([self.teachers[name] for name in names], parts[path], folder, show_progress)
            for path, names in stage.teachers_by_path().items()
        }
        return [
            example
            for path in stage.train
            for example in map(Example, parts[path], advice.get(path, itertools.repeat(None)))
        ]

    def _train_epoch(
        self, batches: Sequence[Sequence[Example]], stage: Stage, show_progress: bool
    ) -> tuple[float, float]:
        progress = self.progress
        seed = f"{self.recipe.seed} {progress.stage} {progress.epoch}"
        self.network.train()
        self.network.set_dropout(stage.dropout)
        if isinstance(self.network.encoder, Encoder):
            self.network.encoder.freeze(stage.frozen_layers, pieces=not stage.train_embeddings)
        # Summed on the device, so that a GPU works on one batch while the next is prepared.
        loss, tokens = torch.zeros((), device=self.device, dtype=torch.float64), 0
        started = saved = time.monotonic()
        for batch in tqdm(
            batches[progress.batch :],
            f"stage {progress.stage + 1}, epoch {progress.epoch + 1}/{stage.epochs}",
            len(batches),
            initial=progress.batch,
            unit="batch",
            leave=False,
            disable=not show_progress,
        ):
            if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save_latest()
                saved = time.monotonic()
            for group, peak in zip(self.optimizer.param_groups, (stage.encoder_rate, stage.head_rate), strict=True):
                group["lr"] = peak * progress.rate(stage, len(batches))
            loss += self._step(batch, stage, random.Random(f"{seed} {progress.batch}").getrandbits(32))
            tokens += sum(len(example.graph.tokens) for example in batch)
            progress.batch += 1
        return loss.item() / tokens, tokens / (time.monotonic() - started)

    def _step(self, batch: Sequence[Example], stage: Stage, seed: int) -> torch.Tensor:
        torch.manual_seed(seed)
        graphs = [example.graph for example in batch]
        inputs, reader = self._inputs(graphs), self.network.reader
        if isinstance(inputs, Windows) and isinstance(reader, Speller):
            positions = inputs.token_positions
            dropped = positions[np.random.default_rng(seed).random(len(positions)) < stage.word_dropout]
            inputs.pieces[dropped] = NO_PIECE
            inputs.pieces[dropped, 0] = reader.spelling.unknown_piece

        trace = self.network.system.trace(graphs)
        wanted = torch.as_tensor(targets(trace, batch, stage), device=self.device)
        with mixed_precision(self.device):
            log_probabilities = self.network.log_probabilities(inputs, trace)
        loss = -(wanted * log_probabilities.masked_fill(wanted == 0, 0)).sum()
        (loss / stage.batch_size).backward()
        if self.recipe.optimizer == "adamw":
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()

    def _end_epoch(self, stage: Stage, loss: float, speed: float) -> EpochReport:
        progress = self.progress
        self.network.eval()
        measure = self._f1 if self.recipe.choose_by == "f1" else self._accuracy
        with mixed_precision(self.device), torch.no_grad():
            dev = {name: measure(self.corpus.parts[name]) for name in self.recipe.dev}
        place = progress.stage + 1, progress.epoch + 1
        is_best = progress.end_epoch(stage, sum(dev.values()) / len(dev))
        if is_best:
            save_checkpoint(
                self.run / BEST, self.network, **self.origin, dev=dev, epoch=progress.best_epoch, **self._sample()
            )
        if self.recipe.ensemble > 1:
            save_checkpoint(checkpoint.member_path(self.run, progress.epochs_done), self.network)
        self._save_latest()
        checkpoint.drop_members(self.run, progress.best_epoch, self.recipe.ensemble)
        return EpochReport(*place, loss, speed, dev, is_best)

    def _inputs(self, graphs: Sequence[Graph]) -> Inputs:
        return self.network.reader.read([graph.sentence for graph in graphs], self.corpus.stores)

    def _f1(self, gold: Sequence[Graph]) -> float:
        scores = Scores()
        for batch in by_tokens(gold, _PARSE_BATCH):
            parsed = self.network.parse([graph.sentence for graph in batch], self._inputs(batch))
            for pair in zip(parsed, batch, strict=True):
                scores.add(*pair)
        return scores.labeled.average.f1

    def _accuracy(self, gold: Sequence[Graph]) -> float:
        """The share of the oracle's actions that the network would choose too."""
        right = []
        for batch in by_tokens(gold, _PARSE_BATCH):
            trace = self.network.system.trace(batch)
            right.append(
                self.network.log_probabilities(self._inputs(batch), trace).argmax(1).cpu().numpy() == trace.actions
            )
        return float(np.concatenate(right).mean())

    def _sample(self) -> dict[str, Any]:
        """Sentences on which export measures the ranges of activations, and their vectors if those are stored."""
        count = _CALIBRATION_SENTENCES_WITH_VECTORS if self.corpus.stores else _CALIBRATION_SENTENCES
        chosen = self.corpus.sample(count, self.recipe.seed)
        sample = {"sample": [(graph.tokens, list(graph.sentence.punctuation)) for graph in chosen]}
        return sample | ({"sample_vectors": torch.as_tensor(self._inputs(chosen)).half()} if self.corpus.stores else {})

    def _save_latest(self) -> None:
        save_checkpoint(
            self.run / LATEST,
            self.network,
            **self.origin,
            optimizer=self.optimizer.state_dict(),
            progress=dataclasses.asdict(self.progress),
        )
