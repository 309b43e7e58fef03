"""One stage's updates to the weights: the loss, the optimiser's step, and pruning."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tupa_fast.inputs.store import Stores
from tupa_fast.neural.network import Network
from tupa_fast.neural.torch_setup import mixed_precision, to_device
from tupa_fast.training.examples import Example
from tupa_fast.training.lessons import Lesson
from tupa_fast.training.losses import VectorLoss, action_loss
from tupa_fast.training.pruning import Pruner
from tupa_fast.training.recipe import Recipe, Stage
from tupa_fast.training.starting import SENTENCES_TO_FIT_ON

_OPTIMIZERS: dict[str, dict[str, Any]] = {
    "adamw": {"betas": (0.9, 0.98), "weight_decay": 0.01},
    "adam": {"weight_decay": 0.0},
}


def make_optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    """An optimiser with two groups of weights: the encoder's, and the classifiers'."""
    classifiers = [weight for classifier in network.classifiers.values() for weight in classifier.parameters()]
    groups = [{"params": list(network.encoder.parameters())}, {"params": classifiers}]
    return torch.optim.AdamW(groups, fused=True, **_OPTIMIZERS[recipe.optimizer])


class Updater:
    """Trains the network on one batch at a time, as a stage says. Call `begin` first."""

    def __init__(
        self, network: Network, optimizer: torch.optim.Optimizer, recipe: Recipe, stage: Stage, stores: Stores | None
    ) -> None:
        self._network = network
        self._optimizers = [optimizer]
        self._recipe = recipe
        self._stage = stage
        self._stores = stores
        self._device = next(network.parameters()).device
        self._vector_loss: VectorLoss | None = None
        self._pruner: Pruner | None = None
        self._stateful: dict[str, Any] = {}  # what lasts for this stage only, and is saved with a checkpoint

    def begin(self, examples: Sequence[Example], state: Mapping[str, Any] | None) -> None:
        """Start the stage, or go on from the `state_dict` of an earlier attempt at it."""
        network, stage = self._network, self._stage
        if stage.vector_loss:
            self._vector_loss = self._fit_vector_loss(examples)
            self._optimizers.append(torch.optim.Adam(self._vector_loss.parameters(), fused=True))
            self._stateful.update(vector_loss=self._vector_loss, vector_optimizer=self._optimizers[1])
        if stage.prune:
            readers = [self._vector_loss.projection] if self._vector_loss else []
            self._pruner = self._stateful["pruner"] = Pruner(network, stage.prune, readers)
        for name, saved in (state or {}).items():
            self._stateful[name].load_state_dict(saved)
        network.set_dropout(stage.dropout)
        network.encoder.freeze(stage.frozen_layers, pieces=not stage.train_embeddings)

    def state_dict(self) -> dict[str, Any]:
        """What `begin` needs to go on from here."""
        return {name: part.state_dict() for name, part in self._stateful.items()}

    def step(self, lesson: Lesson, rate: float) -> torch.Tensor:
        """Update the weights, at a share of the peak learning rate. Gives the batch's summed loss."""
        network, stage = self._network, self._stage
        torch.manual_seed(lesson.seed)
        with mixed_precision(self._device):
            vectors = network.encoder(lesson.inputs)
            loss = torch.zeros((), device=self._device)
            for scheme, (tokens, steps) in lesson.steps.items():
                loss = loss + action_loss(network.classifiers[scheme], _rows(vectors, tokens), steps, stage)
            if self._vector_loss and lesson.teacher_vectors:
                tokens, teacher_vectors = lesson.teacher_vectors
                loss = loss + stage.vector_loss * self._vector_loss(_rows(vectors, tokens), teacher_vectors)
        (loss / stage.batch_size).backward()
        if self._recipe.optimizer == "adamw":
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        if self._pruner:
            self._pruner.observe()
        groups = (group for optimizer in self._optimizers for group in optimizer.param_groups)
        for number, group in enumerate(groups):
            group["lr"] = rate * (stage.head_rate if number else stage.encoder_rate)
        for optimizer in self._optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.detach()

    def prune(self, elapsed: float, batch: int) -> bool:
        """Prune as far as is due when a share of the stage is over. Says whether pruning was still under way."""
        if not self._pruner or self._pruner.is_done:
            return False
        self._pruner.advance(elapsed, batch, self._optimizers)
        return True

    @torch.no_grad()
    def _fit_vector_loss(self, examples: Sequence[Example]) -> VectorLoss:
        known = [
            (example.sentence, example.teacher_vectors) for example in examples if example.teacher_vectors is not None
        ]
        sample = random.Random(self._recipe.seed).sample(known, min(len(known), SENTENCES_TO_FIT_ON))
        self._network.eval()
        student = torch.cat([self._network.encode([sentence], self._stores) for sentence, _ in sample])
        teacher = np.concatenate([vectors for _, vectors in sample])
        vector_loss = VectorLoss(student.shape[1], teacher.shape[1]).to(self._device)
        vector_loss.fit(student, teacher)
        return vector_loss


def _rows(vectors: torch.Tensor, tokens: NDArray[np.intp]) -> torch.Tensor:
    return vectors if len(tokens) == len(vectors) else vectors.index_select(0, to_device(tokens, vectors.device))
