# The normalisation that the SemEval-2019 metric applies before it counts.
#
# The rules, their order and their tie-breaks are those of the shared task's scorer, oddities
# included, since figures must be comparable with published ones. Lists of edges are copied before
# a loop that edits them.

from libcpp.algorithm cimport reverse
from libcpp.unordered_set cimport unordered_set
from libcpp.vector cimport vector

from editable cimport (
    A, C, F, F_LABEL, G, H, H_LABEL, L, P, S, TERMINAL, TERMINAL_LABEL, U, U_LABEL, WORD_TOKEN, Edge, Editable, Label,
    by_number, count_edges, delete, edges_with, is_unit, link, link_unless_cyclic, new_unit, plain_label, primary_edge,
    search_upward, units, unlink,
)
from graph cimport IMPLICIT, ORDINARY, PUNCTUATION

cdef struct Visit:
    int unit
    vector[int] waiting  # its children, last first
    int edits  # the unit's count of edits when its children were listed

cdef enum:
    UNSEEN, ON_PATH, DONE


cdef inline int host(Editable* graph, int left, int right) except -1:
    """The unit for punctuation between two words, of which the right one may be missing."""
    cdef int node, search = search_upward(graph, right) if right >= 0 else 0
    cdef vector[int] level = vector[int](1, left), above, parents
    cdef unordered_set[int] seen
    while not level.empty():
        for node in level:
            if is_unit(graph, node) and (
                graph.nodes[node].reached == search if right >= 0 else not count_edges(graph, node, TERMINAL)
            ):
                return node
        above.clear()
        for node in level:
            parents.clear()
            for edge in graph.nodes[node].incoming:
                if seen.insert(graph.edges[edge].parent).second:
                    parents.push_back(graph.edges[edge].parent)
            for parent in by_number(graph, parents):
                above.push_back(parent)
        level.swap(above)
    return graph.length


cdef inline int rehang_punctuation(Editable* graph) except -1:
    cdef vector[int] words
    cdef int token, unit, left
    cdef size_t passed = 0
    for unit in units(graph):
        if graph.nodes[unit].kind == PUNCTUATION:
            delete(graph, unit)
    for token in range(graph.length):
        if graph.nodes[token].kind == WORD_TOKEN:
            words.push_back(token)
    for token in range(graph.length):
        if graph.nodes[token].kind == WORD_TOKEN:
            passed += 1
        elif graph.nodes[token].incoming.empty():
            unit = graph.length
            if not words.empty():
                left = words[passed - 1] if passed else words.back()
                unit = host(graph, left, words[passed] if passed < words.size() else -1)
            link(graph, new_unit(graph, unit, U_LABEL, PUNCTUATION), token, plain_label(TERMINAL_LABEL), False)
    return 0


cdef inline int collapse(Editable* graph, int unit, bint remote) except -1:
    """Replace a unit by its only child. Gives its former parent, for the rules still to come."""
    cdef int primary = primary_edge(graph, unit), child = graph.edges[graph.nodes[unit].outgoing[0]].child
    cdef vector[int] incoming = graph.nodes[unit].incoming
    cdef Edge edge
    for number in incoming:
        edge = graph.edges[number]
        link_unless_cyclic(graph, edge.parent, child, edge.label, edge.remote or remote)
    delete(graph, unit)
    return graph.edges[primary].parent if primary >= 0 else unit


cdef inline int wrap_scene(Editable* graph, int unit) except -1:
    cdef vector[int] outgoing
    cdef int scene
    cdef Edge edge
    if unit >= graph.given_nodes:  # the shared task's scorer wraps an A+H edge for ever
        return 0
    if count_edges(graph, unit, P | S | A) and (graph.nodes[unit].incoming.empty() or count_edges(graph, unit, H)):
        outgoing = graph.nodes[unit].outgoing
        scene = new_unit(graph, unit, H_LABEL, ORDINARY)
        for number in outgoing:
            edge = graph.edges[number]
            if not edge.label.first & (H | U | L | G):
                link_unless_cyclic(graph, scene, edge.child, edge.label, edge.remote)
                unlink(graph, number)
    return 0


