# A checked copy of a graph's edges, and a way to group them, for code that walks a graph in linear time.

from libcpp.vector cimport vector

from graph cimport LINKAGE, check_indices

cdef enum:
    NONE = -1

cdef struct Edge:
    int parent, child, label, kind

# Linked lists of numbers, each of which is in one list at most. NONE ends a list.
cdef struct Groups:
    vector[Py_ssize_t] first, last, next


cdef inline int copy_edges(
    vector[Edge]& copy, const int[:, :] edges, Py_ssize_t tokens, Py_ssize_t units, Py_ssize_t labels
) except -1:
    """Check the edges and copy all but linkage. Python code that runs later cannot change the copy."""
    cdef Py_ssize_t row
    check_indices(edges, tokens, units, labels)
    copy.reserve(edges.shape[0])
    for row in range(edges.shape[0]):
        if edges[row, 3] != LINKAGE:
            copy.push_back(Edge(edges[row, 0], edges[row, 1], edges[row, 2], edges[row, 3]))
    return 0


cdef inline int clear_groups(Groups* groups, Py_ssize_t count, Py_ssize_t members) except -1:
    """Make `count` empty groups, for the numbers below `members`."""
    groups.first.assign(count, NONE)
    groups.last.assign(count, NONE)
    groups.next.assign(members, NONE)
    return 0


cdef inline void add_to_group(Groups* groups, Py_ssize_t group, Py_ssize_t member) noexcept:
    if groups.first[group] == NONE:
        groups.first[group] = member
    else:
        groups.next[groups.last[group]] = member
    groups.last[group] = member
