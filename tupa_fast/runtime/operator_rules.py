"""Rules that put an operator of an exported graph into the form that suits ONNX Runtime's CUDA kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from tupa_fast.runtime.buckets import aligned
from tupa_fast.runtime.graph_editor import FUSED, GraphEditor


def apply_all(graph: GraphEditor) -> None:
    """Apply the rules that hold for any graph."""
    for node in graph.find("Gelu"):  # the standard one has kernels only in later versions
        node.domain = FUSED
    _drop_zero_biases(graph)
    _flatten_sums(graph)
    _align_products(graph)


def mask_attention(graph: GraphEditor, mask: str) -> list[int]:
    """Make every attention the fused one, under a mask of the padding. Gives their numbers of heads."""
    heads = []
    for node in graph.find("Attention") + graph.find("MultiHeadAttention"):
        heads.append(helper.get_node_attr_value(node, "q_num_heads" if node.op_type == "Attention" else "num_heads"))
        inputs = [*node.input, "", mask]
        node.CopyFrom(helper.make_node("MultiHeadAttention", inputs, node.output, domain=FUSED, num_heads=heads[-1]))
    return heads


def align_result(graph: GraphEditor, value: str) -> None:
    """Give a value columns of zeros, up to a multiple of 8. It is made of products, by elementwise operators."""
    if value in graph.constants:
        if graph.constants[value].ndim:
            graph.constants[value] = _padded(graph.constants[value], -1)
        return
    node = graph.maker(value)
    for operand in node.input[1:] if node.op_type == "MatMul" else node.input:
        align_result(graph, operand)


def align_operand(graph: GraphEditor, value: str) -> None:
    """Let the products that read a value take it with more columns, up to a multiple of 8."""
    for node in graph.readers(value):
        graph.constants[node.input[1]] = _padded(graph.constants[node.input[1]], 0)


def _drop_zero_biases(graph: GraphEditor) -> None:
    """Adding one costs a pass over the product, and a second copy of it."""
    for node in graph.find("Add"):
        value, bias = node.input
        if bias in graph.constants and not graph.constants[bias].any():
            graph.redirect(graph.readers(node.output[0]), node.output[0], value)


def _flatten_sums(graph: GraphEditor) -> None:
    """Sum gathered rows in one product. With a product for each state, the kernel uploads three lists of addresses."""
    for squeeze in graph.find("Squeeze"):
        product = graph.maker(squeeze.input[0])
        if product.op_type == "MatMul" and product.input[0] in graph.constants:
            ones, gathered = product.input
            table, rows = graph.maker(gathered).input
            by_slot = graph.add("Gather", table, graph.add("Transpose", rows))
            sums = graph.add("MatMul", ones, graph.add("Reshape", by_slot, [graph.constants[ones].size, -1]))
            by_state = graph.add("Reshape", sums, [-1, graph.width(table)])
            graph.redirect(graph.readers(squeeze.output[0]), squeeze.output[0], by_state)


def _align_products(graph: GraphEditor) -> None:
    """Tensor cores are at their best only when both sides of the weights are multiples of 8."""
    widened: dict[str, str] = {}
    for node in graph.find("MatMul"):
        (value, weights), (product,) = node.input, node.output
        if weights not in graph.constants:
            continue
        rows, columns = graph.constants[weights].shape
        graph.constants[weights] = _padded(_padded(graph.constants[weights], 0), 1)
        if rows != aligned(rows):
            if value not in widened:
                widened[value] = graph.add("Pad", value, [0, aligned(rows) - rows], "", [-1])
            node.input[0] = widened[value]
        if columns != aligned(columns):
            graph.redirect(graph.readers(product), product, graph.add("Slice", product, [0], [columns], [-1]))


def _padded(array: NDArray[Any], axis: int) -> NDArray[Any]:
    margins = [(0, 0)] * array.ndim
    margins[axis] = (0, aligned(array.shape[axis]) - array.shape[axis])
    return np.pad(array, margins)
