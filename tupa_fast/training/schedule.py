"""Where a run has got to, and what follows from that: its learning rate, and when a stage ends."""

from __future__ import annotations

from dataclasses import dataclass

from tupa_fast.training.recipe import Stage


@dataclass
class Progress:
    """How far a run has got. `stage`, `epoch` and `batch` number the next batch to train on."""

    stage: int = 0
    epoch: int = 0
    batch: int = 0
    epochs_done: int = 0  # in all stages
    best: float = -1.0
    best_epoch: int = 0
    stage_best: float = -1.0
    epochs_without_gain: int = 0
    halvings: int = 0

    def elapsed(self, stage: Stage, batches: int) -> float:
        """The share of the stage that is over, if this epoch has so many batches."""
        return (self.epoch + self.batch / batches) / stage.epochs

    def rate(self, stage: Stage, batches: int) -> float:
        """The learning rate, as a share of the stage's peak."""
        if stage.schedule == "plateau":
            return 0.5**self.halvings
        elapsed = (self.epoch + (self.batch + 0.5) / batches) / stage.epochs
        return elapsed / stage.warmup if elapsed < stage.warmup else (1 - elapsed) / (1 - stage.warmup)

    def end_epoch(self, stage: Stage, score: float) -> bool:
        """Move on, given the dev score. Says whether that is the best of the run."""
        self.epoch, self.batch, self.epochs_done = self.epoch + 1, 0, self.epochs_done + 1
        self.epochs_without_gain = 0 if score > self.stage_best else self.epochs_without_gain + 1
        self.stage_best = max(self.stage_best, score)
        if self.epochs_without_gain and self.epochs_without_gain % stage.halve_after == 0:
            self.halvings += 1
        if self.epoch == stage.epochs or (stage.schedule == "plateau" and self.epochs_without_gain == stage.stop_after):
            self.stage += 1
            self.epoch = self.epochs_without_gain = self.halvings = 0
            self.stage_best = -1.0
        if score >= self.best:
            self.best, self.best_epoch = score, self.epochs_done
        return self.best_epoch == self.epochs_done