cdef inline int flatten_centers(Editable* graph, int unit) except -1:
    cdef vector[int] numbers
    cdef Edge center, edge
    cdef int parent, primary = primary_edge(graph, unit)
    if count_edges(graph, unit, C) != 1:
        return unit
    center = graph.edges[edges_with(graph, unit, C).front()]
    parent = graph.edges[primary].parent if primary >= 0 else -1
    if primary >= 0 and graph.edges[primary].label.first == C and count_edges(graph, parent, C) == 1:
        numbers = graph.nodes[unit].outgoing
        for number in numbers:
            edge = graph.edges[number]
            link_unless_cyclic(graph, parent, edge.child, edge.label, edge.remote)
        numbers = graph.nodes[unit].incoming
        for number in numbers:
            edge = graph.edges[number]
            if edge.remote:
                link_unless_cyclic(graph, edge.parent, center.child, edge.label, True)
        delete(graph, unit)
        return parent
    return collapse(graph, unit, center.remote) if graph.nodes[unit].outgoing.size() == 1 else unit


cdef inline int flatten_functions(Editable* graph, int unit) except -1:
    cdef vector[int] functions, outgoing
    cdef Edge edge
    cdef Label label
    if graph.nodes[unit].incoming.empty():
        return unit
    for number in edges_with(graph, unit, F):
        functions.push_back(graph.edges[number].child)
    for function in by_number(graph, functions):
        outgoing = graph.nodes[function].outgoing
        if count_edges(graph, function, TERMINAL) < <int>outgoing.size():
            for number in outgoing:
                edge = graph.edges[number]
                label = Label(edge.label.first_number, edge.label.first_number, edge.label.first, edge.label.first)
                link_unless_cyclic(graph, unit, edge.child, plain_label(F_LABEL) if label.first == C else label, edge.remote)
            delete(graph, function)
    if graph.nodes[unit].outgoing.size() == 1 and count_edges(graph, unit, F):
        return collapse(graph, unit, False)
    return unit


cdef inline int flatten_participants(Editable* graph, int unit) except -1:
    if graph.nodes[unit].outgoing.size() == 1 and count_edges(graph, unit, A):
        collapse(graph, unit, False)
    elif not count_edges(graph, unit, P | S):
        for number in edges_with(graph, unit, A):
            if graph.nodes[graph.edges[number].child].kind == IMPLICIT:
                delete(graph, graph.edges[number].child)
    return 0


cdef inline int list_children(Editable* graph, Visit* visit, const vector[int]& stages) except -1:
    """An edge back to a unit on the path is dropped."""
    cdef vector[int] children, outgoing = graph.nodes[visit.unit].outgoing
    cdef int child
    for number in outgoing:
        child = graph.edges[number].child
        if stages[child] == ON_PATH:
            unlink(graph, number)
        elif child >= graph.length:
            children.push_back(child)
    visit.waiting = by_number(graph, children)
    reverse(visit.waiting.begin(), visit.waiting.end())
    visit.edits = graph.nodes[visit.unit].edits
    return 0


cdef inline int walk(Editable* graph, int top, vector[int]& stages) except -1:
    """Depth first, applying the rules to each unit on reaching it."""
    cdef vector[Visit] path
    cdef Visit fresh
    cdef Visit* visit
    fresh.unit, fresh.edits = top, -1
    path.push_back(fresh)
    while not path.empty():
        visit = &path.back()
        if visit.edits < 0:
            if stages[visit.unit] == UNSEEN and is_unit(graph, visit.unit):
                wrap_scene(graph, visit.unit)
                flatten_participants(graph, flatten_functions(graph, flatten_centers(graph, visit.unit)))
            stages.resize(graph.nodes.size())
            stages[visit.unit] = ON_PATH
        if visit.edits != graph.nodes[visit.unit].edits:
            list_children(graph, visit, stages)
        if visit.waiting.empty():
            stages[visit.unit] = DONE
            path.pop_back()
            continue
        fresh.unit = visit.waiting.back()
        visit.waiting.pop_back()
        if stages[fresh.unit] == UNSEEN:
            path.push_back(fresh)
    return 0


cdef inline int normalise(Editable* graph) except -1:
    cdef vector[int] tops, stages
    graph.given_nodes = graph.nodes.size()
    rehang_punctuation(graph)
    stages.resize(graph.nodes.size())
    for unit in units(graph):
        if graph.nodes[unit].incoming.empty():
            tops.push_back(unit)
    for unit in by_number(graph, tops):
        walk(graph, unit, stages)
    return rehang_punctuation(graph)
