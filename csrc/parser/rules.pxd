# Which actions are valid, and how a finished state is closed.
#
# Together they make every decoded graph well formed, whatever the scores. The masks keep out
# each edge that would break a rule. What a mask cannot force (that everything is attached,
# that a linker has a scene to link, and that a participant has a main relation) is settled at the end.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from state cimport (
    F, FINISH, G, G_LABEL, H, H_LABEL, L, LEFT_EDGE, LEFT_REMOTE, MOVES, N, NEW_IMPLICIT, NODE, NODE_REDUCE_SHIFT,
    OTHERS, P, R, REDUCE, REPAIRED, RIGHT_EDGE, RIGHT_EDGE_REDUCE, RIGHT_REMOTE, S, SHIFT, SWAP, TERMINAL, U, U_LABEL,
    Action, Categories, Inventory, Label, Move, Node, State, attach, attach_implicit, from_end,
)

cdef enum:
    EVERY_CATEGORY = -1
    UNDER_ROOT = H | L | F | G | U
    BESIDE_SCENES = H | L | G | R | F | U
    MAIN_RELATION = P | S
    ONCE_PER_CHILD = F | H | L | N
    LEAF_CONTENT = TERMINAL | U
    BARRED_SETS = 2 * OTHERS

# Every other move is paid for by a token or by one of these, which bounds the steps of a
# sentence by a constant times its length. Each is above what any gold graph needs.
cdef enum:
    UNITS_PER_TOKEN = 2
    REMOTES_PER_TOKEN = 1
    SWAPS_PER_TOKEN = 6
    SPARE = 4
    LONGEST_CHAIN = 4
    IMPLICIT_PER_UNIT = 4
    # The oracle lifts a buried node with one run of swaps and sinks it with a second.
    # A third would be a loop.
    SWAP_RUNS = 2


cdef inline Categories all_outgoing(const Node* node) noexcept nogil:
    return node.outgoing | node.remote_outgoing


cdef inline bint lacks_scene(const Node* node) noexcept nogil:
    return all_outgoing(node) & (L | H) == L


cdef inline bint joined(const State* state, int parent, int child) noexcept nogil:
    cdef int remote = state.nodes[child].latest_remote
    while remote >= 0 and state.remotes[remote].parent != parent:
        remote = state.remotes[remote].previous
    return remote >= 0 or state.nodes[child].parent == parent


cdef inline int is_above(State* state, int ancestor, int node) except -1 nogil:
    """Whether a path of primary or remote edges leads from `ancestor` down to `node`."""
    cdef int remote
    if ancestor < state.length:
        return False
    state.visit += 1
    state.pending.clear()
    state.pending.push_back(node)
    while not state.pending.empty():
        node = state.pending.back()
        state.pending.pop_back()
        while node >= 0 and state.nodes[node].visited != state.visit:
            if node == ancestor:
                return True
            state.nodes[node].visited = state.visit
            remote = state.nodes[node].latest_remote
            while remote >= 0:
                state.pending.push_back(state.remotes[remote].parent)
                remote = state.remotes[remote].previous
            node = state.nodes[node].parent
    return False


cdef inline Categories barred_by_parent(const State* state, int parent) noexcept nogil:
    cdef Categories present = all_outgoing(&state.nodes[parent])
    cdef Categories barred = ~UNDER_ROOT if parent == state.length else 0
    if present & MAIN_RELATION:
        barred |= MAIN_RELATION
    if present & (H | L):
        barred |= ~BESIDE_SCENES
    if present & ~BESIDE_SCENES:
        barred |= H | L
    # A unit holds either words or units, apart from punctuation.
    if present & TERMINAL:
        barred |= ~LEAF_CONTENT
    if present & ~LEAF_CONTENT:
        barred |= TERMINAL
    return barred


cdef inline Categories barred_by_primary_child(const State* state, int child) noexcept nogil:
    cdef const Node* node = &state.nodes[child]
    cdef Categories barred = node.remote_incoming & ONCE_PER_CHILD
    if child == state.length or node.parent >= 0 or lacks_scene(node):
        return EVERY_CATEGORY
    if child > state.length or node.latest_remote >= 0:
        barred |= LEAF_CONTENT
    if not node.is_punctuation:
        barred |= U
    if all_outgoing(node) & ~LEAF_CONTENT:
        barred |= F
    return barred


cdef inline Categories barred_primary(const State* state, int parent, int child) noexcept nogil:
    if state.nodes[parent].parent >= 0:
        return EVERY_CATEGORY
    return barred_by_parent(state, parent) | barred_by_primary_child(state, child)


cdef inline Categories barred_remote(const State* state, int parent, int child) noexcept nogil:
    cdef const Node* above = &state.nodes[parent]
    cdef const Node* below = &state.nodes[child]
    if (
        parent == state.length
        or above.incoming & F
        or below.incoming & LEAF_CONTENT
        or (below.is_punctuation and below.parent < 0)
        or <int>state.remotes.size() >= REMOTES_PER_TOKEN * state.length + SPARE
    ):
        return EVERY_CATEGORY
    return (
        barred_by_parent(state, parent)
        | LEAF_CONTENT | F
        | (below.incoming | below.remote_incoming) & ONCE_PER_CHILD
        | (0 if all_outgoing(above) & H else L)
    )


cdef inline Categories barred_implicit(const State* state, int parent) noexcept nogil:
    cdef const Node* above = &state.nodes[parent]
    if parent <= state.length or above.parent >= 0 or above.implicit_children >= IMPLICIT_PER_UNIT:
        return EVERY_CATEGORY
    return barred_by_parent(state, parent) | LEAF_CONTENT | F | H | L


