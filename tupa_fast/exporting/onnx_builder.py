"""Writing an ONNX graph node by node, from PyTorch's layers."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from tupa_fast.exporting.quantise import OUTPUT_ZERO, QuantisedLinear, quantise_linear
from tupa_fast.neural.activation import Nonlinearity

FUSED = "com.microsoft"


class Builder:
    """One graph. Without sampled inputs, its matrix products stay in float32. With `bits`, its weights are coarse.

    Constants take the names of the parameters that they come from, which is how
    `starting.py` finds the weights again.
    """

    def __init__(self, owner: nn.Module, samples: Mapping[nn.Module, Tensor] | None, bits: float | None = None) -> None:
        self.samples = samples
        self.bits = bits
        self._names: dict[Tensor, str] = {parameter: name for name, parameter in owner.named_parameters()}
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, element: int, shape: Sequence[int | str]) -> str:
        """Declare an input of the graph."""
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """An input is another node's name, or else a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, name: str | None = None) -> str:
        """Add a tensor to the graph, and give its name."""
        if isinstance(value, Tensor):
            name, value = name or self._names.get(value), value.detach().numpy()
        name = name or f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def parts(self, layer: nn.Linear, weights: Any, bias: Any, count: int = 1) -> list[tuple[str, str]]:
        """Constants for a layer's [inputs, outputs] weights and its bias, cut into equal parts."""
        stem = self._names[layer.weight].removesuffix("weight")
        return [
            (self.constant(matrix, f"{stem}weight/{part}"), self.constant(offsets, f"{stem}bias/{part}"))
            for part, (matrix, offsets) in enumerate(
                zip(np.split(weights, count, -1), np.split(bias, count), strict=True)
            )
        ]

    def float_linear(
        self, layer: nn.Linear, value: str, parts: int = 1, input_scales: Tensor | float = 1.0
    ) -> list[str]:
        """As `linear`, but in float32."""
        weights = (layer.weight * input_scales).T.numpy()
        bias = (torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach()).numpy()
        return [
            self.node("Add", self.node("MatMul", value, matrix), offsets)
            for matrix, offsets in self.parts(layer, weights, bias, parts)
        ]

    def linear(self, layer: nn.Linear, value: str, parts: int = 1) -> list[str]:
        """The layer's output, cut into equal parts."""
        if self.samples is None:
            return self.float_linear(layer, value, parts)
        product = quantise_linear(layer, self.samples[layer], self.bits)
        return self._product(layer, product, self._scale(product, value), parts)

    def linear_in_bytes(self, layer: nn.Linear, value: str, scale: float) -> str:
        """The output of a layer without a bias, rounded to steps of `scale` around OUTPUT_ZERO."""
        assert self.samples is not None
        product = quantise_linear(layer, self.samples[layer], self.bits)
        rounded = self._round(product, self._scale(product, value))
        weights = self.constant(product.weights, f"{self._names[layer.weight]}/0"), product.weight_scales
        zeros = np.zeros(layer.out_features, np.int8)
        return self.node("QLinearMatMul", *rounded, *weights, zeros, np.float32(scale), np.uint8(OUTPUT_ZERO))

    def attention(self, query_key_value: nn.Linear, heads: int, mix: nn.Linear, value: str) -> str:
        """Self-attention, between the layers before and after it."""

        def attend(parts: Sequence[str]) -> str:
            return self.node("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)

        if self.samples is None:
            return self.linear(mix, attend(self.linear(query_key_value, value, parts=3)))[0]
        # Scaling commutes with averaging the values, so the first layer can do the second's at no cost.
        first, second = self._quantise_pair(query_key_value, mix)
        return self._product(mix, second, attend(self._product(query_key_value, first, self._scale(first, value), 3)))[
            0
        ]

    def feed_forward(self, expand: nn.Linear, activation: Nonlinearity, contract: nn.Linear, value: str) -> str:
        """Two layers with an activation between them."""
        if self.samples is None or activation.name != "relu":
            return self.linear(contract, self.activate(activation, *self.linear(expand, value)))[0]
        # Scaling commutes with ReLU, so the first layer can do the second's at no cost. ONNX Runtime
        # then drops the ReLU, since rounding to unsigned bytes does its work.
        first, second = self._quantise_pair(expand, contract)
        expanded = self._product(expand, first, self._scale(first, value))
        return self._product(contract, second, self.activate(activation, *expanded))[0]

    def activate(self, activation: Nonlinearity, value: str) -> str:
        """Apply GELU or ReLU."""
        return self.node(activation.name.capitalize(), value)

    def _quantise_pair(self, earlier: nn.Linear, later: nn.Linear) -> tuple[QuantisedLinear, QuantisedLinear]:
        """The earlier layer's last outputs, which the later one reads, come with their channels scaled for it."""
        assert self.samples is not None
        first = quantise_linear(earlier, self.samples[earlier], self.bits)
        second = quantise_linear(later, self.samples[later], self.bits, scaling_cost=1)
        others = earlier.out_features - later.in_features
        return first.scaled(np.pad(second.channel_scales, (others, 0), constant_values=1)), second

    def _scale(self, product: QuantisedLinear, value: str) -> str:
        return value if (product.channel_scales == 1).all() else self.node("Mul", value, product.channel_scales)

    def _round(self, product: QuantisedLinear, scaled: str) -> tuple[str, np.float32, np.uint8]:
        scale, zero = np.float32(product.input_scale), np.uint8(product.input_zero)
        return self.node("QuantizeLinear", scaled, scale, zero), scale, zero

    def _product(self, layer: nn.Linear, product: QuantisedLinear, scaled: str, parts: int = 1) -> list[str]:
        return self.byte_product(layer, product, self._round(product, scaled)[0], parts)

    def byte_product(self, layer: nn.Linear, product: QuantisedLinear, value: str, parts: int = 1) -> list[str]:
        """The layer's output, cut into equal parts, from an input that has been rounded as the product says."""
        scale, zero = np.float32(product.input_scale), np.uint8(product.input_zero)
        return [
            self.node("MatMulIntegerToFloat", value, weights, scale, scales, zero, "", bias, domain=FUSED)
            for (weights, bias), scales in zip(
                self.parts(layer, product.weights, product.bias, parts),
                np.split(product.weight_scales, parts),
                strict=True,
            )
        ]

    def add(self, *terms: str) -> str:
        """The sum of the terms."""
        return functools.reduce(functools.partial(self.node, "Add"), terms)

    def norm(self, layer: nn.LayerNorm, *terms: str) -> str:
        """LayerNorm of the sum of the terms."""
        return self.node("LayerNormalization", self.add(*terms), layer.weight, layer.bias, epsilon=layer.eps)

    def concatenate(self, values: Sequence[str]) -> str:
        """Along the last axis."""
        return values[0] if len(values) == 1 else self.node("Concat", *values, axis=-1)

    def split(self, value: str, count: int) -> list[str]:
        """Along the last axis."""
        if count == 1:
            return [value]
        outputs = [f"Split_{len(self._nodes)}_{part}" for part in range(count)]
        self._nodes.append(helper.make_node("Split", [value], outputs, axis=-1, num_outputs=count))
        return outputs

    def finish(self, *outputs: str) -> bytes:
        """The serialised model, with these outputs."""
        results = [helper.make_empty_tensor_value_info(output) for output in outputs]
        graph = helper.make_graph(self._nodes, "tupa-fast", self._inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(FUSED, 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
        return serialised
