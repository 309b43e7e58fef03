"""The distribution over actions that training aims for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tupa_fast.training.corpus import Example
from tupa_fast.training.recipe import Stage
from tupa_fast.transitions import Trace


def targets(trace: Trace, examples: Sequence[Example], stage: Stage) -> NDArray[np.float32]:
    """The oracle's action, smoothed over the valid ones, and mixed with any teachers' advice: [steps, actions]"""
    allowed = trace.allowed()
    shares: NDArray[np.float32] = allowed * (stage.label_smoothing / allowed.sum(1, keepdims=True)).astype(np.float32)
    shares[np.arange(len(shares)), trace.actions] += 1 - stage.label_smoothing
    for example, rows in zip(examples, np.split(shares, trace.ends()[:-1]), strict=True):
        if example.advice is not None:
            rows *= 1 - stage.teacher_share
            rows[np.arange(len(rows))[:, None], example.advice["actions"]] += (
                stage.teacher_share * example.advice["shares"]
            )
    return shares
