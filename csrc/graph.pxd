# The arrays of a graph.Graph, as compiled code sees them, and the checks on them.

from libcpp.vector cimport vector

cdef enum EdgeKind:
    PRIMARY, REMOTE, LINKAGE

cdef enum UnitKind:
    ORDINARY, PUNCTUATION, IMPLICIT, LINK


cdef inline int check_edges(const int[:, :] edges, Py_ssize_t tokens, Py_ssize_t units, Py_ssize_t labels) except -1:
    """A Graph's arrays can be made by hand, so they are checked before they are written or scored."""
    check_indices(edges, tokens, units, labels)
    if not forms_tree(edges, tokens, units):
        raise ValueError("a graph's primary edges must form a tree")
    return 0


cdef inline int check_indices(const int[:, :] edges, Py_ssize_t tokens, Py_ssize_t units, Py_ssize_t labels) except -1:
    """Raise unless every edge runs from a unit to a node, and has one of the labels."""
    cdef Py_ssize_t row
    if edges.shape[1] != 4 or not units:
        raise ValueError("a graph needs a root, and four columns for its edges")
    for row in range(edges.shape[0]):
        if not (
            tokens <= edges[row, 0] < tokens + units and 0 <= edges[row, 1] < tokens + units and 0 <= edges[row, 2] < labels
        ):
            raise ValueError("an edge refers to a node or a label that does not exist")
    return 0


cdef inline bint forms_tree(const int[:, :] edges, Py_ssize_t tokens, Py_ssize_t units) except -1:
    """Whether the root has no primary parent, no node has two, and no unit is its own ancestor.

    Nodes without a parent pass, since unannotated input and TUPA's output have them.
    """
    cdef vector[int] parents = vector[int](tokens + units, -1), visitors = vector[int](tokens + units, -1)
    cdef Py_ssize_t row, unit, node
    for row in range(edges.shape[0]):
        if edges[row, 3] == PRIMARY:
            if edges[row, 1] == tokens or parents[edges[row, 1]] >= 0:
                return False
            parents[edges[row, 1]] = edges[row, 0]
    # Each climb stops where an earlier one has been, so the work is linear. Meeting itself means a cycle.
    for unit in range(tokens, tokens + units):
        node = unit
        while node >= 0 and visitors[node] < 0:
            visitors[node] = unit
            node = parents[node]
        if node >= 0 and visitors[node] == unit:
            return False
    return True
