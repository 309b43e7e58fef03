"""Rewriting a model's graphs for a GPU, which has no kernels for their 8-bit products."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper

from tupa_fast.runtime.archive import Archive

_FLOAT, _HALF = TensorProto.FLOAT, TensorProto.FLOAT16
# The CUDA provider is late in adding kernels for new versions of an operator.
_OPSET = 18
_FUSED = "com.microsoft"


def encoder(archive: Archive) -> bytes:
    """The encoder graph in half precision."""
    return _finish(_in_half(archive.encoder))


def table(archive: Archive, scheme: str) -> bytes:
    """The table graph, which here also picks the tokens' vectors out of the encoder's and reshapes its result."""
    model = _in_half(archive.classifiers[scheme].table)
    graph = model.graph
    _rename(model, "vectors", "half_vectors")
    if archive.encoder:
        graph.input[0].name = "states"
        graph.input.append(helper.make_tensor_value_info("rows", TensorProto.INT64, ["rows"]))
        graph.node.insert(0, helper.make_node("Gather", ["states", "rows"], ["half_vectors"]))
    else:
        graph.input[0].type.tensor_type.elem_type = _FLOAT  # the card rounds them faster than NumPy
        graph.node.insert(0, helper.make_node("Cast", ["vectors"], ["half_vectors"], to=_HALF))
    step_graph = onnx.load_model_from_string(archive.classifiers[scheme].step).graph
    width = step_graph.input[0].type.tensor_type.shape.dim[1].dim_value
    graph.initializer.append(numpy_helper.from_array(np.array([-1, width], np.int64), "table_shape"))
    graph.node.append(helper.make_node("Reshape", [graph.output[0].name, "table_shape"], ["table"]))
    graph.output[0].name = "table"
    return _finish(model)


def step(archive: Archive, scheme: str) -> bytes:
    """The step graph, which here also takes the valid actions, and gives the best of them in place of the scores.

    Its first output has two columns: the action, and its log-probability among the valid ones.
    """
    model = _in_half(archive.classifiers[scheme].step)
    graph = model.graph
    graph.input.append(helper.make_tensor_value_info("valid", TensorProto.BOOL, ["states", "actions"]))
    graph.initializer.append(numpy_helper.from_array(np.array(-np.inf, np.float16), "never"))
    graph.node.append(helper.make_node("Where", ["valid", graph.output[0].name, "never"], ["valid_scores"]))
    graph.initializer.append(numpy_helper.from_array(np.array([1], np.int64), "action_axis"))
    graph.node.extend(
        [
            helper.make_node("ArgMax", ["valid_scores"], ["best"], axis=1),
            helper.make_node("Cast", ["best"], ["actions"], to=_FLOAT),
            helper.make_node("Cast", ["valid_scores"], ["float_scores"], to=_FLOAT),
            helper.make_node("LogSoftmax", ["float_scores"], ["log_probabilities"], axis=1),
            helper.make_node("ReduceMax", ["log_probabilities", "action_axis"], ["best_log_probability"]),
            helper.make_node("Concat", ["actions", "best_log_probability"], ["choices"], axis=1),
        ]
    )
    graph.output[0].CopyFrom(helper.make_tensor_value_info("choices", _FLOAT, None))
    return _finish(model)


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
        if given.name in ("table", "units"):
            given.type.tensor_type.elem_type = _FLOAT
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output)
    used = {name for node in nodes for name in node.input}
    return helper.make_model(graph, ir_version=model.ir_version), {
        name: array for name, array in constants.items() if name in used
    }


def _in_half(serialised: bytes) -> ModelProto:
    model, constants = dequantised(serialised)
    graph = model.graph
    for name, array in constants.items():
        graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float16) if array.dtype == np.float32 else array, name)
        )
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == _FLOAT:
            value.type.tensor_type.elem_type = _HALF
    for node in graph.node:
        if node.op_type == "Cast" and node.attribute[0].i == _FLOAT:
            node.attribute[0].i = _HALF
        elif node.op_type == "ConstantOfShape":
            node.attribute.append(helper.make_attribute("value", numpy_helper.from_array(np.zeros(1, np.float16))))
        elif node.op_type == "Gelu":  # the standard one came after _OPSET
            node.domain = _FUSED
        elif node.op_type == "Attention":  # so did this one
            heads = helper.get_node_attr_value(node, "q_num_heads")
            node.CopyFrom(
                helper.make_node("MultiHeadAttention", node.input, node.output, None, None, _FUSED, num_heads=heads)
            )
    return model


def _rename(model: ModelProto, old: str, new: str) -> None:
    for node in model.graph.node:
        node.input[:] = [new if name == old else name for name in node.input]


def _finish(model: ModelProto) -> bytes:
    del model.opset_import[:]
    model.opset_import.extend([helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)])
    serialised: bytes = model.SerializeToString()
    return serialised
