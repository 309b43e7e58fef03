# From a closed state to the arrays of a Graph.

from libc.stdint cimport int64_t, uint8_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from graph cimport IMPLICIT, ORDINARY, PRIMARY, PUNCTUATION, REMOTE
from state cimport TERMINAL_LABEL, U_LABEL, Edge, Implicit, Node, Remote, State

cdef struct Built:  # an edge of the graph, and where it came from
    Edge edge
    int parent, child  # as the state numbers them; an implicit child is -1
    int step

cdef struct Draft:  # one graph; its space is used again for the next
    vector[Built] edges
    vector[uint8_t] kinds
    vector[pair[int64_t, int]] order  # the units, each with its key; implicit ones are numbered after the nodes
    vector[int] renumbered
    vector[Built] by_child
    vector[int] starts


cdef inline int64_t reading_key(const Node* node) noexcept nogil:
    return (<int64_t>node.first << 32) - node.height


cdef inline int number_units(const State* state, Draft* draft) except -1 nogil:
    """Put the units in reading order, one-token units included. An implicit unit comes straight after its parent."""
    cdef int number, index, nodes = state.nodes.size()
    draft.order.clear()
    draft.renumbered.resize(nodes + state.implicits.size())
    for number in range(nodes):
        if number == state.length or (number < state.length and state.nodes[number].label == TERMINAL_LABEL):
            draft.renumbered[number] = number
        else:
            draft.order.push_back(pair[int64_t, int](reading_key(&state.nodes[number]), number))
    for index in range(<int>state.implicits.size()):
        number = state.implicits[index].parent
        draft.order.push_back(pair[int64_t, int](reading_key(&state.nodes[number]), nodes + index))
    sort(draft.order.begin(), draft.order.end())
    for index in range(<int>draft.order.size()):
        draft.renumbered[draft.order[index].second] = state.length + 1 + index
    return 0


cdef inline int add_edges_into(const State* state, int child, Draft* draft) except -1 nogil:
    cdef const Node* node = &state.nodes[child]
    cdef const int* numbers = draft.renumbered.data()
    cdef int index = node.latest_remote
    cdef Remote remote
    if node.parent >= 0:
        draft.by_child.push_back(
            Built(Edge(numbers[node.parent], numbers[child], node.label, PRIMARY), node.parent, child, node.step)
        )
    while index >= 0:
        remote = state.remotes[index]
        draft.by_child.push_back(
            Built(Edge(numbers[remote.parent], numbers[child], remote.label, REMOTE), remote.parent, child, remote.step)
        )
        index = remote.previous
    return 0


cdef inline int sort_by_parent(Draft* draft, int root) except -1 nogil:
    """A counting sort, which keeps each parent's children in order."""
    cdef size_t index
    cdef int* start
    draft.starts.assign(draft.kinds.size() + 1, 0)
    for index in range(draft.by_child.size()):
        draft.starts[draft.by_child[index].edge.parent - root + 1] += 1
    for index in range(draft.kinds.size()):
        draft.starts[index + 1] += draft.starts[index]
    draft.edges.resize(draft.by_child.size())
    for index in range(draft.by_child.size()):
        start = &draft.starts[draft.by_child[index].edge.parent - root]
        draft.edges[start[0]] = draft.by_child[index]
        start[0] += 1
    return 0


cdef inline int write_graph(const State* state, Draft* draft) except -1 nogil:
    """Fill in the draft's `kinds`, and its `edges` by parent and then by child, with one-token units restored."""
    cdef int number, index, nodes = state.nodes.size()
    cdef Implicit implicit
    cdef Edge edge
    number_units(state, draft)
    draft.by_child.clear()
    for number in range(state.length + 1):
        if draft.renumbered[number] == number:
            add_edges_into(state, number, draft)
        else:
            edge = Edge(draft.renumbered[number], number, TERMINAL_LABEL, PRIMARY)
            draft.by_child.push_back(Built(edge, number, number, state.nodes[number].step))
    draft.kinds.assign(1, ORDINARY)
    for index in range(<int>draft.order.size()):
        number = draft.order[index].second
        if number < nodes:
            draft.kinds.push_back(PUNCTUATION if state.nodes[number].label == U_LABEL else ORDINARY)
            add_edges_into(state, number, draft)
        else:
            implicit = state.implicits[number - nodes]
            edge = Edge(draft.renumbered[implicit.parent], draft.renumbered[number], implicit.label, PRIMARY)
            draft.kinds.push_back(IMPLICIT)
            draft.by_child.push_back(Built(edge, implicit.parent, -1, implicit.step))
    return sort_by_parent(draft, state.length)
