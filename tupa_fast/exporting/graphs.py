"""A network as ONNX graphs: the encoder's, and each classifier's table and step.

The graphs are written node by node, since a traced network would have neither ONNX Runtime's
fused operators nor fixed-scale integer products. Each function mirrors one PyTorch method.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import torch
from onnx import TensorProto, numpy_helper
from torch import Tensor

from tupa_fast.exporting.onnx_builder import FUSED, Builder
from tupa_fast.exporting.quantise import OUTPUT_ZERO, WEIGHT_LIMIT, output_scale, quantise_linear
from tupa_fast.exporting.rounding import Rounded, round_rows
from tupa_fast.inputs.pieces import NO_PIECE
from tupa_fast.neural.children import NOTHING
from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import Encoder
from tupa_fast.neural.network import Standardiser
from tupa_fast.runtime.session import CHILD_STATE

_FLOAT, _INT32, _INT64, _UINT8 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.UINT8
# Most of the file is this table, and six-bit values compress well.
_PIECE_LIMIT = 31
_PIECES_WITH_FULL_BITS, _FEWEST_PIECE_BITS = 5000, 2
_ROWS_FOR_TABLE_SCALE = 500


def encoder_graph(graph: Builder, encoder: Encoder, markers: list[int]) -> bytes:
    """pieces, shapes -> [windows, length, width]"""
    pieces = graph.input("pieces", _INT32, ["windows", "length", encoder.size.pieces_per_position])
    shapes = graph.input("shapes", _INT32, ["windows", "length"])

    present = graph.node("Cast", graph.node("Greater", pieces, np.int32(NO_PIECE)), to=_FLOAT)
    weights = graph.node("Div", present, graph.node("Sqrt", graph.node("ReduceSum", present, [-1])))
    if graph.samples is None:
        vectors = graph.node("Gather", encoder.pieces.weight, pieces)
    else:
        integers, scales = _round_pieces(encoder.pieces.weight, markers, graph.bits)
        vectors = graph.node(
            "Cast", graph.node("Gather", graph.constant(integers, "encoder.pieces.weight"), pieces), to=_FLOAT
        )
        weights = graph.node("Mul", weights, graph.node("Gather", graph.constant(scales, "piece_scales"), pieces))
    gated = graph.node("Mul", graph.node("Mul", vectors, encoder.piece_gates), graph.node("Unsqueeze", weights, [-1]))
    states = graph.norm(
        encoder.input_norm,
        graph.node("ReduceSum", gated, [2], keepdims=0),
        graph.node("Gather", encoder.shapes.weight, shapes),
        graph.node("Slice", encoder.positions.weight, [0], graph.node("Shape", shapes, start=1)),
    )
    for layer in encoder.stack:
        states = graph.norm(
            layer.attention_norm, states, graph.attention(layer.query_key_value, layer.heads, layer.mix, states)
        )
        states = graph.norm(
            layer.output_norm, states, graph.feed_forward(layer.expand, layer.activation, layer.contract, states)
        )
    return graph.finish(states)


def _round_pieces(table: Tensor, markers: list[int], bits: float | None) -> Rounded:
    """Vocabularies list common pieces first. By Zipf's law, twice the rank is worth half a bit less."""
    ranks = torch.arange(1, len(table) + 1)
    ranks[markers] = 1
    fewer = (ranks / _PIECES_WITH_FULL_BITS).log2() / 2
    return round_rows(table, _PIECE_LIMIT, bits and (bits - fewer).clamp(min=_FEWEST_PIECE_BITS))


def table_graph(graph: Builder, members: Sequence[Classifier], standardiser: Standardiser | None) -> bytes:
    """vectors -> [1 + tokens, slots * members * width], and the child module's first state"""
    system = members[0].system
    vectors = graph.input("vectors", _FLOAT, ["tokens", members[0].slots.in_features])
    if standardiser:
        vectors = graph.node("Mul", graph.node("Sub", vectors, standardiser.mean), standardiser.gain)
    padded = graph.node("Pad", vectors, [1, 0, 0, 0])
    if scale := _table_scale(graph, members):
        tables = [graph.linear_in_bytes(member.slots, padded, scale) for member in members]
    else:
        tables = [graph.linear(member.slots, padded)[0] for member in members]
    if len(members) > 1:  # side by side within each slot, so that one sum serves them all
        by_slot = [graph.node("Reshape", table, [0, system.core.slot_count, -1]) for table in tables]
        tables = [graph.node("Reshape", graph.concatenate(by_slot), [0, -1])]
    if not system.nodes:
        return graph.finish(*tables)
    token_parts = graph.concatenate([graph.linear(member.child.tokens, vectors)[0] for member in members])
    spans = graph.node("Pad", token_parts, graph.input("padding", _INT64, [4]), np.float32(NOTHING))
    zero = numpy_helper.from_array(np.zeros(1, np.float32 if graph.samples is None else np.uint8))
    return graph.finish(*tables, spans, graph.node("ConstantOfShape", graph.node("Shape", spans), value=zero))


def step_graph(graph: Builder, members: Sequence[Classifier]) -> bytes:
    """table, slots, flags -> [states, actions], and the child module's next state"""
    core = members[0].system.core
    from_slots = _sum_slots(graph, members)
    flags = graph.input("flags", _UINT8, ["states", core.flag_count])
    terms = [graph.split(from_slots, len(members)), [_flags(graph, member, flags) for member in members]]
    state: tuple[str, ...] = ()
    if core.node_count:
        from_nodes, state = _nodes(graph, members)
        terms.append(from_nodes)
    scores = graph.add(*(_classify(graph, member, *own) for member, *own in zip(members, *terms, strict=True)))
    return graph.finish(graph.node("Div", scores, np.float32(len(members))) if len(members) > 1 else scores, *state)


