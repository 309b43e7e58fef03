"""Writing an ONNX graph node by node, from PyTorch's layers."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from tupa_fast.training.quantise import quantise_linear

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
        self._inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """An input is another node's name, or else a constant."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, name: str | None = None) -> str:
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
        scale, zero = np.float32(product.input_scale), np.uint8(product.input_zero)
        value = self.node("QuantizeLinear", self.node("Mul", value, product.channel_scales), scale, zero)
        return [
            self.node("MatMulIntegerToFloat", value, weights, scale, scales, zero, "", bias, domain=FUSED)
            for (weights, bias), scales in zip(
                self.parts(layer, product.weights, product.bias, parts),
                np.split(product.weight_scales, parts),
                strict=True,
            )
        ]

    def add(self, *terms: str) -> str:
        return functools.reduce(functools.partial(self.node, "Add"), terms)

    def norm(self, layer: nn.LayerNorm, *terms: str) -> str:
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
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, "tupa-fast", self._inputs, results, self._constants)
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(FUSED, 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
        return serialised
