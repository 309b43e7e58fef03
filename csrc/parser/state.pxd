# The parser's state and the transitions that change it.
#
# Nodes are numbered tokens first, then the root, then units in order of creation. A token
# stands for its own one-token unit unless its edge is labelled Terminal; output.pxd restores
# that unit. A missing node, token or edge is -1.

from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

ctypedef uint32_t Categories

# The categories that the rules name, in the order of RULE_CATEGORIES in transitions/system.py.
cdef enum:
    TERMINAL = 1 << 0
    U = 1 << 1
    H = 1 << 2
    G = 1 << 3
    L = 1 << 4
    F = 1 << 5
    R = 1 << 6
    N = 1 << 7
    P = 1 << 8
    S = 1 << 9
    OTHERS = 1 << 10  # the first of the rest, which the rules bar all together or not at all

# Every label set starts with these, so that any state can be closed.
cdef enum:
    TERMINAL_LABEL, U_LABEL, H_LABEL, G_LABEL, RESERVED_LABELS

# Nine of TUPA's transitions, and two that fuse its commonest runs to save calls to the network.
# NEW_IMPLICIT comes last, so that a system without implicit units is the same but for that move.
cdef enum Move:
    SHIFT, REDUCE, SWAP, FINISH
    NODE, LEFT_EDGE, RIGHT_EDGE, LEFT_REMOTE, RIGHT_REMOTE
    NODE_REDUCE_SHIFT, RIGHT_EDGE_REDUCE
    NEW_IMPLICIT
    MOVES

cdef enum:
    HISTORY = 3
    MAX_CATEGORIES = 32
    MAX_COUNT = 255
    NO_RANK = 1 << 30
    REPAIRED = -1  # the step of an edge that no action built

cdef struct Label:
    int index
    Categories categories
    int head_rank  # the child with the lowest rank gives a unit its head token

cdef struct Action:
    Move move
    Label label  # no categories for the moves before NODE

cdef struct Inventory:  # the actions of a transition system
    vector[Label] labels
    Categories participant  # the bit for A, if any label has it
    int process_label  # the index of P, or -1
    bint implicit  # whether NEW_IMPLICIT is among the moves
    vector[Action] actions  # by number
    vector[uint8_t] allowed  # for each set of barred categories, a flag per label, and then whether any is set

cdef struct Edge:
    int parent, child, label, kind

cdef struct Remote:
    int parent, child, label, step
    int previous  # the remote edge that entered the same child before this one

cdef struct Implicit:  # an implicit unit never enters the stack, so it needs no node
    int parent, label, step

cdef struct Node:
    int parent, label, step  # of the primary edge
    int opened  # the step that first shifted one of its tokens
    int latest_remote
    int first, last, head, head_rank, size  # of the tokens below
    int children, latest_child, latest_child_first, left_child, right_child, height
    int implicit_children
    int chain  # units in a row, from this one down, that have a single child
    bint is_punctuation
    Categories incoming, remote_incoming, outgoing, remote_outgoing, first_outgoing, latest_outgoing
    uint8_t out_edges[MAX_CATEGORIES]  # by category, primary and remote
    int row, wave  # of its latest join, which core.pyx keeps
    int visited

cdef struct State:
    int length  # in tokens, and so also the root's number
    int offset  # of its first token in the batch
    int cursor  # the first token never shifted
    vector[Node] nodes
    vector[Remote] remotes
    vector[Implicit] implicits
    vector[int] stack
    vector[int] buffer  # its front is the last element
    Action history[HISTORY]
    vector[uint8_t] taken  # how often, by action number
    vector[double] doubts  # before each step, the sum of the earlier actions' negative log-probabilities
    int attached  # the child of the primary edge that the last action built
    int steps, swaps
    int swap_runs  # since the graph last grew or a node was reduced
    bint finished
    vector[int] pending  # scratch space, with `visit`, for walks over the graph
    int visit


cdef inline int add_node(State* state) except -1 nogil:
    state.nodes.resize(state.nodes.size() + 1)  # with zeros
    cdef Node* node = &state.nodes.back()
    node.parent = node.label = node.latest_remote = node.latest_child = node.left_child = node.right_child = -1
    node.first = node.last = node.head = node.latest_child_first = -1
    node.head_rank = NO_RANK
    node.step = REPAIRED
    return state.nodes.size() - 1


