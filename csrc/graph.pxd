# The arrays of a graph.Graph, as compiled code sees them.

cdef enum EdgeKind:
    PRIMARY, REMOTE, LINKAGE

cdef enum UnitKind:
    ORDINARY, PUNCTUATION, IMPLICIT, LINK


cdef inline int check_edges(const int[:, :] edges, Py_ssize_t tokens, Py_ssize_t units, Py_ssize_t labels) except -1:
    """A Graph's arrays can be made by hand, so they are checked before they are used as indices."""
    cdef Py_ssize_t row
    if edges.shape[1] != 4 or not units:
        raise ValueError("a graph needs a root, and four columns for its edges")
    for row in range(edges.shape[0]):
        if not (
            tokens <= edges[row, 0] < tokens + units and 0 <= edges[row, 1] < tokens + units and 0 <= edges[row, 2] < labels
        ):
            raise ValueError("an edge refers to a node or a label that does not exist")
    return 0
