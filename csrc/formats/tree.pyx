"""The check that a Graph is a tree, for callers in Python."""

from graph cimport check_indices, forms_tree


def is_tree(graph):
    """Whether no node has two primary parents, the root has none, and no primary edges loop."""
    cdef const int[:, :] edges = graph.edges
    cdef Py_ssize_t tokens = len(graph.tokens), units = len(graph.unit_kinds)
    check_indices(edges, tokens, units, len(graph.labels))
    return forms_tree(edges, tokens, units)
