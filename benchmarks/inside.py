"""Timings from within one process: the encoder against bare matrix products, and the Python API."""

from __future__ import annotations

import dataclasses
import functools
import operator
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import spacy
from measure import count_tokens, seconds
from onnx import TensorProto, helper, numpy_helper

from tupa_fast import Graph, Parser, broken_rules, evaluate, read_graphs, scene_rows, unit_rows
from tupa_fast.base.batching import by_tokens
from tupa_fast.parsing.pipeline import CPU_BATCH_SIZE
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import Model
from tupa_fast.runtime.session import Device, Session
from tupa_fast.text.segment import from_line
from tupa_fast.transitions.system import TransitionSystem, collect_labels


def compare_with_matrix_rate(model: Path, positions: int, encoder_seconds: float) -> None:
    """How close the whole encoder comes to bare 8-bit products of its own largest shape."""
    size = Archive.read(model).manifest.encoder
    assert size
    width, inner, rows, repeats = size.width, max(size.neurons), 512, 300
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["rows", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, [rows, width])],
        [helper.make_tensor_value_info("product", TensorProto.INT32, None)],
        [numpy_helper.from_array(np.ones((width, inner), np.int8), "weights")],
    )
    product = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    multiply = functools.partial(Session(product.SerializeToString(), Device()), rows=np.ones((rows, width), np.uint8))
    bare = rows * width * inner / statistics.median(seconds(multiply) for _ in range(repeats))
    ours = positions * size.multiply_adds / encoder_seconds
    print(f"\nThe encoder runs at {ours / 1e9:.0f} GMAC/s, {ours / bare:.0%} of bare int8 products' {bare / 1e9:.0f}.")


def _spacy_rate(lines: Sequence[str], model: Path) -> float:
    nlp = spacy.blank("en")
    nlp.add_pipe("ucca", config={"model": str(model), "threads": 1})
    docs = list(map(nlp.make_doc, lines))
    return sum(map(len, docs)) / seconds(list, nlp.pipe(docs))


def time_api(lines: Sequence[str], gold_folder: Path, model_path: Path) -> Iterator[tuple[str, str]]:
    parser = Parser(model_path, threads=1, device="cpu")
    middling = [line for line in lines if count_tokens([line]) == 25]
    yield (
        "`parse` on 25 tokens, median",
        f"{1e3 * statistics.median(seconds(parser.parse, line) for line in middling):.2f} ms",
    )
    words = [
        token for line in lines[:4000] for token in from_line("", line, None).tokens if token.isalnum() or token == ","
    ]
    for length in (10, 100, 1000):
        cut = [words[start : start + length] for start in range(0, len(words), length)]
        yield (
            f"`parse_many` on {length}-token sentences",
            f"{len(words) / seconds(list, parser.parse_many(cut)):,.0f} tokens/s",
        )

    yield "The spaCy component, on tokenised sentences", f"{_spacy_rate(lines[:4000], model_path):,.0f} tokens/s"

    gold = list(read_graphs(gold_folder))
    tokens = sum(len(graph.tokens) for graph in gold)
    guessed = list(parser.parse_many(graph.sentence for graph in gold))
    yield "`read_graphs` on gold XML", f"{tokens / seconds(list, read_graphs(gold_folder)):,.0f} tokens/s"
    yield "`evaluate`", f"{tokens / seconds(evaluate, guessed, gold):,.0f} tokens/s"
    uses: dict[str, Callable[[Graph], object]] = {
        **{name: operator.methodcaller(name) for name in ("to_xml", "to_mrp", "to_brackets", "to_svg")},
        **{name: operator.attrgetter(name) for name in ("units", "scenes")},
        "scene_rows": lambda graph: list(scene_rows(graph)),
        "unit_rows": lambda graph: list(unit_rows(graph)),
        "broken_rules": broken_rules,
    }
    for name, use in uses.items():
        fresh = [dataclasses.replace(graph) for graph in guessed]  # without the units that they have cached
        yield f"`{name}`", f"{tokens / seconds(list, map(use, fresh)):,.0f} tokens/s"
    layout = Model(model_path).system
    system = TransitionSystem(collect_labels(gold), layout.slots, layout.flags, layout.nodes, layout.implicit)
    batches = list(by_tokens(gold, CPU_BATCH_SIZE))
    steps = sum(len(system.trace(batch).actions) for batch in batches)
    yield (
        "Oracle, masks and features",
        f"{steps / sum(seconds(system.trace, batch) for batch in batches):,.0f} actions/s",
    )