cdef inline int start(State* state, const uint8_t* punctuation, int offset, int length, int actions) except -1 nogil:
    """The first state of the sentence that has so many of the batch's tokens, from `offset` on."""
    cdef int token
    cdef Node* node
    state.length, state.offset = length, offset
    state.cursor = state.steps = state.swaps = state.swap_runs = state.visit = 0
    state.finished = False
    state.taken.resize(actions)
    # Room for nearly any sentence, since growing is dearer.
    state.nodes.reserve(length + 3 * length // 4 + 4)
    state.stack.reserve(16)
    state.buffer.reserve(length + 4)
    state.doubts.reserve(4 * length + 4)
    state.doubts.push_back(0)
    for token in range(length):
        add_node(state)
        node = &state.nodes[token]
        node.first = node.last = node.head = token
        node.size = 1
        node.row = 1 + offset + token
        node.is_punctuation = punctuation[offset + token] != 0
        state.buffer.push_back(length - 1 - token)
    state.stack.push_back(add_node(state))
    return 0


cdef inline int from_end(const vector[int]& items, int depth) noexcept nogil:
    return items[items.size() - 1 - depth] if depth < <int>items.size() else -1


cdef inline void tally(uint8_t* counter) noexcept nogil:
    counter[0] += counter[0] < MAX_COUNT


cdef inline void count_categories(Categories categories, uint8_t* counters) noexcept nogil:
    while categories:
        if categories & 1:
            tally(counters)
        categories >>= 1
        counters += 1


cdef inline int attach(State* state, int parent, int child, Label label, int step) noexcept nogil:
    # Units are built bottom-up: `parent` has no parent yet, so no ancestor needs updating.
    cdef Node* above = &state.nodes[parent]
    cdef Node* below = &state.nodes[child]
    below.parent = parent
    below.label = label.index
    below.step = step
    below.incoming = label.categories
    if above.children == 0:
        above.first_outgoing = label.categories
        above.first = below.first
        above.opened = below.opened
    if below.first <= above.first:
        above.left_child = child
    if below.last > above.last:
        above.right_child = child
    above.chain = below.chain + 1 if above.children == 0 else 0
    above.children += 1
    above.latest_child = child
    above.latest_child_first = below.first
    above.latest_outgoing = label.categories
    above.outgoing |= label.categories
    count_categories(label.categories, above.out_edges)
    above.first = min(above.first, below.first)
    above.opened = min(above.opened, below.opened)
    above.last = max(above.last, below.last)
    above.size += below.size
    above.height = max(above.height, below.height + 1)
    if label.head_rank < above.head_rank:
        above.head = below.head
        above.head_rank = label.head_rank
    state.attached = child
    return 0


cdef inline int attach_remote(State* state, int parent, int child, Label label) except -1 nogil:
    state.remotes.push_back(Remote(parent, child, label.index, state.steps, state.nodes[child].latest_remote))
    state.nodes[child].latest_remote = state.remotes.size() - 1
    state.nodes[child].remote_incoming |= label.categories
    state.nodes[parent].remote_outgoing |= label.categories
    count_categories(label.categories, state.nodes[parent].out_edges)
    return 0


cdef inline int attach_implicit(State* state, int parent, Label label, int step) except -1 nogil:
    cdef Node* above = &state.nodes[parent]
    state.implicits.push_back(Implicit(parent, label.index, step))
    above.implicit_children += 1
    above.latest_outgoing = label.categories
    above.outgoing |= label.categories
    count_categories(label.categories, above.out_edges)
    return 0


cdef inline int shift(State* state) except -1 nogil:
    cdef int node = state.buffer.back()
    state.buffer.pop_back()
    state.stack.push_back(node)
    if node == state.cursor and node < state.length:
        state.nodes[node].opened = state.steps
        state.cursor += 1
    return 0


cdef inline int apply(State* state, Action action) except -1 nogil:
    """Take an action that the rules or the oracle offered."""
    cdef int s0 = from_end(state.stack, 0)
    cdef int s1 = from_end(state.stack, 1)
    cdef Move move = action.move
    cdef int age

    state.attached = -1
    if move == NODE or move == NODE_REDUCE_SHIFT:
        state.buffer.push_back(add_node(state))
        attach(state, state.buffer.back(), s0, action.label, state.steps)
    elif move == LEFT_EDGE:
        attach(state, s0, s1, action.label, state.steps)
    elif move == RIGHT_EDGE or move == RIGHT_EDGE_REDUCE:
        attach(state, s1, s0, action.label, state.steps)
    elif move == LEFT_REMOTE:
        attach_remote(state, s0, s1, action.label)
    elif move == RIGHT_REMOTE:
        attach_remote(state, s1, s0, action.label)
    elif move == NEW_IMPLICIT:
        attach_implicit(state, s0, action.label, state.steps)
    elif move == SWAP:
        state.stack.pop_back()
        state.stack[state.stack.size() - 1] = s0
        state.buffer.push_back(s1)
        state.swaps += 1
        state.swap_runs += state.history[0].move != SWAP
    elif move == FINISH:
        state.finished = True

    if move == REDUCE or move == NODE_REDUCE_SHIFT or move == RIGHT_EDGE_REDUCE:
        state.stack.pop_back()
    if move == SHIFT or move == NODE_REDUCE_SHIFT:
        shift(state)

    if move != SHIFT and move != SWAP:
        state.swap_runs = 0
    for age in range(HISTORY - 1, 0, -1):
        state.history[age] = state.history[age - 1]
    state.history[0] = action
    state.steps += 1
    return 0
