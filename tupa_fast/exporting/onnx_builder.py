"""Writing an ONNX graph node by node, from PyTorch's layers."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from tupa_fast.exporting.quantise import QuantisedLinear, quantise_linear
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
        return self._product(layer, product, self.node("Mul", value, product.channel_scales), parts)

    def feed_forward(self, expand: nn.Linear, activation: Nonlinearity, contract: nn.Linear, value: str) -> str:
        """Two layers with an activation between them."""
        if self.samples is None or activation.name != "relu":
            return self.linear(contract, self.activate(activation, *self.linear(expand, value)))[0]
        # Scaling commutes with ReLU, so the first layer can do the second's at no cost. ONNX Runtime
        # then drops the ReLU, since rounding to unsigned bytes does its work.
        first, second = (quantise_linear(layer, self.samples[layer], self.bits) for layer in (expand, contract))
        scales = second.channel_scales
        first = first._replace(weight_scales=first.weight_scales * scales, bias=first.bias * scales)
        expanded = self._product(expand, first, self.node("Mul", value, first.channel_scales))
        return self._product(contract, second, self.activate(activation, *expanded))[0]

    def activate(self, activation: Nonlinearity, value: str) -> str:
        """Apply GELU or ReLU."""
        return self.node(activation.name.capitalize(), value)

    def _product(self, layer: nn.Linear, product: QuantisedLinear, scaled: str, parts: int = 1) -> list[str]:
        scale, zero = np.float32(product.input_scale), np.uint8(product.input_zero)
        value = self.node("QuantizeLinear", scaled, scale, zero)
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
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, "tupa-fast", self._inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(FUSED, 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
        return serialised
