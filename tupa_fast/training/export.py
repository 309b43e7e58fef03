"""From a run's best checkpoint, or its ensemble, to a model file.

The graphs are written node by node, since a traced network would have neither ONNX Runtime's
fused operators nor fixed-scale integer products. Each function mirrors one PyTorch method.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto
from torch import Tensor, nn

from tupa_fast.batching import by_tokens
from tupa_fast.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.session import CHILD_STATE
from tupa_fast.training.checkpoint import BEST, FINISHED, describe, ensemble_paths, load_checkpoint
from tupa_fast.training.children import NOTHING
from tupa_fast.training.encoder import Encoder, Layer
from tupa_fast.training.network import Inputs, Network, Standardiser
from tupa_fast.training.onnx_builder import FUSED, Builder
from tupa_fast.training.quantise import WEIGHT_LIMIT, sample_inputs
from tupa_fast.training.rounding import Rounded, round_rows
from tupa_fast.vectors.pieces import NO_PIECE, Speller

_FLOAT, _INT32, _INT64, _UINT8 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.UINT8
# Most of the file is this table, and six-bit values compress well.
_PIECE_LIMIT = 31
_PIECES_WITH_FULL_BITS, _FEWEST_PIECE_BITS = 5000, 2


@torch.no_grad()
def export(
    run: Path,
    output: Path,
    quantised: bool = True,
    unfinished: bool = False,
    single: bool = False,
    bits: float | None = None,
) -> None:
    """With `single`, only the best checkpoint is taken even where the recipe asks for an ensemble.

    With `bits`, the weights of the encoder and the slots take about that many bits each in the file.
    """
    network, saved = load_checkpoint(run / BEST)
    if not (unfinished or (run / FINISHED).exists()):
        raise TupaError(f"{run}: training has not ended; resume it, or use --unfinished to export the best so far")
    size = 1 if single else saved["recipe"].get("ensemble", 1)
    members = (
        [load_checkpoint(path)[0] for path in ensemble_paths(run, saved["epoch"], size)] if size > 1 else [network]
    )
    owner = nn.ModuleList(members) if size > 1 else network
    owner.eval()
    samples = None
    if quantised:
        batches = _sample_batches(network, saved)
        samples = {layer: rows for member in members for layer, rows in sample_inputs(member, batches).items()}
    manifest = network.system.as_dict() | describe(network)
    manifest |= {"members": len(members), "vector_width": network.encoder.width, "recipe": saved["recipe"]}
    Archive(
        manifest,
        network.reader.tokenizer.to_str().encode() if isinstance(network.reader, Speller) else b"",
        _encoder(Builder(owner, samples, bits), network) if isinstance(network.reader, Speller) else b"",
        _table(Builder(owner, samples, bits), members),
        _step(Builder(owner, samples), members),
    ).write(output)


def _sample_batches(network: Network, saved: Mapping[str, Any]) -> list[tuple[Sequence[Sentence], Inputs]]:
    sentences = [Sentence("", tokens, bytes(punctuation)) for tokens, punctuation in saved["sample"]]
    if isinstance(network.reader, Speller):
        return [(batch, network.reader.read(batch)) for batch in by_tokens(sentences, 2000)]
    return [(sentences, saved["sample_vectors"].float().numpy())]


def _encoder(graph: Builder, network: Network) -> bytes:
    """pieces, shapes -> [windows, length, width]"""
    encoder, speller = network.encoder, network.reader
    assert isinstance(encoder, Encoder) and isinstance(speller, Speller)
    pieces = graph.input("pieces", _INT32, ["windows", "length", encoder.size.pieces_per_position])
    shapes = graph.input("shapes", _INT32, ["windows", "length"])

    present = graph.node("Cast", graph.node("Greater", pieces, np.int32(NO_PIECE)), to=_FLOAT)
    weights = graph.node("Div", present, graph.node("Sqrt", graph.node("ReduceSum", present, [-1])))
    if graph.samples is None:
        vectors = graph.node("Gather", encoder.pieces.weight, pieces)
    else:
        integers, scales = _round_pieces(encoder.pieces.weight, speller.spelling.markers, graph.bits)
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
    for layer in encoder.layers:
        assert isinstance(layer, Layer)
        query_key_value = graph.linear(layer.query_key_value, states, parts=3)
        attended = graph.node("Attention", *query_key_value, q_num_heads=layer.heads, kv_num_heads=layer.heads)
        states = graph.norm(layer.attention_norm, states, *graph.linear(layer.mix, attended))
        states = graph.norm(layer.output_norm, states, _feed_forward(graph, layer, states))
    return graph.finish(states)


def _round_pieces(table: Tensor, markers: list[int], bits: float | None) -> Rounded:
    """Vocabularies list common pieces first. By Zipf's law, twice the rank is worth half a bit less."""
    ranks = torch.arange(1, len(table) + 1)
    ranks[markers] = 1
    fewer = (ranks / _PIECES_WITH_FULL_BITS).log2() / 2
    return round_rows(table, _PIECE_LIMIT, bits and (bits - fewer).clamp(min=_FEWEST_PIECE_BITS))