def _table_scale(graph: Builder, members: Sequence[Classifier]) -> float | None:
    """The step between the table's bytes, if the graph is quantised. Bytes let four times as much fit in the cache."""
    if graph.samples is None:
        return None
    rows = [member.slots(graph.samples[member.slots][:_ROWS_FOR_TABLE_SCALE]) for member in members]
    return output_scale(torch.cat(rows))


def _sum_slots(graph: Builder, members: Sequence[Classifier]) -> str:
    """The sum of the table's rows that each state's slots name: [states, members * width]"""
    scale = _table_scale(graph, members)
    count, width = members[0].system.core.slot_count, len(members) * members[0].size.width
    table = graph.input("table", _UINT8 if scale else _FLOAT, ["rows", width])
    slots = graph.input("slots", _INT32, ["states", count])
    if not scale:
        # ReduceSum would add in another order when there is only one state, and so round differently.
        sums = graph.node("MatMul", np.ones((1, count), np.float32), graph.node("Gather", table, slots))
        return graph.node("Squeeze", sums, [1])
    # With the slots as its rows, one integer product makes the sums of all the states.
    by_slot = graph.node("Reshape", graph.node("Gather", table, graph.node("Transpose", slots)), [count, -1])
    ones, scales = np.ones((1, count), np.uint8), (np.float32(1), np.float32(scale))
    sums = graph.node("MatMulIntegerToFloat", ones, by_slot, *scales, "", np.uint8(OUTPUT_ZERO), domain=FUSED)
    return graph.node("Reshape", sums, [-1, width])


def _flags(graph: Builder, classifier: Classifier, flags: str) -> str:
    layer, scales = classifier.flags, classifier.flag_scales
    if graph.samples is None:
        return graph.float_linear(layer, graph.node("Cast", flags, to=_FLOAT), input_scales=scales)[0]
    # Flags are bytes already. Where none is above 1, the weights can take their eighth bit without saturating.
    integers, steps = round_rows(
        layer.weight * scales, WEIGHT_LIMIT if classifier.system.core.has_counts else 2 * WEIGHT_LIMIT + 1
    )
    ((weights, bias),) = graph.parts(layer, integers.numpy().T, layer.bias.detach().numpy())
    return graph.node("MatMulIntegerToFloat", flags, weights, np.float32(1), steps, "", "", bias, domain=FUSED)


def _nodes(graph: Builder, members: Sequence[Classifier]) -> tuple[list[str], tuple[str, str]]:
    """What the node slots add for each member, and the child module's next state."""
    samples = graph.samples or {}
    # A unit is read in many slots and steps, so it is rounded just once. Rounding commutes with the maximum.
    products = [
        quantise_linear(member.nodes, samples[member.nodes], scaling_cost=math.inf) for member in members if samples
    ]
    state = _join(graph, members, [product.input_scale for product in products])
    nodes = graph.input("nodes", _INT32, ["states", members[0].system.core.node_count])
    parts = graph.split(graph.node("Gather", state[1], nodes), len(members))
    units = [(member.nodes, graph.node("Reshape", part, [0, -1])) for member, part in zip(members, parts, strict=True)]
    if not products:
        return [graph.linear(layer, value)[0] for layer, value in units], state
    return [
        graph.byte_product(layer, product, value)[0] for (layer, value), product in zip(units, products, strict=True)
    ], state


def _join(graph: Builder, members: Sequence[Classifier], unit_scales: Sequence[float]) -> tuple[str, str]:
    """Between two steps each sentence builds at most one edge, so all the joins are one wave.

    Units start at 0, so the maximum does the work of their ReLU. They are bytes if each member has a scale for them.
    """
    child_width = members[0].size.child_width
    shape = "child_rows", len(members) * child_width
    spans = graph.input(CHILD_STATE[0], _FLOAT, shape)
    units = graph.input(CHILD_STATE[1], _UINT8 if unit_scales else _FLOAT, shape)
    joins = graph.node("Cast", graph.input("joins", _INT32, ["joins", 5]), to=_INT64)
    row, parent, child, label = (graph.node("Gather", joins, column, axis=1) for column in ([0], 1, 2, 3))
    labels = graph.concatenate([graph.constant(member.child.labels.weight) for member in members])
    below = graph.node("Gather", spans, child)
    labelled = graph.add(below, graph.node("Gather", labels, label))
    if unit_scales:
        steps = graph.node("Div", labelled, np.repeat(np.array(unit_scales, np.float32), child_width))
        labelled = graph.node("QuantizeLinear", steps, np.float32(1), np.uint8(0))
    return (
        graph.node("ScatterND", spans, row, graph.node("Max", graph.node("Gather", spans, parent), below)),
        graph.node("ScatterND", units, row, graph.node("Max", graph.node("Gather", units, parent), labelled)),
    )


def _classify(graph: Builder, classifier: Classifier, *terms: str) -> str:
    if classifier.size.residual:
        hidden = graph.activate(classifier.activation, graph.norm(classifier.norm, *terms))
        hidden = graph.add(
            hidden, graph.feed_forward(classifier.expand, classifier.activation, classifier.contract, hidden)
        )
    else:
        hidden = graph.node("Relu", graph.add(*terms))
    return graph.linear(classifier.actions, hidden)[0]