cdef inline int can_join(State* state, int parent, int child) except -1 nogil:
    return (
        parent >= state.length
        and child != state.length
        and not joined(state, parent, child)
        and not is_above(state, child, parent)
    )


cdef inline int count_moves(const Inventory* inventory) noexcept nogil:
    return <int>NEW_IMPLICIT + inventory.implicit


cdef inline long long most_joins(long long tokens, long long sentences) noexcept nogil:
    """The most primary edges that valid actions can build: one into each token and each unit."""
    return (1 + UNITS_PER_TOKEN) * tokens + SPARE * sentences


cdef inline int action_number(const vector[Label]& labels, Action action) noexcept nogil:
    if action.move < NODE:
        return action.move
    return NODE + (action.move - NODE) * labels.size() + action.label.index


cdef inline Action unlabelled(Move move) noexcept nogil:
    return Action(move, Label(-1, 0, 0))


cdef inline int list_actions(Inventory* inventory) except -1:
    """Given the labels, fill in the actions, and the table from which `mark_valid` copies."""
    cdef Label label
    cdef Categories barred, categories
    cdef int move
    cdef bint is_allowed, any_allowed
    for move in range(NODE):
        inventory.actions.push_back(unlabelled(<Move>move))
    for move in range(NODE, count_moves(inventory)):
        for label in inventory.labels:
            inventory.actions.push_back(Action(<Move>move, label))
    for barred in range(<Categories>BARRED_SETS):
        any_allowed = False
        for label in inventory.labels:
            categories = label.categories % OTHERS | (OTHERS if label.categories >= OTHERS else 0)
            is_allowed = not categories & barred
            inventory.allowed.push_back(is_allowed)
            any_allowed |= is_allowed
        inventory.allowed.push_back(any_allowed)
    return 0


cdef inline int mark_valid(State* state, const Inventory* inventory, uint8_t* valid) except -1 nogil:
    """Write a flag for each action, which says whether it is valid. At least one is."""
    cdef int s0 = from_end(state.stack, 0)
    cdef int s1 = from_end(state.stack, 1)
    cdef int count = inventory.labels.size()
    cdef int units = state.nodes.size() - state.length
    cdef Categories barred[<int>MOVES]
    cdef int move
    cdef uint8_t any_valid
    cdef const uint8_t* allowed

    for move in range(NODE, MOVES):
        barred[move] = EVERY_CATEGORY
    if units < UNITS_PER_TOKEN * state.length + SPARE and state.nodes[s0].chain < LONGEST_CHAIN:
        barred[<int>NODE] = barred[<int>NODE_REDUCE_SHIFT] = barred_by_primary_child(state, s0)
    if s1 >= 0 and can_join(state, s0, s1):
        barred[<int>LEFT_EDGE] = barred_primary(state, s0, s1)
        barred[<int>LEFT_REMOTE] = barred_remote(state, s0, s1)
    if s1 >= 0 and can_join(state, s1, s0):
        barred[<int>RIGHT_EDGE] = barred[<int>RIGHT_EDGE_REDUCE] = barred_primary(state, s1, s0)
        barred[<int>RIGHT_REMOTE] = barred_remote(state, s1, s0)
    barred[<int>NEW_IMPLICIT] = barred_implicit(state, s0)

    valid[<int>SHIFT] = not state.buffer.empty()
    valid[<int>REDUCE] = state.nodes[s0].parent >= 0
    valid[<int>SWAP] = (
        state.stack.size() > 2
        and state.swaps < SWAPS_PER_TOKEN * state.length + SPARE
        and (state.swap_runs < SWAP_RUNS or state.history[0].move == SWAP)
    )
    any_valid = valid[<int>SHIFT] | valid[<int>REDUCE] | valid[<int>SWAP]
    for move in range(NODE, count_moves(inventory)):
        allowed = &inventory.allowed[barred[move] % BARRED_SETS * (count + 1)]
        memcpy(valid + <int>NODE + (move - NODE) * count, allowed, count)
        any_valid |= allowed[count]
    # Nothing else is valid once the root stands alone, nor in a dead end.
    valid[<int>FINISH] = not any_valid
    return 0


cdef inline int scene_label(const Node* node) noexcept nogil:
    # H may enter a unit only once; G is allowed wherever H is.
    return G_LABEL if node.remote_incoming & H else H_LABEL


cdef inline void close(State* state, const vector[Label]& labels) noexcept nogil:
    """Hang loose nodes from the root, and turn a linker with nothing to link into a scene."""
    cdef int number, label
    cdef Node* node
    for number in range(<int>state.nodes.size()):
        node = &state.nodes[number]
        if node.parent < 0 and number != state.length:
            label = U_LABEL if node.is_punctuation else scene_label(node)
            attach(state, state.length, number, labels[label], REPAIRED)
    for number in range(<int>state.nodes.size()):
        node = &state.nodes[number]
        if node.incoming & L and lacks_scene(&state.nodes[node.parent]):
            node.label = scene_label(node)
            node.step = REPAIRED
            state.nodes[node.parent].outgoing |= labels[node.label].categories


cdef inline int add_main_relations(State* state, const Inventory* inventory) except -1 nogil:
    """Give an implicit process to each unit that has participants but no main relation."""
    cdef int unit
    if inventory.process_label >= 0:
        for unit in range(state.length + 1, <int>state.nodes.size()):
            if all_outgoing(&state.nodes[unit]) & inventory.participant and not barred_by_parent(state, unit) & P:
                attach_implicit(state, unit, inventory.labels[inventory.process_label], REPAIRED)
    return 0
