"""Counting what one batch asks of a GPU. The CPU provider is asked for the same, so no card is needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import onnxruntime

from tupa_fast.graph import Sentence
from tupa_fast.runtime.model import Model
from tupa_fast.runtime.session import Device

_COLUMNS = ("Runs", "Operators", "Uploads", "Bytes uploaded", "Downloads")


def print_traffic(path: Path, batch: Sequence[Sentence], device: Device) -> None:
    """Print a table. It counts the operators of the graphs as loaded, and the transfers of inputs and outputs."""
    counts: Counter[str] = Counter()

    def upload(*values: object) -> None:
        for value in values:
            if isinstance(value, np.ndarray):
                counts.update({"Uploads": 1, "Bytes uploaded": value.nbytes})

    class Session(onnxruntime.InferenceSession):  # type: ignore[misc]
        def __init__(self, graph: bytes, *arguments: Any, **options: Any) -> None:
            super().__init__(graph, *arguments, **options)
            self.operators = len(onnx.load_model_from_string(graph).graph.node)

        def run(self, outputs: Sequence[str], inputs: Mapping[str, object], *options: Any) -> Any:
            counts.update(Runs=1, Operators=self.operators, Downloads=len(outputs))
            upload(*inputs.values())
            return super().run(outputs, inputs, *options)

        def run_with_iobinding(self, *arguments: Any) -> None:
            counts.update(Runs=1, Operators=self.operators)
            super().run_with_iobinding(*arguments)

    def bind(binding: object, name: str, value: object, bind: Any = onnxruntime.IOBinding.bind_cpu_input) -> None:
        upload(value)
        bind(binding, name, value)

    def print_row(stage: str) -> None:
        print(f"| {stage} |", *(f"{counts[column]:,} |" for column in _COLUMNS))
        counts.clear()

    with (
        mock.patch.object(onnxruntime, "InferenceSession", Session),
        mock.patch.object(onnxruntime.IOBinding, "bind_cpu_input", bind),
    ):
        model = Model(path, device)
        counts.clear()
        tokens = sum(len(sentence.tokens) for sentence in batch)
        print(f"\n| One batch of {tokens:,} tokens | {' | '.join(_COLUMNS)} |\n|---{'|--:' * len(_COLUMNS)}|")
        policy = model.engine.policy(model.reader.read(batch), model.system.most_joins(batch))
        print_row("Encoder and slot table")
        model.system.decode(batch, policy)
        print_row("Steps")
