"""A model's graphs as a GPU runs them: in half precision, on padded windows, and with little to upload per step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from tupa_fast.runtime import operator_rules
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.buckets import aligned
from tupa_fast.runtime.graph_editor import GraphEditor
from tupa_fast.runtime.session import CHILD_STATE

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
"""The eight bits of each byte, in the order of `np.packbits`."""


class RewrittenEncoder(NamedTuple):
    """The rewritten encoder."""

    graph: bytes
    """pieces, shapes, mask -> [windows, length, width]"""
    numbers_per_position: int
    """No tensor of the graph has more numbers than this for each position."""


class RewrittenClassifier(NamedTuple):
    """One scheme's rewritten graphs, and the sizes of their tensors."""

    table: bytes
    """The encoder's states and each token's row among them, or stored vectors -> the table, and the child module"""
    join: bytes
    """joins, and the child module's state -> its next state. It is empty if there is no child module."""
    step: bytes
    """table, slots, flags, valid, and perhaps nodes and units -> [states, 2]: an action and its log-probability"""
    numbers_per_token: int
    """No tensor but the child module's has more numbers than this for each token, or for each state."""
    numbers_per_join: int
    """The width of the child module's tensors."""


def encoder(archive: Archive) -> RewrittenEncoder:
    """The encoder graph, which here takes padded windows and their `Bucket.mask`."""
    assert archive.manifest.spelling
    graph = GraphEditor(archive.encoder)
    heads = operator_rules.mask_attention(graph, graph.input("mask", TensorProto.INT32, ["mask"]))
    operator_rules.apply_all(graph)
    pieces = graph.width("pieces") * archive.manifest.vector_width
    attention = max(heads, default=0) * archive.manifest.spelling.window
    return RewrittenEncoder(graph.serialise(graph.outputs), max(pieces, attention, _widest_product(graph)))


def classifier(archive: Archive, scheme: str) -> RewrittenClassifier:
    """The table and step graphs. `valid` comes as packed bits, and so does `flags` unless some flags are counts."""
    core = archive.manifest.classifiers[scheme].system().core
    table, step = map(GraphEditor, archive.classifiers[scheme])
    _feed_vectors(table, bool(archive.encoder))
    while (last := table.maker(table.outputs[0])).op_type == "Reshape":  # as a graph's output, it would be a copy
        table.outputs[0] = last.input[0]
    operator_rules.apply_all(table)

    if not core.has_counts:
        _feed_flags_as_bits(step)
    operator_rules.align_result(step, step.outputs[0])
    operator_rules.apply_all(step)
    width = step.width("table")
    step.redirect(step.readers("table"), "table", step.add("Reshape", "table", [-1, width]))
    step.input("table", TensorProto.FLOAT16, None)

    # A graph that writes over its inputs needs a binding, which waits for each upload. So the joins run apart.
    scores, *state = step.outputs
    join = step.serialise(state) if state else b""
    for name, output in zip(CHILD_STATE, state, strict=False):
        step.redirect(step.readers(output), output, name)
    choices = _choose(step, scores, core.action_count)

    child_width = step.width(CHILD_STATE[0]) if state else 0
    widest = max(core.slot_count * width, core.node_count * child_width, *map(_widest_product, (table, step)))
    return RewrittenClassifier(table.serialise(table.outputs), join, step.serialise([choices]), widest, child_width)


def _feed_vectors(graph: GraphEditor, from_encoder: bool) -> None:
    readers, width = graph.readers("vectors"), graph.width("vectors")
    if from_encoder:
        states = graph.input("states", TensorProto.FLOAT16, ["positions", width])
        vectors = graph.add("Gather", states, graph.input("rows", TensorProto.INT32, ["tokens"]))
    else:  # the card rounds them faster than NumPy
        stored = graph.input("vectors", TensorProto.FLOAT, ["tokens", width])
        vectors = graph.add("Cast", stored, to=TensorProto.FLOAT16)
    graph.redirect(readers, "vectors", vectors)


def _feed_flags_as_bits(graph: GraphEditor) -> None:
    casts = graph.readers("flags")
    flags = _unpack(graph, "flags", graph.width("flags"), off=0, on=1)
    for cast in casts:
        graph.redirect(graph.readers(cast.output[0]), cast.output[0], flags)
    operator_rules.align_operand(graph, flags)


def _choose(graph: GraphEditor, scores: str, actions: int) -> str:
    """The best valid action and its log-probability, side by side, so that they come down together."""
    valid_scores = graph.add("Add", scores, _unpack(graph, "valid", actions, off=-np.inf, on=0))
    log_probabilities = graph.add("LogSoftmax", graph.add("Cast", valid_scores, to=TensorProto.FLOAT), axis=1)
    log_probability, action = graph.add_with_outputs(2, "TopK", log_probabilities, [1], axis=1)
    return graph.add("Concat", graph.add("Cast", action, to=TensorProto.FLOAT), log_probability, axis=1)


def _unpack(graph: GraphEditor, name: str, bits: int, off: float, on: float) -> str:
    """Declare an input of packed bits, and give them as numbers: [states, a multiple of 8]"""
    packed = graph.input(name, TensorProto.UINT8, ["states", aligned(bits) // 8])
    by_byte = np.where(_BITS, on, off).astype(np.float16)
    numbers = graph.add("Gather", by_byte, graph.add("Cast", packed, to=TensorProto.INT32))
    return graph.add("Reshape", numbers, [-1, aligned(bits)])


def _widest_product(graph: GraphEditor) -> int:
    weights = (graph.constants.get(node.input[1]) for node in graph.find("MatMul"))
    return max((max(matrix.shape) for matrix in weights if matrix is not None), default=0)
