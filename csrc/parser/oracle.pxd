# The static oracle: the next action on the way to a gold graph.
#
# It works bottom-up. A node is *complete* once it has all its primary children, and an edge
# is *ready* once its child is complete and, if it is remote, its parent too. Waiting for a
# remote's parent keeps the stack in sentence order while that unit is being built. A unit's
# implicit children come after its others, when it is plain what has been left unsaid.

from libc.stdint cimport uint8_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from graph cimport IMPLICIT, PRIMARY, REMOTE
from rules cimport unlabelled
from state cimport (
    FINISH, LEFT_EDGE, LEFT_REMOTE, NEW_IMPLICIT, NODE, NODE_REDUCE_SHIFT, REDUCE, RIGHT_EDGE, RIGHT_EDGE_REDUCE,
    RIGHT_REMOTE, SHIFT, SWAP, Action, Edge, Label, Remote, State, from_end,
)

cdef struct GoldNode:
    int parent, label
    int children_left, remotes_left
    int implicit_left, next_implicit  # those left count among `children_left` too
    int latest_remote  # entering this node
    int alias  # the token that stands for a one-token unit; otherwise the node itself
    int built_as  # its number in the state
    int on_stack  # the step at which it was last seen there
    bint covers_tokens

cdef struct Oracle:
    vector[GoldNode] nodes
    vector[Remote] remotes  # a built one has the label -1
    vector[pair[int, int]] implicits  # parent and label, in order
    vector[int] gold_number  # by number in the state


cdef inline int load(
    Oracle* oracle, int length, int nodes, const uint8_t* unit_kinds, const Edge* edges, int count, bint implicit
) except -1 nogil:
    """Read a gold graph, less its linkage and the units that cover no token. With `implicit`, implicit units stay.

    Returns whether the primary edges lead from the root to every token, by one path each.
    """
    cdef int number, index, parent
    cdef Edge edge
    cdef GoldNode* gold
    oracle.nodes.clear()
    oracle.remotes.clear()
    oracle.implicits.clear()
    oracle.gold_number.resize(nodes)
    for number in range(nodes):
        oracle.nodes.push_back(GoldNode(-1, -1, 0, 0, 0, -1, -1, number, -1, -1, number == length))
    gold = oracle.nodes.data()

    for index in range(count):
        edge = edges[index]
        if edge.kind == PRIMARY:
            if gold[edge.child].parent >= 0 or edge.parent < length or edge.child == length:
                return False
            gold[edge.child].parent = edge.parent
            gold[edge.child].label = edge.label
    for index in range(length):
        number = index
        while not gold[number].covers_tokens:
            parent = gold[number].parent
            if parent < 0:
                return False
            gold[number].covers_tokens = True
            gold[parent].children_left += 1
            number = parent

    for index in range(count):
        edge = edges[index]
        if edge.kind == REMOTE and gold[edge.parent].covers_tokens and gold[edge.child].covers_tokens:
            if edge.parent < length or edge.child <= length or edge.parent == edge.child:
                return False
            oracle.remotes.push_back(Remote(edge.parent, edge.child, edge.label, -1, -1))
            gold[edge.parent].remotes_left += 1

    for number in range(length + 1, nodes if implicit else 0):
        parent = gold[number].parent
        if unit_kinds[number - length] == IMPLICIT and parent > length and not gold[number].covers_tokens:
            oracle.implicits.push_back(pair[int, int](parent, gold[number].label))
    sort(oracle.implicits.begin(), oracle.implicits.end())
    for index in reversed(range(<int>oracle.implicits.size())):
        parent = oracle.implicits[index].first
        gold[parent].next_implicit = index
        gold[parent].implicit_left += 1
        gold[parent].children_left += 1

    for number in range(length):
        parent = gold[number].parent
        if parent != length and gold[parent].children_left == 1 and gold[parent].remotes_left == 0:
            gold[parent].alias = number
            gold[number].parent = gold[parent].parent
            gold[number].label = gold[parent].label
    for index in range(<int>oracle.remotes.size()):
        number = gold[oracle.remotes[index].child].alias
        oracle.remotes[index].child = number
        oracle.remotes[index].previous = gold[number].latest_remote
        gold[number].latest_remote = index
        gold[number].remotes_left += 1

    for number in range(length + 1):
        gold[number].built_as = number
        oracle.gold_number[number] = number
    return True