def _table(graph: Builder, members: Sequence[Network]) -> bytes:
    """vectors -> [1 + tokens, slots * members * width], and the child module's first state"""
    network = members[0]
    vectors = graph.input("vectors", _FLOAT, ["tokens", network.encoder.width])
    if isinstance(network.encoder, Standardiser):
        vectors = graph.node("Mul", graph.node("Sub", vectors, network.encoder.mean), network.encoder.gain)
    padded = graph.node("Pad", vectors, [1, 0, 0, 0])
    tables = [graph.linear(member.slots, padded)[0] for member in members]
    if len(members) > 1:  # side by side within each slot, so that one sum serves them all
        by_slot = [graph.node("Reshape", table, [0, network.system.core.slot_count, -1]) for table in tables]
        tables = [graph.node("Reshape", graph.concatenate(by_slot), [0, -1])]
    if not network.system.nodes:
        return graph.finish(*tables)
    token_parts = graph.concatenate([graph.linear(member.child.tokens, vectors)[0] for member in members])
    spans = graph.node("Pad", token_parts, graph.input("padding", _INT64, [4]), np.float32(NOTHING))
    return graph.finish(*tables, spans, graph.node("Min", spans, np.float32(NOTHING)))


def _step(graph: Builder, members: Sequence[Network]) -> bytes:
    """table, slots, flags -> [states, actions], and the child module's next state"""
    core = members[0].system.core
    table = graph.input("table", _FLOAT, ["rows", len(members) * members[0].size.width])
    slots = graph.input("slots", _INT32, ["states", core.slot_count])
    flags = graph.input("flags", _UINT8, ["states", core.flag_count])

    # ReduceSum would add in another order when there is only one state, and so round differently.
    ones = np.ones((1, core.slot_count), np.float32)
    from_slots = graph.node("Squeeze", graph.node("MatMul", ones, graph.node("Gather", table, slots)), [1])
    terms = [graph.split(from_slots, len(members)), [_flags(graph, member, flags) for member in members]]
    state: tuple[str, ...] = ()
    if core.node_count:
        state = _join(graph, members)
        units = graph.node(
            "Relu", graph.node("Gather", state[1], graph.input("nodes", _INT32, ["states", core.node_count]))
        )
        terms.append(
            [
                graph.linear(member.nodes, graph.node("Reshape", part, [0, -1]))[0]
                for member, part in zip(members, graph.split(units, len(members)), strict=True)
            ]
        )
    scores = graph.add(*(_classify(graph, member, *own) for member, *own in zip(members, *terms, strict=True)))
    return graph.finish(graph.node("Div", scores, np.float32(len(members))) if len(members) > 1 else scores, *state)


def _flags(graph: Builder, network: Network, flags: str) -> str:
    layer, scales = network.flags, network.flag_scales
    if graph.samples is None:
        return graph.float_linear(layer, graph.node("Cast", flags, to=_FLOAT), input_scales=scales)[0]
    # Flags are bytes already. Where none is above 1, the weights can take their eighth bit without saturating.
    integers, steps = round_rows(
        layer.weight * scales, WEIGHT_LIMIT if network.system.core.has_counts else 2 * WEIGHT_LIMIT + 1
    )
    ((weights, bias),) = graph.parts(layer, integers.numpy().T, layer.bias.detach().numpy())
    return graph.node("MatMulIntegerToFloat", flags, weights, np.float32(1), steps, "", "", bias, domain=FUSED)


def _join(graph: Builder, members: Sequence[Network]) -> tuple[str, str]:
    """Between two steps each sentence builds at most one edge, so all the joins are one wave."""
    width = len(members) * members[0].size.child_width
    spans, units = (graph.input(name, _FLOAT, ["child_rows", width]) for name in CHILD_STATE)
    joins = graph.node("Cast", graph.input("joins", _INT32, ["joins", 5]), to=_INT64)
    row, parent, child, label = (graph.node("Gather", joins, column, axis=1) for column in ([0], 1, 2, 3))
    labels = graph.concatenate([graph.constant(member.child.labels.weight) for member in members])
    below = graph.node("Gather", spans, child)
    labelled = graph.add(below, graph.node("Gather", labels, label))
    return (
        graph.node("ScatterND", spans, row, graph.node("Max", graph.node("Gather", spans, parent), below)),
        graph.node("ScatterND", units, row, graph.node("Max", graph.node("Gather", units, parent), labelled)),
    )


def _classify(graph: Builder, network: Network, *terms: str) -> str:
    if network.size.residual:
        hidden = graph.node("Gelu", graph.norm(network.norm, *terms))
        hidden = graph.add(hidden, _feed_forward(graph, network, hidden))
    else:
        hidden = graph.node("Relu", graph.add(*terms))
    return graph.linear(network.actions, hidden)[0]


def _feed_forward(graph: Builder, module: Layer | Network, value: str) -> str:
    expanded = graph.node("Gelu", *graph.linear(module.expand, value))
    return graph.linear(module.contract, expanded)[0]
