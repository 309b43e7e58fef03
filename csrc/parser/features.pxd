# What the network sees of a state: token slots, node slots, and a row of flags and counts.
#
# A feature is a place and an attribute. docs/model-format.md names them; a released name
# keeps its meaning, because model files refer to it.
#
# Many features share a place, so each place is looked up once, and all its attributes are written
# to a table of facts. Features are then read from that table without a branch.

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from rules cimport joined
from state cimport MAX_COUNT, NEW_IMPLICIT, Action, Node, State, count_categories, from_end

cdef enum Source:
    STACK, BUFFER, CURSOR, PAST, WHOLE

cdef enum Relative:
    ITSELF, LEFT_CHILD, RIGHT_CHILD, LEFT_PARENT, RIGHT_PARENT

cdef enum Attribute:
    # Tokens: of a node, then at the cursor. Their facts count from 1 through the batch, and 0 is no token.
    FIRST, LAST, HEAD, CHILD, FORM, TOKEN
    # The one node slot
    YIELD
    # Flags of a node. Their facts have a bit for each flag.
    KIND, UNIT, INCOMING, OUTGOING, FIRST_LABEL, LATEST_LABEL, REMOTES, CHILDREN, SIZE, GAP, LAG, HEIGHT
    # Flags of a past action, then of the whole state
    ACTION, LINK, STACK_DEPTH, BUFFER_DEPTH, RETURNED
    # Counts, which have no facts. The network divides these by COUNT_SCALE.
    ACTION_COUNTS, ACTION_RATIO, NODE_RATIO
    # Counts of a node's edges, which stay small
    IN_EDGES, OUT_EDGES

cdef enum:
    FACTS = ACTION_COUNTS  # of each place
    BUCKETS = 8
    LAST_BUCKET_START = 20
    KINDS = 5
    LINKS = 5
    COUNT_SCALE = 16
    # NEW_IMPLICIT needs no flag of its own: it is the one action with categories and no move flag.
    MOVE_FLAGS = NEW_IMPLICIT
    OCTET = 8

cdef struct Place:
    Source source
    int depth
    Relative relative

cdef struct Octet:  # eight flags, from a byte of a fact
    int fact, shift, column

cdef struct Count:
    Place place
    Attribute attribute
    int column, width

cdef struct Layout:
    vector[Place] places
    vector[int] slots, nodes  # the fact that each one reads
    vector[Octet] octets  # from left to right
    vector[Count] counts
    int flag_count
    uint8_t bucket_bits[LAST_BUCKET_START + 1]
    uint8_t flags_of_byte[256][OCTET]


cdef inline void start_layout(Layout* layout) noexcept:
    cdef int number, bit
    layout.flag_count = 0
    for number in range(LAST_BUCKET_START + 1):  # 0, 1, 2, 3, 4-5, 6-9, 10-19, 20 or more
        layout.bucket_bits[number] = 1 << (min(number, 4) + (number >= 6) + (number >= 10) + (number >= 20))
    for number in range(256):
        for bit in range(OCTET):
            layout.flags_of_byte[number][bit] = number >> bit & 1


cdef inline int find_fact(Layout* layout, Place place, Attribute attribute) except -1:
    """A feature's index in the table of facts, which gains its place if that is new."""
    cdef Place known
    cdef int number
    for number in range(<int>layout.places.size()):
        known = layout.places[number]
        if known.source == place.source and known.depth == place.depth and known.relative == place.relative:
            return number * FACTS + attribute
    layout.places.push_back(place)
    return (layout.places.size() - 1) * FACTS + attribute


cdef inline int add_flags(Layout* layout, Place place, Attribute attribute, int width) except -1:
    cdef int shift
    if attribute >= ACTION_COUNTS:
        layout.counts.push_back(Count(place, attribute, layout.flag_count, width))
    else:
        for shift in range(0, width, 8):
            layout.octets.push_back(Octet(find_fact(layout, place, attribute), shift, layout.flag_count + shift))
    layout.flag_count += width
    return 0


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


cdef inline int bucket_bit(const Layout* layout, unsigned int count) noexcept nogil:
    return layout.bucket_bits[min(count, <unsigned int>LAST_BUCKET_START)]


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


cdef inline int node_at(const State* state, Place place) noexcept nogil:
    cdef int number
    if place.source == STACK:
        number = from_end(state.stack, place.depth)
    else:
        number = from_end(state.buffer, place.depth)
    if place.relative == ITSELF or number < 0:
        return number
    if place.relative == LEFT_CHILD:
        return state.nodes[number].left_child
    if place.relative == RIGHT_CHILD:
        return state.nodes[number].right_child
    return outermost_parent(state, number, -1 if place.relative == LEFT_PARENT else 1)


cdef inline int only_if(bint condition, int value) noexcept nogil:
    """The value or else 0, without a branch for the processor to mispredict."""
    return value & -<int>condition


cdef inline int token_fact(const State* state, int token) noexcept nogil:
    return only_if(<unsigned int>token < <unsigned int>state.length, state.offset + token + 1)


