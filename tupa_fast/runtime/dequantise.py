"""Undoing the quantisation of an exported graph, for a GPU and for training that starts from a model file."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from tupa_fast.runtime.session import CHILD_STATE

_FLOAT = TensorProto.FLOAT


def dequantised(serialised: bytes) -> tuple[ModelProto, dict[str, NDArray[Any]]]:
    """A graph with float products in place of its 8-bit ones, and its constants, taken out of it, by name."""
    model = onnx.load_model_from_string(serialised)
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in model.graph.initializer):
        raise ValueError("a graph refers to another file")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}
    uses = Counter(name for node in model.graph.node for name in node.input)
    roundings = {node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "QuantizeLinear"}
    scalings = {
        name for name in makers.keys() & roundings.values() if makers[name].op_type == "Mul" and uses[name] == 1
    }
    nodes = []

    def multiply(value: str, value_scale: str, weights: str, scales: str, product: str) -> None:
        constants[weights] = constants[weights] * constants[scales]
        if value in roundings:  # perhaps after its channels were scaled
            value = roundings[value]
            if value in scalings:
                value, channels = makers[value].input
                constants[weights] *= constants[channels][:, None]
        else:  # flags and units, which count in steps of their scale
            constants[weights] *= constants[value_scale]
            if value not in makers:
                nodes.append(helper.make_node("Cast", [value], [value := f"{weights}.input"], to=_FLOAT))
        nodes.append(helper.make_node("MatMul", [value, weights], [product]))

    for node in model.graph.node:
        if node.op_type == "QLinearMatMul":
            value, value_scale, _, weights, scales, *_ = node.input
            multiply(value, value_scale, weights, scales, node.output[0])
        elif node.op_type == "MatMulIntegerToFloat" and node.input[0] in constants:  # the sum of the table's rows
            constants[node.input[0]] = constants[node.input[0]].astype(np.float32)
            nodes.append(helper.make_node("MatMul", node.input[:2], node.output))
        elif node.op_type == "MatMulIntegerToFloat":
            value, weights, value_scale, scales, _, _, bias = node.input
            multiply(value, value_scale, weights, scales, f"{weights}.product")
            nodes.append(helper.make_node("Add", [f"{weights}.product", bias], node.output))
        elif node.op_type == "ConstantOfShape":  # the first units, whose default is a float 0
            nodes.append(helper.make_node("ConstantOfShape", node.input, node.output))
        elif node.op_type != "QuantizeLinear" and node.output[0] not in scalings:
            node.input[:] = [roundings.get(name, name) for name in node.input]
            nodes.append(node)
    for given in model.graph.input:
        if given.name in ("table", *CHILD_STATE):  # the tensors that one graph hands to another
            given.type.tensor_type.elem_type = _FLOAT
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output)
    used = {name for node in nodes for name in node.input}
    return helper.make_model(graph, ir_version=model.ir_version), {
        name: array for name, array in constants.items() if name in used
    }
