# A graph that the metric's normalisation can edit. Nodes and edges are indices, and -1 is none.

from libcpp.algorithm cimport find, sort
from libcpp.pair cimport pair
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

from graph cimport IMPLICIT, LINK, ORDINARY

cdef enum:
    WORD_TOKEN = -1
    PUNCTUATION_TOKEN = -2

# The categories that the metric names, as bits, in the order of metric.pyx's NAMED.
cdef enum:
    TERMINAL = 1 << 0
    U = 1 << 1
    H = 1 << 2
    F = 1 << 3
    C = 1 << 4
    A = 1 << 5
    P = 1 << 6
    S = 1 << 7
    L = 1 << 8
    G = 1 << 9
    LA = 1 << 10
    LR = 1 << 11

# A label of one category has that category's number.
cdef enum:
    TERMINAL_LABEL, U_LABEL, H_LABEL, F_LABEL

cdef struct Label:
    int number
    int first_number  # of the label that has only its first category
    int first, named  # the bits of its first category, and of all

cdef struct Edge:
    int parent, child
    Label label
    bint remote

cdef struct Node:
    int number  # in its XML ID
    int kind
    bint exists
    vector[int] outgoing, incoming
    int edits  # how often its outgoing edges have changed
    int reached  # the number of the latest search that reached it

cdef struct Editable:
    int length  # in tokens, which are the first nodes, and so also the root
    vector[Node] nodes
    int given_nodes  # the later ones are normalisation's own
    vector[Edge] edges
    unordered_set[int] unit_numbers
    int search


cdef inline Label plain_label(int number) noexcept:
    return Label(number, number, 1 << number, 1 << number)


cdef inline bint is_unit(Editable* graph, int node) noexcept:
    """Whether this is what the XML calls an FN."""
    return graph.nodes[node].kind == ORDINARY or graph.nodes[node].kind == IMPLICIT


cdef inline int add_node(Editable* graph, int number, int kind) except -1:
    cdef Node node
    node.number, node.kind, node.exists, node.edits, node.reached = number, kind, True, 0, 0
    graph.nodes.push_back(node)
    if kind >= 0:
        graph.unit_numbers.insert(number)
    return graph.nodes.size() - 1


cdef inline int link(Editable* graph, int parent, int child, Label label, bint remote) except -1:
    graph.nodes[parent].outgoing.push_back(graph.edges.size())
    graph.nodes[child].incoming.push_back(graph.edges.size())
    graph.nodes[parent].edits += 1
    graph.edges.push_back(Edge(parent, child, label, remote))
    return 0


cdef inline int unlink(Editable* graph, int edge) except -1:
    cdef Node* parent = &graph.nodes[graph.edges[edge].parent]
    cdef Node* child = &graph.nodes[graph.edges[edge].child]
    parent.outgoing.erase(find(parent.outgoing.begin(), parent.outgoing.end(), edge))
    child.incoming.erase(find(child.incoming.begin(), child.incoming.end(), edge))
    parent.edits += 1
    return 0


cdef inline vector[int] edges_with(Editable* graph, int node, int categories):
    cdef vector[int] found
    for edge in graph.nodes[node].outgoing:
        if graph.edges[edge].label.named & categories:
            found.push_back(edge)
    return found


cdef inline int count_edges(Editable* graph, int node, int categories) noexcept:
    cdef int count = 0
    for edge in graph.nodes[node].outgoing:
        count += graph.edges[edge].label.named & categories != 0
    return count


cdef inline int primary_edge(Editable* graph, int node) noexcept:
    for edge in graph.nodes[node].incoming:
        if not graph.edges[edge].remote and graph.nodes[graph.edges[edge].parent].kind != LINK:
            return edge
    return -1


cdef inline vector[int] by_number(Editable* graph, vector[int] nodes):
    cdef vector[pair[int, int]] numbered
    cdef vector[int] ordered
    for node in nodes:
        numbered.push_back(pair[int, int](graph.nodes[node].number, node))
    sort(numbered.begin(), numbered.end())
    for entry in numbered:
        ordered.push_back(entry.second)
    return ordered


cdef inline vector[int] units(Editable* graph):
    cdef vector[int] found
    cdef int node
    for node in range(graph.length, <int>graph.nodes.size()):
        if graph.nodes[node].exists:
            found.push_back(node)
    return found


cdef inline int search_upward(Editable* graph, int node) except -1:
    """Mark the node, and all that lead to it along any edges, as reached by the search that is returned."""
    cdef vector[int] pending = vector[int](1, node)
    cdef int parent
    graph.search += 1
    graph.nodes[node].reached = graph.search
    while not pending.empty():
        node = pending.back()
        pending.pop_back()
        for edge in graph.nodes[node].incoming:
            parent = graph.edges[edge].parent
            if graph.nodes[parent].reached != graph.search:
                graph.nodes[parent].reached = graph.search
                pending.push_back(parent)
    return graph.search


cdef inline int link_unless_cyclic(Editable* graph, int parent, int child, Label label, bint remote) except -1:
    cdef int search = search_upward(graph, parent)
    return link(graph, parent, child, label, remote) if graph.nodes[child].reached != search else 0


cdef inline int new_unit(Editable* graph, int parent, int label, int kind) except -1:
    cdef int unit, number = graph.unit_numbers.size() + 1
    while graph.unit_numbers.count(number):
        number += 1
    unit = add_node(graph, number, kind)
    link(graph, parent, unit, plain_label(label), False)
    return unit


cdef inline int delete(Editable* graph, int unit) except -1:
    """Remove a unit, and the ancestors that this leaves childless, short of the root."""
    cdef int primary
    while unit >= graph.length and graph.nodes[unit].exists:
        primary = primary_edge(graph, unit)
        while not graph.nodes[unit].outgoing.empty():
            unlink(graph, graph.nodes[unit].outgoing.back())
        while not graph.nodes[unit].incoming.empty():
            unlink(graph, graph.nodes[unit].incoming.back())
        graph.nodes[unit].exists = False
        graph.unit_numbers.erase(graph.nodes[unit].number)
        if primary < 0:
            break
        unit = graph.edges[primary].parent
        if unit == graph.length or not graph.nodes[unit].outgoing.empty():
            break
    return 0
