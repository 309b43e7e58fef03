# What the network sees of a state: token slots, node slots, and a row of flags and counts.
#
# A feature is a source and an attribute. docs/model-format.md names them; a released name
# keeps its meaning, because model files refer to it.

from libc.stdint cimport uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from rules cimport joined
from state cimport MAX_COUNT, NEW_IMPLICIT, Categories, Node, State, count_categories, from_end

cdef enum Source:
    STACK, BUFFER, CURSOR, PAST, WHOLE

cdef enum Relative:
    ITSELF, LEFT_CHILD, RIGHT_CHILD, LEFT_PARENT, RIGHT_PARENT

cdef enum Attribute:
    # Tokens: of a node, then at the cursor
    FIRST, LAST, HEAD, CHILD, FORM, TOKEN
    # The one node slot
    YIELD
    # Flags of a node
    KIND, UNIT, INCOMING, OUTGOING, FIRST_LABEL, LATEST_LABEL, REMOTES, CHILDREN, SIZE, GAP, LAG, HEIGHT
    # Flags of a past action, then of the whole state
    ACTION, LINK, STACK_DEPTH, BUFFER_DEPTH, RETURNED
    # Counts, which the network divides by COUNT_SCALE
    ACTION_COUNTS, ACTION_RATIO, NODE_RATIO
    # Counts of a node's edges, which stay small
    IN_EDGES, OUT_EDGES

cdef enum:
    BUCKETS = 8
    KINDS = 5
    LINKS = 5
    COUNT_SCALE = 16
    # NEW_IMPLICIT needs no flag of its own: it is the one action with categories and no move flag.
    MOVE_FLAGS = NEW_IMPLICIT

cdef struct Feature:
    Source source
    int depth
    Relative relative
    Attribute attribute
    int column, width  # of its flags


cdef inline int flag_width(Attribute attribute, int categories, int actions) noexcept nogil:
    if attribute == KIND:
        return KINDS
    if attribute in (INCOMING, OUTGOING, FIRST_LABEL, LATEST_LABEL, IN_EDGES, OUT_EDGES):
        return categories
    if attribute in (UNIT, ACTION_RATIO, NODE_RATIO):
        return 1
    if attribute == ACTION_COUNTS:
        return actions
    if attribute == REMOTES:
        return 2
    if attribute == ACTION:
        return MOVE_FLAGS + categories
    return LINKS if attribute == LINK else BUCKETS


cdef inline int bucket(int count) noexcept nogil:
    """0, 1, 2, 3, 4-5, 6-9, 10-19, 20 or more."""
    if count < 4:
        return count
    return 4 + (count >= 6) + (count >= 10) + (count >= 20)


cdef inline int outermost_parent(const State* state, int child, int direction) noexcept nogil:
    """Among the primary and the remote parents, by their first tokens: -1 is left and 1 right."""
    cdef int best = state.nodes[child].parent
    cdef int remote = state.nodes[child].latest_remote
    cdef int parent
    while remote >= 0:
        parent = state.remotes[remote].parent
        if best < 0 or direction * (state.nodes[parent].first - state.nodes[best].first) > 0:
            best = parent
        remote = state.remotes[remote].previous
    return best


cdef inline int node_at(const State* state, Feature feature) noexcept nogil:
    cdef int number
    if feature.source == STACK:
        number = from_end(state.stack, feature.depth)
    else:
        number = from_end(state.buffer, feature.depth)
    if number < 0 or feature.relative == ITSELF:
        return number
    if feature.relative == LEFT_CHILD:
        return state.nodes[number].left_child
    if feature.relative == RIGHT_CHILD:
        return state.nodes[number].right_child
    return outermost_parent(state, number, -1 if feature.relative == LEFT_PARENT else 1)


cdef inline int token_at(const State* state, Feature feature) noexcept nogil:
    cdef int number
    cdef const Node* node
    if feature.source == CURSOR:
        number = state.cursor + feature.depth
        return number if 0 <= number < state.length else -1
    number = node_at(state, feature)
    if number < 0:
        return -1
    node = &state.nodes[number]
    if feature.attribute == FIRST:
        return node.first
    if feature.attribute == LAST:
        return node.last
    if feature.attribute == HEAD:
        return node.head
    if feature.attribute == FORM:
        return number if number < state.length else -1
    return state.nodes[node.latest_child].first if node.latest_child >= 0 else -1


cdef inline void fill_slots(const State* state, const vector[Feature]& slots, int offset, int* rows) noexcept nogil:
    """Give each slot's row in a table with a row per token and slot, after one absent token."""
    cdef int count = slots.size()
    cdef int slot, token
    for slot in range(count):
        token = token_at(state, slots[slot])
        rows[slot] = slot + count * (offset + token + 1 if token >= 0 else 0)


