"""What training minimises: the cross-entropy of actions, and the distance from a teacher's vectors."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import ROW_MULTIPLE
from tupa_fast.neural.least_squares import fit_linear_map
from tupa_fast.neural.network import Standardiser
from tupa_fast.neural.torch_setup import to_device
from tupa_fast.training.lessons import Steps
from tupa_fast.training.recipe import Stage


def action_loss(classifier: Classifier, vectors: Tensor, steps: Steps, stage: Stage) -> Tensor:
    """The cross-entropy, summed over the steps, given the vectors of their graphs' tokens."""
    wanted = targets(steps, stage, vectors.device)
    return -(wanted * classifier.log_probabilities(vectors, steps.trace).masked_fill(wanted == 0, 0)).sum()


def targets(steps: Steps, stage: Stage, device: torch.device) -> Tensor:
    """The oracle's action, smoothed over the valid ones, and mixed with any soft targets: [steps, actions]"""
    trace, soft = steps
    actions, shares, oracle = (
        to_device(part.copy(), device) for part in (soft["actions"], soft["shares"], trace.actions[:, None])
    )
    taught = stage.teacher_share * shares.float()
    rest = (1 - taught.sum(1, keepdim=True)).clamp(min=0)
    wanted = torch.zeros(trace.states.valid.shape, device=device)
    if stage.label_smoothing:
        allowed = to_device(trace.allowed(), device)
        wanted += allowed * (rest * stage.label_smoothing / allowed.sum(1, keepdim=True))
    wanted.scatter_add_(1, oracle.long(), rest * (1 - stage.label_smoothing))
    return wanted.scatter_add_(1, actions.long(), taught)


class VectorLoss(nn.Module):
    """The squared error between a teacher's standardised token vectors and a learnt linear map of the student's."""

    def __init__(self, student_width: int, teacher_width: int) -> None:
        super().__init__()
        self.standardise = Standardiser(teacher_width)
        self.projection = nn.Linear(student_width, teacher_width)

    @torch.no_grad()
    def fit(self, student: Tensor, teacher: NDArray[np.float16]) -> None:
        """Start from the best map for a sample, so that the first gradients are not noise."""
        self.standardise.fit(teacher)
        mean = student.mean(0)
        self.projection.weight[:] = fit_linear_map(student - mean, self.standardise(teacher)).T
        self.projection.bias[:] = -self.projection.weight @ mean

    def forward(self, student: Tensor, teacher: NDArray[np.float16]) -> Tensor:
        """The mean over channels, summed over the tokens."""
        guessed = self.projection(functional.pad(student, (0, 0, 0, -len(student) % ROW_MULTIPLE)))[: len(student)]
        return functional.mse_loss(guessed.float(), self.standardise(teacher), reduction="sum") / self.standardise.width
