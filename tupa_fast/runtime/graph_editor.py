"""An ONNX graph in a form that is easy to change."""

from __future__ import annotations

import graphlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tupa_fast.runtime.dequantise import dequantised

FUSED = "com.microsoft"
# The CUDA provider is late in adding kernels for new versions of an operator.
_OPSET, _IR_VERSION = 18, 9


class GraphEditor:
    """An exported graph, with its floats and its 8-bit numbers turned into half precision.

    Nodes may be added in any order. Whatever the outputs don't need is left out when the graph is serialised.
    """

    def __init__(self, serialised: bytes) -> None:
        model, constants = dequantised(serialised)
        self.constants = {
            name: array.astype(np.float16) if array.dtype == np.float32 else array for name, array in constants.items()
        }
        self.nodes: list[NodeProto] = list(model.graph.node)
        self.inputs = {value.name: value for value in model.graph.input}
        self.outputs = [value.name for value in model.graph.output]
        self._names = (f"edit_{number}" for number in itertools.count())
        for value in self.inputs.values():
            if value.type.tensor_type.elem_type == TensorProto.FLOAT:
                value.type.tensor_type.elem_type = TensorProto.FLOAT16
        for node in self.find("Cast"):
            if node.attribute[0].i == TensorProto.FLOAT:
                node.attribute[0].i = TensorProto.FLOAT16
        for node in self.find("ConstantOfShape"):
            node.attribute.append(helper.make_attribute("value", numpy_helper.from_array(np.zeros(1, np.float16))))

    def find(self, operator: str) -> list[NodeProto]:
        """The nodes of one operator."""
        return [node for node in self.nodes if node.op_type == operator]

    def maker(self, value: str) -> NodeProto:
        """The node whose output a value is."""
        return next(node for node in self.nodes if value in node.output)

    def readers(self, value: str) -> list[NodeProto]:
        """The nodes that have a value among their inputs."""
        return [node for node in self.nodes if value in node.input]

    def width(self, name: str) -> int:
        """The last dimension of one of the graph's inputs."""
        return int(self.inputs[name].type.tensor_type.shape.dim[-1].dim_value)

    def input(self, name: str, element: int, shape: Sequence[int | str] | None) -> str:
        """Declare an input, in place of any other of that name."""
        self.inputs[name] = helper.make_tensor_value_info(name, element, shape)
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and give its output's name. An input is a value's name, or else a constant."""
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        """As `add`, for a node with several outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = list(itertools.islice(self._names, count))
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def redirect(self, readers: Sequence[NodeProto], old: str, new: str) -> None:
        """Make some nodes, and the graph's outputs, take one value in place of another."""
        for node in readers:
            node.input[:] = [new if name == old else name for name in node.input]
        self.outputs = [new if name == old else name for name in self.outputs]

    def serialise(self, outputs: Sequence[str]) -> bytes:
        """The model that computes these values."""
        makers = {name: node for node in self.nodes for name in node.output}
        sources: dict[str, list[str]] = {}
        pending = list(outputs)
        while pending:
            if (value := pending.pop()) not in sources:
                sources[value] = list(makers[value].input) if value in makers else []
                pending += sources[value]
        in_order = (makers[value] for value in graphlib.TopologicalSorter(sources).static_order() if value in makers)
        graph = helper.make_graph(
            list({node.output[0]: node for node in in_order}.values()),
            "tupa-fast",
            [value for name, value in self.inputs.items() if name in sources],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items() if name in sources],
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(FUSED, 1)]
        serialised: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()
        return serialised

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self.constants[name] = np.asarray(value)
        return name
