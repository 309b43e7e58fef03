"""Joining the edges of a passage's sentences under one root."""

from libcpp.vector cimport vector

import numpy as np


cdef inline int moved(int node, int tokens, int first_token, int root, int first_unit) noexcept:
    if node == tokens:
        return root
    return first_token + node if node < tokens else first_unit + node - tokens - 1


def renumber(int[:, ::1] edges not None, list sizes not None, int root):
    """Give the edges of some graphs, which follow each other, the passage's node numbers.

    `sizes` has each graph's numbers of edges, tokens and units. The result is the order of rows
    that puts the root's edges first.
    """
    cdef vector[Py_ssize_t] lower
    cdef Py_ssize_t row, count, start = 0, placed = 0
    cdef int tokens, units, first_token = 0, first_unit = root + 1
    if edges.shape[1] != 4 or sum([size[0] for size in sizes]) != edges.shape[0] or min(sizes)[0] < 0:
        raise ValueError("the sizes must add up to the edges, which have four columns")
    order = np.empty(edges.shape[0], np.intp)
    cdef Py_ssize_t[::1] rows = order
    lower.reserve(edges.shape[0])
    for count, tokens, units in sizes:
        for row in range(start, start + count):
            if edges[row, 0] == tokens:
                rows[placed] = row
                placed += 1
            else:
                lower.push_back(row)
            edges[row, 0] = moved(edges[row, 0], tokens, first_token, root, first_unit)
            edges[row, 1] = moved(edges[row, 1], tokens, first_token, root, first_unit)
        start += count
        first_token += tokens
        first_unit += units - 1
    for row in range(<Py_ssize_t>lower.size()):
        rows[placed + row] = lower[row]
    return order