cdef inline bint awaits_parent(const GoldNode* node) noexcept nogil:
    return node.parent >= 0 and node.children_left == 0


cdef inline bint awaits_implicit(const GoldNode* node) noexcept nogil:
    return 0 < node.implicit_left == node.children_left


cdef inline bint remote_is_ready(const Oracle* oracle, int index) noexcept nogil:
    cdef Remote remote = oracle.remotes[index]
    return (
        remote.label >= 0
        and oracle.nodes[remote.parent].children_left == 0
        and oracle.nodes[remote.child].children_left == 0
    )


cdef inline int take_primary(Oracle* oracle, int child) noexcept nogil:
    oracle.nodes[oracle.nodes[child].parent].children_left -= 1
    oracle.nodes[child].parent = -1
    return oracle.nodes[child].label


cdef inline int take_implicit(Oracle* oracle, GoldNode* parent) noexcept nogil:
    parent.implicit_left -= 1
    parent.children_left -= 1
    parent.next_implicit += 1
    return oracle.implicits[parent.next_implicit - 1].second


cdef inline int take_remote(Oracle* oracle, int parent, int child) noexcept nogil:
    """Mark a ready remote edge between the two as built and give its label, or -1."""
    cdef int index = oracle.nodes[child].latest_remote
    cdef int label
    while index >= 0:
        if oracle.remotes[index].parent == parent and remote_is_ready(oracle, index):
            label = oracle.remotes[index].label
            oracle.remotes[index].label = -1
            oracle.nodes[parent].remotes_left -= 1
            oracle.nodes[child].remotes_left -= 1
            return label
        index = oracle.remotes[index].previous
    return -1


cdef inline bint stack_has_work(Oracle* oracle, const State* state) noexcept nogil:
    cdef GoldNode* gold = oracle.nodes.data()
    cdef GoldNode* node
    cdef int depth, index
    for depth in range(<int>state.stack.size()):
        gold[oracle.gold_number[state.stack[depth]]].on_stack = state.steps
    for depth in range(<int>state.stack.size()):
        node = &gold[oracle.gold_number[state.stack[depth]]]
        if awaits_implicit(node):
            return True
        if awaits_parent(node) and (
            gold[node.parent].built_as < 0 or gold[node.parent].on_stack == state.steps
        ):
            return True
        index = node.latest_remote
        while index >= 0:
            if remote_is_ready(oracle, index) and gold[oracle.remotes[index].parent].on_stack == state.steps:
                return True
            index = oracle.remotes[index].previous
    return False


cdef inline Action next_action(Oracle* oracle, const State* state, const vector[Label]& labels) noexcept nogil:
    """Choose an action, which the caller must then apply."""
    cdef int s0 = oracle.gold_number[state.stack.back()]
    cdef GoldNode* top = &oracle.nodes[s0]
    cdef bint last_edge = top.remotes_left == 0
    cdef int s1, label

    if state.stack.size() > 1:
        s1 = oracle.gold_number[from_end(state.stack, 1)]
        if top.parent < 0 and last_edge:
            return unlabelled(REDUCE)
        if awaits_implicit(top):
            return Action(NEW_IMPLICIT, labels[take_implicit(oracle, top)])
        if awaits_parent(top) and top.parent == s1:
            return Action(RIGHT_EDGE_REDUCE if last_edge else RIGHT_EDGE, labels[take_primary(oracle, s0)])
        if awaits_parent(&oracle.nodes[s1]) and oracle.nodes[s1].parent == s0:
            return Action(LEFT_EDGE, labels[take_primary(oracle, s1)])
        label = take_remote(oracle, s0, s1)
        if label >= 0:
            return Action(LEFT_REMOTE, labels[label])
        label = take_remote(oracle, s1, s0)
        if label >= 0:
            return Action(RIGHT_REMOTE, labels[label])
        if awaits_parent(top) and oracle.nodes[top.parent].built_as < 0:
            oracle.nodes[top.parent].built_as = state.nodes.size()
            oracle.gold_number[state.nodes.size()] = top.parent
            return Action(NODE_REDUCE_SHIFT if last_edge else NODE, labels[take_primary(oracle, s0)])
        if stack_has_work(oracle, state):
            return unlabelled(SWAP)
    return unlabelled(FINISH if state.buffer.empty() else SHIFT)
