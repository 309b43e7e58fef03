"""The training loop."""

from __future__ import annotations

import dataclasses
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from tupa_fast.batching import by_tokens
from tupa_fast.errors import TupaError
from tupa_fast.graph import Graph
from tupa_fast.scoring.metric import Scores
from tupa_fast.training.checkpoint import BEST, FINISHED, LATEST, load_checkpoint, save_checkpoint
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.network import Network
from tupa_fast.training.pretrained import load_pretrained
from tupa_fast.training.recipe import Recipe, Stage
from tupa_fast.transitions import TransitionSystem, collect_labels
from tupa_fast.vectors.pieces import NO_PIECE

_SECONDS_BETWEEN_CHECKPOINTS = 300
_PARSE_BATCH = 2000
_CALIBRATION_SENTENCES = 400
_WEIGHT_DECAY = 0.01


@dataclass
class Progress:
    """The next batch to train on, and the best dev F1 so far."""

    stage: int = 0
    epoch: int = 0
    batch: int = 0
    best_f1: float = -1.0


@dataclass(frozen=True)
class EpochReport:
    stage: int
    epoch: int
    loss: float
    tokens_per_second: float
    dev_f1: dict[str, float]
    is_best: bool


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise TupaError("--device cuda: PyTorch finds no GPU; install a CUDA build of it, or use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Trainer:
    """Trains a recipe into a run folder, from its start or from the folder's latest checkpoint.

    All randomness is seeded from the recipe's seed and the place in training, so a resumed run
    ends with the same weights as an unbroken one.
    """

    def __init__(self, recipe: Recipe, data: Path, run: Path, device: torch.device, resume: bool = False) -> None:
        self.recipe = recipe
        self.run = run
        self.device = device
        self.corpus = Corpus(recipe, data)
        self.origin = {"recipe": recipe.model_dump(mode="json"), "data": self.corpus.fingerprint()}
        if resume and (run / LATEST).exists():
            self.network, saved = load_checkpoint(run / LATEST)
            for part, value in self.origin.items():
                if saved[part] != value:
                    raise TupaError(f"{run}: cannot resume, since the {part} has changed")
        else:
            self.network, saved = self._new_network(), {}
        self.network.to(device)
        self.progress = Progress(**saved.get("progress", {}))
        encoder = set(self.network.encoder.parameters())
        self.optimizer = torch.optim.AdamW(
            [
                {"params": list(self.network.encoder.parameters())},
                {"params": [weight for weight in self.network.parameters() if weight not in encoder]},
            ],
            betas=(0.9, 0.98),
            weight_decay=_WEIGHT_DECAY,
            fused=True,
        )
        if saved:
            self.optimizer.load_state_dict(saved["optimizer"])
        else:
            run.mkdir(parents=True, exist_ok=True)
            for name in (FINISHED, LATEST, BEST):
                (run / name).unlink(missing_ok=True)

    def train(self, show_progress: bool = False) -> Iterator[EpochReport]:
        """Train as the caller iterates, with a report after each epoch."""
        progress = self.progress
        while progress.stage < len(self.recipe.stage):
            stage = self.recipe.stage[progress.stage]
            loss, speed = self._train_epoch(stage, show_progress)
            dev_f1 = {name: self._score(self.corpus.parts[name]) for name in self.recipe.dev}
            mean_f1 = sum(dev_f1.values()) / len(dev_f1)
            result = EpochReport(
                progress.stage + 1, progress.epoch + 1, loss, speed, dev_f1, mean_f1 >= progress.best_f1
            )
            if result.is_best:
                progress.best_f1 = mean_f1
                save_checkpoint(self.run / BEST, self.network, **self.origin, dev_f1=dev_f1, sample=self._sample())
            progress.epoch, progress.batch = progress.epoch + 1, 0
            if progress.epoch == stage.epochs:
                progress.stage, progress.epoch = progress.stage + 1, 0
            self._save_latest()
            yield result
        (self.run / FINISHED).touch()

    def _new_network(self) -> Network:
        graphs = self.corpus.training
        system = TransitionSystem(collect_labels(graphs), self.recipe.network.slots, self.recipe.network.flags)
        for batch in by_tokens(graphs, _PARSE_BATCH):
            system.trace(batch)  # a broken graph should stop the run now, not hours into it
        torch.manual_seed(self.recipe.seed)
        speller, encoder = load_pretrained(self.recipe.encoder, (token for graph in graphs for token in graph.tokens))
        return Network(system, speller, encoder, self.recipe.network.width)

    def _train_epoch(self, stage: Stage, show_progress: bool) -> tuple[float, float]:
        progress = self.progress
        seed = f"{self.recipe.seed} {progress.stage} {progress.epoch}"
        batches = self.corpus.batches(stage, random.Random(seed))
        self.network.train()
        self.network.set_dropout(stage.dropout)
        self.network.encoder.freeze(stage.frozen_layers, pieces=not stage.train_embeddings)
        loss, tokens = 0.0, 0
        started = saved = time.monotonic()
        with tqdm(
            desc=f"stage {progress.stage + 1}, epoch {progress.epoch + 1}/{stage.epochs}",
            total=len(batches),
            initial=progress.batch,
            unit="batch",
            leave=False,
            disable=not show_progress,
        ) as bar:
            for batch in batches[progress.batch :]:
                if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_latest()
                    saved = time.monotonic()
                elapsed = (progress.epoch + (progress.batch + 0.5) / len(batches)) / stage.epochs
                loss += self._step(batch, stage, elapsed, random.Random(f"{seed} {progress.batch}").getrandbits(32))
                tokens += sum(len(graph.tokens) for graph in batch)
                progress.batch += 1
                bar.set_postfix(loss=f"{loss / tokens:.3f}", refresh=False)
                bar.update()
        return loss / tokens, tokens / (time.monotonic() - started)

    def _step(self, batch: Sequence[Graph], stage: Stage, elapsed: float, seed: int) -> float:
        torch.manual_seed(seed)
        rate = elapsed / stage.warmup if elapsed < stage.warmup else (1 - elapsed) / (1 - stage.warmup)
        for group, peak in zip(self.optimizer.param_groups, (stage.encoder_rate, stage.head_rate), strict=True):
            group["lr"] = peak * rate

        windows = self.network.speller.windows([graph.sentence for graph in batch])
        positions = windows.token_positions
        dropped = positions[np.random.default_rng(seed).random(len(positions)) < stage.word_dropout]
        windows.pieces[dropped] = NO_PIECE
        windows.pieces[dropped, 0] = self.network.speller.spelling.unknown_piece

        with self._autocast():
            loss = self.network.loss(windows, self.network.system.trace(batch), stage.label_smoothing)
        (loss / stage.batch_size).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _autocast(self) -> torch.autocast:
        # Without instructions for it, bfloat16 is emulated and far slower than float32.
        native = torch.cuda.is_bf16_supported() if self.device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, enabled=native)

    def _score(self, gold: Sequence[Graph]) -> float:
        self.network.eval()
        scores = Scores()
        for batch in by_tokens(gold, _PARSE_BATCH):
            with self._autocast():
                parsed = self.network.parse([graph.sentence for graph in batch])
            for pair in zip(parsed, batch, strict=True):
                scores.add(*pair)
        return scores.labeled.average.f1

    def _sample(self) -> list[tuple[Sequence[str], list[int]]]:
        """Sentences on which export measures the ranges of activations."""
        graphs = self.corpus.training
        chosen = random.Random(self.recipe.seed).sample(graphs, min(len(graphs), _CALIBRATION_SENTENCES))
        return [(graph.tokens, list(graph.sentence.punctuation)) for graph in chosen]

    def _save_latest(self) -> None:
        save_checkpoint(
            self.run / LATEST,
            self.network,
            **self.origin,
            optimizer=self.optimizer.state_dict(),
            progress=dataclasses.asdict(self.progress),
        )
