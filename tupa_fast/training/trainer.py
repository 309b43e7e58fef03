"""The training loop."""

from __future__ import annotations

import dataclasses
import functools
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from tupa_fast.base.batching import by_tokens
from tupa_fast.base.errors import TupaError
from tupa_fast.neural import checkpoint
from tupa_fast.neural.checkpoint import BEST, FINISHED, LATEST, load_checkpoint, save_checkpoint
from tupa_fast.neural.network import Network
from tupa_fast.neural.torch_setup import mixed_precision
from tupa_fast.training.calibration import calibrate_run
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.dev_scores import BATCH_SIZE, MEASURES
from tupa_fast.training.examples import Example, epochs, gold_examples, merge_schemes
from tupa_fast.training.lessons import made_ahead, make_lesson
from tupa_fast.training.panel import Panel
from tupa_fast.training.pruning import Pruner
from tupa_fast.training.recipe import Recipe, Stage, by_scheme
from tupa_fast.training.schedule import Progress
from tupa_fast.training.starting import find_start, first_network
from tupa_fast.training.teacher import load_teacher
from tupa_fast.training.updater import Updater, make_optimizer

_SECONDS_BETWEEN_CHECKPOINTS = 300
_SAMPLE_SENTENCES, _SAMPLE_SENTENCES_WITH_VECTORS = 400, 150


