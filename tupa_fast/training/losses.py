"""What training minimises: the cross-entropy of actions, and the distance from a teacher's vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import ROW_MULTIPLE
from tupa_fast.neural.least_squares import fit_linear_map
from tupa_fast.neural.network import Standardiser
from tupa_fast.training.examples import Annotation, Example
from tupa_fast.training.recipe import Stage
from tupa_fast.transitions.system import Trace


def action_loss(
    classifier: Classifier, scheme: str, vectors: Tensor, batch: Sequence[Example], stage: Stage
) -> Tensor | float:
    """The cross-entropy, summed over the oracle's steps through the examples that the scheme annotates."""
    annotations = [example.annotations[scheme] for example in batch if scheme in example.annotations]
    if not annotations:
        return 0.0
    trace = classifier.system.trace([annotation.graph for annotation in annotations])
    wanted = torch.as_tensor(targets(trace, annotations, stage), device=vectors.device)
    chosen = _rows_of(vectors, batch, [scheme in example.annotations for example in batch])
    return -(wanted * classifier.log_probabilities(chosen, trace).masked_fill(wanted == 0, 0)).sum()


def targets(trace: Trace, annotations: Sequence[Annotation], stage: Stage) -> NDArray[np.float32]:
    """The oracle's action, smoothed over the valid ones, and mixed with any soft targets: [steps, actions]"""
    allowed = trace.allowed()
    shares: NDArray[np.float32] = allowed * (stage.label_smoothing / allowed.sum(1, keepdims=True)).astype(np.float32)
    shares[np.arange(len(shares)), trace.actions] += 1 - stage.label_smoothing
    for (_, soft), rows in zip(annotations, np.split(shares, trace.ends()[:-1]), strict=True):
        if soft is not None:
            rows *= 1 - stage.teacher_share
            rows[np.arange(len(rows))[:, None], soft["actions"]] += stage.teacher_share * soft["shares"]
    return shares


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

    def forward(self, vectors: Tensor, batch: Sequence[Example]) -> Tensor | float:
        """The mean over channels, summed over the tokens that have a teacher's vector."""
        known = [example.teacher_vectors for example in batch if example.teacher_vectors is not None]
        if not known:
            return 0.0
        chosen = _rows_of(vectors, batch, [example.teacher_vectors is not None for example in batch])
        guessed = self.projection(functional.pad(chosen, (0, 0, 0, -len(chosen) % ROW_MULTIPLE)))[: len(chosen)]
        wanted = self.standardise(np.concatenate(known))
        return functional.mse_loss(guessed.float(), wanted, reduction="sum") / self.standardise.width


def _rows_of(vectors: Tensor, batch: Sequence[Example], chosen: Sequence[bool]) -> Tensor:
    if all(chosen):
        return vectors
    rows = np.flatnonzero(np.repeat(chosen, [len(example.sentence.tokens) for example in batch]))
    return vectors.index_select(0, torch.as_tensor(rows, device=vectors.device))