cdef inline void describe_node(const State* state, const Layout* layout, int number, int64_t* facts) noexcept nogil:
    cdef const Node* node = &state.nodes[number]
    cdef bint is_unit = number >= state.length
    facts[<int>FIRST] = token_fact(state, node.first)
    facts[<int>LAST] = token_fact(state, node.last)
    facts[<int>HEAD] = token_fact(state, node.head)
    facts[<int>CHILD] = token_fact(state, node.latest_child_first)
    facts[<int>FORM] = token_fact(state, number)
    facts[<int>YIELD] = only_if(is_unit, node.row)
    facts[<int>KIND] = (
        1 << (node.is_punctuation + 2 * is_unit + (number == state.length)) | (node.parent >= 0) << (KINDS - 1)
    )
    facts[<int>UNIT] = is_unit
    facts[<int>INCOMING] = node.incoming
    facts[<int>OUTGOING] = node.outgoing
    facts[<int>FIRST_LABEL] = node.first_outgoing
    facts[<int>LATEST_LABEL] = node.latest_outgoing
    facts[<int>REMOTES] = (node.remote_incoming != 0) | (node.remote_outgoing != 0) << 1
    facts[<int>CHILDREN] = bucket_bit(layout, node.children)
    facts[<int>SIZE] = bucket_bit(layout, node.size)
    facts[<int>GAP] = only_if(node.size != 0, bucket_bit(layout, node.last - node.first + 1 - node.size))
    facts[<int>LAG] = only_if(node.last < state.cursor, bucket_bit(layout, state.cursor - 1 - node.last))
    facts[<int>HEIGHT] = bucket_bit(layout, node.height)


cdef inline int64_t action_bits(Action action) noexcept nogil:
    return only_if(action.move != NEW_IMPLICIT, 1 << action.move) | <int64_t>action.label.categories << MOVE_FLAGS


cdef inline int link_bits(const State* state) noexcept nogil:
    cdef int s0 = from_end(state.stack, 0)
    cdef int s1 = from_end(state.stack, 1)
    if s1 < 0:
        return 0
    return (
        joined(state, s0, s1)
        | joined(state, s1, s0) << 1
        | ((state.nodes[s0].parent >= 0) & (state.nodes[s0].parent == state.nodes[s1].parent)) << 2
        | (state.nodes[s0].first < state.nodes[s1].first) << 3
        | (state.nodes[s0].first == state.nodes[s1].last + 1) << 4
    )


cdef inline void fill_facts(const State* state, const Layout* layout, int64_t* facts) noexcept nogil:
    """The facts of an absent node or action are zeros."""
    cdef Place place
    cdef int index, number
    for index in range(<int>layout.places.size()):
        place = layout.places[index]
        if place.source == STACK or place.source == BUFFER:
            number = node_at(state, place)
            if number >= 0:
                describe_node(state, layout, number, facts)
            else:
                for number in range(TOKEN):
                    facts[number] = 0
                for number in range(YIELD, ACTION):
                    facts[number] = 0
        elif place.source == CURSOR:
            facts[<int>TOKEN] = token_fact(state, state.cursor + place.depth)
        elif place.source == PAST:
            facts[<int>ACTION] = action_bits(state.history[place.depth]) if place.depth < state.steps else 0
        else:
            facts[<int>LINK] = link_bits(state)
            facts[<int>STACK_DEPTH] = bucket_bit(layout, state.stack.size() - 1)
            facts[<int>BUFFER_DEPTH] = bucket_bit(layout, state.length - state.cursor)
            facts[<int>RETURNED] = bucket_bit(layout, state.buffer.size() - (state.length - state.cursor))
        facts += <int>FACTS


cdef inline void fill_slots(const Layout* layout, const int64_t* facts, int* rows) noexcept nogil:
    """Give each slot's row in a table with a row per token and slot, after one absent token."""
    cdef const int* slots = layout.slots.const_data()
    cdef int slot, count = layout.slots.size()
    for slot in range(count):
        rows[slot] = slot + count * <int>facts[slots[slot]]


cdef inline void fill_nodes(const Layout* layout, const int64_t* facts, int* rows) noexcept nogil:
    """Give each slot's latest join, or 0 for a token or an absent node."""
    cdef int slot
    for slot in range(<int>layout.nodes.size()):
        rows[slot] = facts[layout.nodes[slot]]


cdef inline uint8_t per_token(const State* state, int number) noexcept nogil:
    return min(<long long>number * COUNT_SCALE // max(state.length, 1), <long long>MAX_COUNT)


cdef inline void fill_count(const State* state, Count count, uint8_t* counters) noexcept nogil:
    cdef int number
    if count.attribute == ACTION_COUNTS:
        memcpy(counters, state.taken.data(), count.width)
    elif count.attribute == ACTION_RATIO:
        counters[0] = per_token(state, state.steps)
    elif count.attribute == NODE_RATIO:
        counters[0] = per_token(state, state.nodes.size() - state.length)
    else:
        memset(counters, 0, count.width)
        number = node_at(state, count.place)
        if number >= 0 and count.attribute == OUT_EDGES:
            memcpy(counters, state.nodes[number].out_edges, count.width)
        elif number >= 0:
            count_categories(state.nodes[number].incoming, counters)
            count_categories(state.nodes[number].remote_incoming, counters)


cdef inline void fill_flags(
    const State* state, const Layout* layout, const int64_t* facts, uint8_t* row
) noexcept nogil:
    """Write a row of flags and counts, and less than an OCTET of zeros beyond it."""
    cdef const Octet* octets = layout.octets.const_data()
    cdef Octet octet
    cdef size_t index
    for index in range(layout.octets.size()):
        octet = octets[index]
        memcpy(row + octet.column, layout.flags_of_byte[facts[octet.fact] >> octet.shift & 255], OCTET)
    for index in range(layout.counts.size()):
        fill_count(state, layout.counts[index], row + layout.counts[index].column)