@dataclass(frozen=True)
class EpochReport:
    """How an epoch went. Stages and epochs count from 1, and the loss is per token."""

    stage: int
    epoch: int
    loss: float
    tokens_per_second: float
    dev: dict[str, float]
    """The score of each dev set, from 0 to 1."""
    measure: str
    """The recipe's `choose_by`."""
    is_best: bool

    def __str__(self) -> str:
        dev = ", ".join(f"{name} {100 * score:.1f}" for name, score in self.dev.items())
        return (
            f"stage {self.stage}, epoch {self.epoch}: loss {self.loss:.3f}, {self.tokens_per_second:,.0f} tokens/s, "
            f"dev {self.measure.replace('f1', 'F1')} {dev}{' (best)' * self.is_best}"
        )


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
        self.teachers = {name: load_teacher(find_start(name, data), device) for name in teacher_names}
        fingerprint = self.corpus.fingerprint() + "".join(teacher.digest for teacher in self.teachers.values())
        self.origin = {"recipe": recipe.model_dump(mode="json"), "data": fingerprint}
        self.network, saved = self._reopen() if resume and (run / LATEST).exists() else (self._begin(resume), {})
        self._scheme = recipe.scheme or self.network.default_scheme
        self._check()
        self.network.to(device)
        self.progress = Progress(**saved.get("progress", {}))
        self.optimizer = make_optimizer(self.network, recipe)
        self._stage_state = saved.get("stage_state")
        if saved:
            self.optimizer.load_state_dict(saved["optimizer"])
        else:
            checkpoint.start_run(run)

    def train(self, show_progress: bool = False) -> Iterator[EpochReport]:
        """Train as the caller iterates, with a report after each epoch, and then calibrate the confidences."""
        progress = self.progress
        for number, stage in list(enumerate(self.recipe.stage))[progress.stage :]:
            examples = self.examples(stage, show_progress)
            updater = Updater(self.network, self.optimizer, self.recipe, stage, self.corpus.stores)
            updater.begin(examples, self._stage_state if progress.epoch or progress.batch else None)
            schedule = epochs(examples, stage, f"{self.recipe.seed} {number}", progress.epoch)
            while progress.stage == number:
                loss, speed = self._train_epoch(next(schedule), stage, updater, show_progress)
                yield self._end_epoch(stage, updater, loss, speed)
        calibrate_run(self.run, self.corpus, self.device)
        (self.run / FINISHED).touch()

    def examples(self, stage: Stage, show_progress: bool = False) -> list[Example]:
        """A stage's examples. The first call has the teachers work through their data, which can take long."""
        teachers = stage.teachers_by_path()

        def taught(path: str, examples: list[Example]) -> list[Example]:
            if path not in teachers:
                return examples
            members = [self.teachers[name] for name in teachers[path]]
            folder = self.run / checkpoint.TEACHER_OUTPUTS
            panel = Panel(members, list(self.network.classifiers), folder, with_vectors=stage.vector_loss > 0)
            return panel.teach(examples, show_progress)

        examples = merge_schemes(
            example
            for scheme, paths in by_scheme(stage.train, self._scheme).items()
            for path in paths
            for example in taught(path, gold_examples(self.corpus.parts[path], scheme))
        )
        for path in stage.text:
            examples += taught(path, [Example(sentence, {}) for sentence in self.corpus.texts[path]])
        return examples

    def _reopen(self, name: str = LATEST) -> tuple[Network, dict[str, Any]]:
        network, saved = load_checkpoint(self.run / name)
        # Reading the saved recipe again gives it the keys that are newer than the run. A run from before
        # `implicit` was a key keeps its network, whatever that key now says.
        if (
            Recipe.model_validate({"implicit": self.recipe.implicit} | saved["recipe"]).model_dump()
            != self.recipe.model_dump()
        ):
            raise TupaError(f"{self.run}: cannot resume, since the recipe has changed")
        data = self.corpus.upgrade_fingerprint(saved["data"]) if saved["version"] < 5 else saved["data"]
        if data != self.origin["data"]:
            raise TupaError(f"{self.run}: cannot resume, since the data has changed")
        return network, saved

    def _begin(self, resume: bool) -> Network:
        run, start = self.run, self.recipe.start
        # Only a kill at the end of the first epoch leaves a best checkpoint that can be made again.
        if resume and (run / BEST).exists() and (self._reopen(BEST)[1].get("epoch") != 1 or (run / FINISHED).exists()):
            raise TupaError(f"{run}: cannot resume without {LATEST}; use --force to start again")
        if start and (self.data / start).resolve() == run.resolve():
            raise TupaError(f"{run} is the recipe's start, and is never overwritten")
        return first_network(self.recipe, self.corpus, self.data, list(self.teachers.values()), self.device)

    def _check(self) -> None:
        """Find now what would otherwise stop the run hours into it."""
        systems = {scheme: classifier.system for scheme, classifier in self.network.classifiers.items()}
        if untrained := by_scheme(self.recipe.dev, self._scheme).keys() - systems.keys():
            raise TupaError(f"the recipe has {min(untrained)} data in dev, but none in train")
        for teacher in self.teachers.values():
            teacher.check_student(systems)
        for scheme, paths in self.recipe.training_paths(self._scheme).items():
            for batch in by_tokens(self.corpus.graphs(paths), BATCH_SIZE):
                systems[scheme].trace(batch)
        for stage in self.recipe.stage:
            if stage.prune:
                Pruner(self.network, stage.prune)

    def _train_epoch(
        self, batches: Sequence[Sequence[Example]], stage: Stage, updater: Updater, show_progress: bool
    ) -> tuple[float, float]:
        progress = self.progress
        seed = f"{self.recipe.seed} {progress.stage} {progress.epoch}"
        self.network.train()
        # Summed on the device, so that a GPU works on one batch while the next is prepared.
        loss, tokens = torch.zeros((), device=self.device, dtype=torch.float64), 0
        started = saved = time.monotonic()
        make = functools.partial(make_lesson, self.network, self.corpus.stores, stage.word_dropout)
        for lesson in tqdm(
            made_ahead(
                functools.partial(make, batches[number], random.Random(f"{seed} {number}").getrandbits(32))
                for number in range(progress.batch, len(batches))
            ),
            f"stage {progress.stage + 1}, epoch {progress.epoch + 1}/{stage.epochs}",
            len(batches),
            initial=progress.batch,
            unit="batch",
            leave=False,
            disable=not show_progress,
        ):
            if time.monotonic() - saved > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save_latest(updater)
                saved = time.monotonic()
            loss += updater.step(lesson, progress.rate(stage, len(batches)))
            tokens += lesson.tokens
            progress.batch += 1
            if updater.prune(progress.elapsed(stage, len(batches)), progress.batch):
                progress.best = -1.0  # a larger network's score is no rival to this one's
        return loss.item() / tokens, tokens / (time.monotonic() - started)

    def _end_epoch(self, stage: Stage, updater: Updater, loss: float, speed: float) -> EpochReport:
        progress, measure = self.progress, MEASURES[self.recipe.choose_by]
        self.network.eval()
        with mixed_precision(self.device), torch.no_grad():
            dev = {
                path: measure(self.network, scheme, self.corpus.parts[path], self.corpus.stores)
                for scheme, paths in by_scheme(self.recipe.dev, self._scheme).items()
                for path in paths
            }
        place = progress.stage + 1, progress.epoch + 1
        is_best = progress.end_epoch(stage, sum(dev.values()) / len(dev))
        if is_best:
            save_checkpoint(
                self.run / BEST, self.network, **self.origin, dev=dev, epoch=progress.best_epoch, **self._sample()
            )
        if self.recipe.ensemble > 1:
            save_checkpoint(checkpoint.member_path(self.run, progress.epochs_done), self.network)
        self._save_latest(updater)
        checkpoint.drop_members(self.run, progress.best_epoch, self.recipe.ensemble)
        return EpochReport(*place, loss, speed, dev, self.recipe.choose_by, is_best)

    def _sample(self) -> dict[str, Any]:
        """Sentences on which export measures the ranges of activations, and their vectors if those are stored."""
        stores = self.corpus.stores
        count = _SAMPLE_SENTENCES_WITH_VECTORS if stores else _SAMPLE_SENTENCES
        chosen = [graph.sentence for graph in self.corpus.sample(count, self.recipe.seed)]
        sample = {"sample": [(sentence.tokens, list(sentence.punctuation)) for sentence in chosen]}
        if stores:
            return sample | {"sample_vectors": torch.as_tensor(self.network.reader.read(chosen, stores)).half()}
        return sample

    def _save_latest(self, updater: Updater) -> None:
        save_checkpoint(
            self.run / LATEST,
            self.network,
            **self.origin,
            optimizer=self.optimizer.state_dict(),
            progress=dataclasses.asdict(self.progress),
            stage_state=updater.state_dict(),
        )