cdef inline void fill_nodes(const State* state, const vector[Feature]& slots, int* rows) noexcept nogil:
    """Give each slot's latest join, or 0 for a token or an absent node."""
    cdef int slot, number
    for slot in range(<int>slots.size()):
        number = node_at(state, slots[slot])
        rows[slot] = state.nodes[number].row if number >= state.length else 0


cdef inline void mark_categories(Categories categories, uint8_t* flags) noexcept nogil:
    while categories:
        flags[0] = categories & 1
        categories >>= 1
        flags += 1


cdef inline void mark_node(const State* state, int number, Feature feature, uint8_t* flags) noexcept nogil:
    cdef Attribute attribute = feature.attribute
    cdef const Node* node = &state.nodes[number]
    if attribute == KIND:
        flags[node.is_punctuation if number < state.length else 2 + (number == state.length)] = 1
        flags[KINDS - 1] = node.parent >= 0
    elif attribute == UNIT:
        flags[0] = number >= state.length
    elif attribute == INCOMING:
        mark_categories(node.incoming, flags)
    elif attribute == OUTGOING:
        mark_categories(node.outgoing, flags)
    elif attribute == FIRST_LABEL:
        mark_categories(node.first_outgoing, flags)
    elif attribute == LATEST_LABEL:
        mark_categories(node.latest_outgoing, flags)
    elif attribute == REMOTES:
        flags[0] = node.remote_incoming != 0
        flags[1] = node.remote_outgoing != 0
    elif attribute == CHILDREN:
        flags[bucket(node.children)] = 1
    elif attribute == SIZE:
        flags[bucket(node.size)] = 1
    elif attribute == GAP and node.size:
        flags[bucket(node.last - node.first + 1 - node.size)] = 1
    elif attribute == LAG and node.last < state.cursor:
        flags[bucket(state.cursor - 1 - node.last)] = 1
    elif attribute == HEIGHT:
        flags[bucket(node.height)] = 1
    elif attribute == IN_EDGES:
        mark_categories(node.incoming, flags)
        count_categories(node.remote_incoming, flags)
    elif attribute == OUT_EDGES:
        memcpy(flags, node.out_edges, feature.width)


cdef inline void mark_link(const State* state, uint8_t* flags) noexcept nogil:
    cdef int s0 = from_end(state.stack, 0)
    cdef int s1 = from_end(state.stack, 1)
    if s1 >= 0:
        flags[0] = joined(state, s0, s1)
        flags[1] = joined(state, s1, s0)
        flags[2] = state.nodes[s0].parent >= 0 and state.nodes[s0].parent == state.nodes[s1].parent
        flags[3] = state.nodes[s0].first < state.nodes[s1].first
        flags[4] = state.nodes[s0].first == state.nodes[s1].last + 1


cdef inline uint8_t per_token(const State* state, int number) noexcept nogil:
    return min(<long long>number * COUNT_SCALE // max(state.length, 1), <long long>MAX_COUNT)


cdef inline void fill_flags(const State* state, const vector[Feature]& features, uint8_t* row) noexcept nogil:
    """Set flags in a row of zeros. An absent node or action sets none."""
    cdef Feature feature
    cdef uint8_t* flags
    cdef int index, number
    for index in range(<int>features.size()):
        feature = features[index]
        flags = row + feature.column
        if feature.source == STACK or feature.source == BUFFER:
            number = node_at(state, feature)
            if number >= 0:
                mark_node(state, number, feature, flags)
        elif feature.source == PAST:
            if feature.depth < state.steps:
                if state.history[feature.depth].move != NEW_IMPLICIT:
                    flags[<int>state.history[feature.depth].move] = 1
                mark_categories(state.history[feature.depth].label.categories, flags + <int>MOVE_FLAGS)
        elif feature.attribute == LINK:
            mark_link(state, flags)
        elif feature.attribute == STACK_DEPTH:
            flags[bucket(state.stack.size() - 1)] = 1
        elif feature.attribute == BUFFER_DEPTH:
            flags[bucket(state.length - state.cursor)] = 1
        elif feature.attribute == RETURNED:
            flags[bucket(state.buffer.size() - (state.length - state.cursor))] = 1
        elif feature.attribute == ACTION_COUNTS:
            memcpy(flags, state.taken.data(), feature.width)
        elif feature.attribute == ACTION_RATIO:
            flags[0] = per_token(state, state.steps)
        else:
            flags[0] = per_token(state, state.nodes.size() - state.length)
