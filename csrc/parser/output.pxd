# From a closed state to the arrays of a Graph.

from libc.stdint cimport uint8_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from graph cimport IMPLICIT, ORDINARY, PRIMARY, PUNCTUATION, REMOTE
from state cimport TERMINAL_LABEL, U_LABEL, Edge, Implicit, Node, Remote, State

ctypedef pair[pair[int, int], int] Place


cdef inline bint edge_before(const Edge& left, const Edge& right) noexcept nogil:
    return left.parent < right.parent if left.parent != right.parent else left.child < right.child


cdef inline int write_graph(const State* state, vector[Edge]& edges, vector[uint8_t]& kinds) except -1 nogil:
    """Append the graph, with one-token units restored and all units in reading order.

    An implicit unit comes straight after its parent.
    """
    cdef vector[Place] order
    cdef vector[int] renumbered = vector[int](state.nodes.size(), state.length)
    cdef size_t first_edge = edges.size()
    cdef const Node* node
    cdef Remote remote
    cdef Implicit implicit
    cdef int nodes = state.nodes.size()
    cdef int number, index

    for number in range(<int>state.nodes.size()):
        node = &state.nodes[number]
        if number < state.length and node.label == TERMINAL_LABEL:
            renumbered[number] = number
        elif number != state.length:
            order.push_back(Place(pair[int, int](node.first, -node.height), number))
    for index in range(<int>state.implicits.size()):
        node = &state.nodes[state.implicits[index].parent]
        order.push_back(Place(pair[int, int](node.first, -node.height), nodes + index))
    sort(order.begin(), order.end())

    kinds.push_back(ORDINARY)
    for index in range(<int>order.size()):
        number = order[index].second
        if number >= nodes:
            implicit = state.implicits[number - nodes]
            kinds.push_back(IMPLICIT)
            edges.push_back(Edge(renumbered[implicit.parent], state.length + 1 + index, implicit.label, PRIMARY))
            continue
        renumbered[number] = state.length + 1 + index
        kinds.push_back(PUNCTUATION if state.nodes[number].label == U_LABEL else ORDINARY)
        if number < state.length:
            edges.push_back(Edge(renumbered[number], number, TERMINAL_LABEL, PRIMARY))
    for number in range(<int>state.nodes.size()):
        node = &state.nodes[number]
        if number != state.length:
            edges.push_back(Edge(renumbered[node.parent], renumbered[number], node.label, PRIMARY))
    for index in range(<int>state.remotes.size()):
        remote = state.remotes[index]
        edges.push_back(Edge(renumbered[remote.parent], renumbered[remote.child], remote.label, REMOTE))
    sort(edges.begin() + first_edge, edges.end(), edge_before)
    return 0
