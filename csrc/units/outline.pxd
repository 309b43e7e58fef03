# A graph's units as a tree in reading order. Units are numbered from 0, the root, as in `Graph.unit_kinds`.

from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from graph cimport LINK, PRIMARY, REMOTE, check_edges

# The categories that matter here, as bits. `category_bits` lists their letters in the same order.
cdef enum:
    PARTICIPANT = 1
    CENTER = 2
    ADVERBIAL = 4
    ELABORATOR = 8
    GROUND = 16
    PARALLEL = 32
    LINKER = 64
    CONNECTOR = 128
    PROCESS = 256
    RELATOR = 512
    STATE = 1024
    TIME = 2048
    MARK = 4096
    FUNCTION = 8192


cdef struct Branch:  # an edge between two units
    int child
    int row  # in Graph.edges
    int label
    int categories
    bint is_remote


cdef struct Node:
    int parent  # -1 if there is none, like the next three
    int entry  # the branch that leads here
    int main_relation  # a branch
    int rank  # the place in `Outline.order`
    int end_rank  # just past the units below it
    int categories
    int branches, end_branches  # its part of `Outline.branches`
    int tokens, end_own_tokens, end_tokens  # its part of `Outline.tokens`, where its own come first
    int first_token  # the sentence's length if it has none


cdef struct Outline:
    vector[Node] units
    vector[int] order  # parents before children, the root's tree before any loose one, and no linkage
    vector[Branch] branches  # by parent, and then in reading order
    vector[int] tokens  # by the rank of the unit that holds them


cdef inline int category_bits(label) except -1:
    cdef int bits = 0, place
    for category in label:
        place = "ACDEGHLNPRSTUF".find(category) if len(category) == 1 else -1
        bits |= 1 << place if place >= 0 else 0
    return bits


cdef inline int read_outline(Outline& outline, graph) except -1:
    """Fill an empty outline from a Graph."""
    cdef const int[:, :] edges = graph.edges
    cdef bytes kinds = graph.unit_kinds
    cdef int row, length = len(graph.tokens)
    cdef vector[int] holders = vector[int](length, -1)
    labels = graph.labels
    check_edges(edges, length, len(kinds), len(labels))
    outline.units.assign(len(kinds), Node(-1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, length))
    for row in range(edges.shape[0]):
        if edges[row, 3] == PRIMARY and edges[row, 1] < length:
            holders[edges[row, 1]] = edges[row, 0] - length
        elif edges[row, 3] == PRIMARY:
            outline.units[edges[row, 1] - length].parent = edges[row, 0] - length
    find_first_tokens(outline, holders)
    sort_branches(outline, edges, labels, length)
    rank_units(outline, kinds)
    group_tokens(outline, holders)
    return 0


cdef inline void find_first_tokens(Outline& outline, vector[int]& holders) noexcept:
    cdef int token, unit
    for token in range(<int>holders.size()):
        unit = holders[token]
        while unit >= 0 and outline.units[unit].first_token > token:
            outline.units[unit].first_token = token
            unit = outline.units[unit].parent


cdef inline int sort_branches(Outline& outline, const int[:, :] edges, labels, int length) except -1:
    cdef vector[pair[pair[int, int], int]] keys  # the parent and the child's first token, then the row
    cdef vector[int] bits = vector[int](len(labels), -1)
    cdef int row, place, child, label
    cdef Node* parent
    for row in range(edges.shape[0]):
        child = edges[row, 1] - length
        if child >= 0 and (edges[row, 3] == PRIMARY or edges[row, 3] == REMOTE):
            keys.push_back(
                pair[pair[int, int], int](pair[int, int](edges[row, 0], outline.units[child].first_token), row)
            )
    sort(keys.begin(), keys.end())
    for place in range(<int>keys.size()):
        row = keys[place].second
        parent, child, label = &outline.units[edges[row, 0] - length], edges[row, 1] - length, edges[row, 2]
        if bits[label] < 0:
            bits[label] = category_bits(labels[label])
        outline.branches.push_back(Branch(child, row, label, bits[label], edges[row, 3] == REMOTE))
        if not parent.end_branches:
            parent.branches = place
        parent.end_branches = place + 1
        if parent.main_relation < 0 and bits[label] & (PROCESS | STATE):
            parent.main_relation = place
        if edges[row, 3] == PRIMARY:
            outline.units[child].entry, outline.units[child].categories = place, bits[label]
    return 0


cdef inline int rank_units(Outline& outline, bytes kinds) except -1:
    cdef vector[int] pending
    cdef int top, unit, place
    cdef Node* node
    for top in range(len(kinds)):
        if outline.units[top].parent < 0 and kinds[top] != LINK:
            pending.push_back(top)
        while not pending.empty():
            unit = pending.back()
            pending.pop_back()
            node = &outline.units[unit]
            node.rank, node.end_rank = outline.order.size(), outline.order.size() + 1
            outline.order.push_back(unit)
            for place in reversed(range(node.branches, node.end_branches)):
                if not outline.branches[place].is_remote:
                    pending.push_back(outline.branches[place].child)
    for place in reversed(range(<int>outline.order.size())):
        node = &outline.units[outline.order[place]]
        if node.parent >= 0:
            outline.units[node.parent].end_rank = max(outline.units[node.parent].end_rank, node.end_rank)
    return 0


cdef inline int group_tokens(Outline& outline, vector[int]& holders) except -1:
    """A counting sort by rank, after which all the tokens below a unit lie side by side."""
    cdef vector[int] starts = vector[int](outline.order.size() + 1)
    cdef int token, rank
    cdef Node* node
    for token in range(<int>holders.size()):
        if holders[token] >= 0 and outline.units[holders[token]].rank >= 0:
            starts[outline.units[holders[token]].rank + 1] += 1
    for rank in range(<int>outline.order.size()):
        starts[rank + 1] += starts[rank]
    for rank in range(<int>outline.order.size()):
        node = &outline.units[outline.order[rank]]
        node.tokens, node.end_own_tokens, node.end_tokens = starts[rank], starts[rank], starts[node.end_rank]
    outline.tokens.resize(starts.back())
    for token in range(<int>holders.size()):
        if holders[token] >= 0 and outline.units[holders[token]].rank >= 0:
            node = &outline.units[holders[token]]
            outline.tokens[node.end_own_tokens] = token
            node.end_own_tokens += 1
    return 0


cdef inline int add_tokens(Outline& outline, int unit, vector[int]& found) except -1:
    """Append the tokens that a unit covers by primary edges, in no particular order."""
    cdef int place
    for place in range(outline.units[unit].tokens, outline.units[unit].end_tokens):
        found.push_back(outline.tokens[place])
    return 0


cdef inline list read_confidences(graph):
    """Each edge's confidence as a float, or None for each."""
    cdef list confidences = (
        [None] * len(graph.edges) if graph.edge_confidences is None else graph.edge_confidences.tolist()
    )
    if len(confidences) != len(graph.edges):
        raise ValueError("a graph needs a confidence for each edge, or for none")
    return confidences
