"""From a run's best checkpoint to a model file.

The graphs are written node by node, since a traced network would have neither ONNX Runtime's
fused operators nor fixed-scale integer products. Each function mirrors one PyTorch module.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from tupa_fast.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.runtime.archive import Archive
from tupa_fast.training.checkpoint import BEST, FINISHED, load_checkpoint
from tupa_fast.training.encoder import Encoder, Layer
from tupa_fast.training.network import Network
from tupa_fast.training.quantise import WEIGHT_LIMIT, quantise_linear, quantise_rows, sample_inputs
from tupa_fast.vectors.pieces import NO_PIECE

_FUSED = "com.microsoft"
_FLOAT, _INT32, _UINT8 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.UINT8
# Most of the file is this table, and six-bit values compress well.
_PIECE_LIMIT = 31


class _Builder:
    """One ONNX graph. Without sampled inputs, its matrix products stay in float32."""

    def __init__(self, samples: Mapping[nn.Module, Tensor] | None) -> None:
        self.samples = samples
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, element: int, shape: Sequence[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """An input is another node's name, or else a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def linear(self, layer: nn.Linear, value: str, parts: int = 1) -> list[str]:
        """The layer's output, cut into equal parts."""
        if self.samples is None:
            bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias
            return [
                self.node("Add", self.node("MatMul", value, weight.T), offset)
                for weight, offset in zip(layer.weight.chunk(parts), bias.chunk(parts), strict=True)
            ]
        product = quantise_linear(layer, self.samples[layer])
        scale, zero = np.float32(product.input_scale), np.uint8(product.input_zero)
        value = self.node("QuantizeLinear", self.node("Mul", value, product.channel_scales), scale, zero)
        return [
            self.node("MatMulIntegerToFloat", value, weights, scale, scales, zero, "", bias, domain=_FUSED)
            for weights, scales, bias in zip(
                *(np.split(array, parts, -1) for array in (product.weights, product.weight_scales, product.bias)),
                strict=True,
            )
        ]

    def norm(self, layer: nn.LayerNorm, *terms: str) -> str:
        total = terms[0]
        for term in terms[1:]:
            total = self.node("Add", total, term)
        return self.node("LayerNormalization", total, layer.weight, layer.bias, epsilon=layer.eps)

    def feed_forward(self, module: Layer | Network, value: str) -> str:
        expanded = self.node("Gelu", *self.linear(module.expand, value))
        return self.linear(module.contract, expanded)[0]

    def finish(self, output: str) -> bytes:
        result = helper.make_tensor_value_info(output, _FLOAT, None)
        graph = helper.make_graph(self._nodes, "tupa-fast", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
        return serialised

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, name))
        return name


@torch.no_grad()
def export(run: Path, output: Path, quantised: bool = True, unfinished: bool = False) -> None:
    network, saved = load_checkpoint(run / BEST)
    if not (unfinished or (run / FINISHED).exists()):
        raise TupaError(f"{run}: training has not ended; resume it, or use --unfinished to export the best so far")
    network.eval()
    sentences = [Sentence("", tokens, bytes(punctuation)) for tokens, punctuation in saved["sample"]]
    samples = sample_inputs(network, sentences) if quantised else None
    manifest = {
        "labels": network.system.labels,
        "slots": network.system.slots,
        "flags": network.system.flags,
        "spelling": dataclasses.asdict(network.speller.spelling),
        "vector_width": network.encoder.size.width,
        "recipe": saved["recipe"],
    }
    Archive(
        manifest,
        network.speller.tokenizer.to_str().encode(),
        _encoder(_Builder(samples), network.encoder),
        _table(_Builder(samples), network),
        _step(_Builder(samples), network),
    ).write(output)


def _encoder(graph: _Builder, encoder: Encoder) -> bytes:
    """pieces, shapes -> [windows, length, width]"""
    pieces = graph.input("pieces", _INT32, ["windows", "length", encoder.size.pieces_per_position])
    shapes = graph.input("shapes", _INT32, ["windows", "length"])

    present = graph.node("Cast", graph.node("Greater", pieces, np.int32(NO_PIECE)), to=_FLOAT)
    weights = graph.node("Div", present, graph.node("Sqrt", graph.node("ReduceSum", present, [-1])))
    if graph.samples is None:
        vectors = graph.node("Gather", encoder.pieces.weight, pieces)
    else:
        integers, scales = quantise_rows(encoder.pieces.weight, _PIECE_LIMIT)
        vectors = graph.node("Cast", graph.node("Gather", integers, pieces), to=_FLOAT)
        weights = graph.node("Mul", weights, graph.node("Gather", scales, pieces))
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
        attended = graph.node("MultiHeadAttention", *query_key_value, domain=_FUSED, num_heads=layer.heads)
        states = graph.norm(layer.attention_norm, states, *graph.linear(layer.mix, attended))
        states = graph.norm(layer.output_norm, states, graph.feed_forward(layer, states))
    return graph.finish(states)


def _table(graph: _Builder, network: Network) -> bytes:
    """vectors -> [1 + tokens, slots * width]"""
    vectors = graph.input("vectors", _FLOAT, ["tokens", network.encoder.size.width])
    return graph.finish(*graph.linear(network.slots, graph.node("Pad", vectors, [1, 0, 0, 0])))


def _step(graph: _Builder, network: Network) -> bytes:
    """table, slots, flags -> [states, actions]"""
    table = graph.input("table", _FLOAT, ["rows", network.width])
    slots = graph.input("slots", _INT32, ["states", network.system.core.slot_count])
    flags = graph.input("flags", _UINT8, ["states", network.system.core.flag_count])

    # ReduceSum would add in another order when there is only one state, and so round differently.
    ones = np.ones((1, network.system.core.slot_count), np.float32)
    from_slots = graph.node("Squeeze", graph.node("MatMul", ones, graph.node("Gather", table, slots)), [1])
    if graph.samples is None:
        (from_flags,) = graph.linear(network.flags, graph.node("Cast", flags, to=_FLOAT))
    else:  # flags are bytes already
        integers, scales = quantise_rows(network.flags.weight, 2 * WEIGHT_LIMIT + 1)
        from_flags = graph.node(
            "MatMulIntegerToFloat", flags, integers.T, np.float32(1), scales, "", "", network.flags.bias, domain=_FUSED
        )
    hidden = graph.node("Gelu", graph.norm(network.norm, from_slots, from_flags))
    hidden = graph.node("Add", hidden, graph.feed_forward(network, hidden))
    return graph.finish(*graph.linear(network.actions, hidden))
