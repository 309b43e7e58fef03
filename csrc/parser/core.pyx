"""The batch driver: the only way from Python into the transition system.

Everything that crosses this boundary is checked here, so the code behind it need not be.
"""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from features cimport (
    ACTION, ACTION_COUNTS, ACTION_RATIO, BUFFER, BUFFER_DEPTH, CHILD, CHILDREN, COUNT_SCALE, CURSOR, FIRST, FIRST_LABEL,
    FORM, GAP, HEAD, HEIGHT, INCOMING, IN_EDGES, ITSELF, KIND, LAG, LAST, LATEST_LABEL, LEFT_CHILD, LEFT_PARENT, LINK,
    NODE_RATIO, OUTGOING, OUT_EDGES, PAST, REMOTES, RETURNED, RIGHT_CHILD, RIGHT_PARENT, SIZE, STACK, STACK_DEPTH,
    TOKEN, UNIT, WHOLE, YIELD, Feature, fill_flags, fill_nodes, fill_slots, flag_width,
)
from oracle cimport Oracle, load, next_action
from output cimport write_graph
from rules cimport (
    action_number, add_main_relations, close, count_actions, mark_valid, most_joins, numbered_action, unlabelled,
)
from state cimport (
    FINISH, G, H, HISTORY, P, RESERVED_LABELS, TERMINAL, U, Action, Edge, Inventory, Label, Node, State, apply, start,
    tally,
)

import re

import numpy as np

cdef dict SOURCES = {"s": STACK, "b": BUFFER, "t": CURSOR, "a": PAST, "": WHOLE}
cdef dict RELATIVES = {
    None: ITSELF, "left_child": LEFT_CHILD, "right_child": RIGHT_CHILD, "left_parent": LEFT_PARENT,
    "right_parent": RIGHT_PARENT,
}
cdef dict NODE_TOKENS = {"first": FIRST, "last": LAST, "head": HEAD, "child": CHILD, "form": FORM}
cdef dict NODE_FLAGS = {
    "kind": KIND, "incoming": INCOMING, "outgoing": OUTGOING, "first_label": FIRST_LABEL,
    "latest_label": LATEST_LABEL, "remotes": REMOTES, "children": CHILDREN, "size": SIZE, "gap": GAP,
    "lag": LAG, "unit": UNIT, "height": HEIGHT, "in_edges": IN_EDGES, "out_edges": OUT_EDGES,
}
cdef dict SLOT_ATTRIBUTES = {STACK: NODE_TOKENS, BUFFER: NODE_TOKENS, CURSOR: {"token": TOKEN}}
cdef dict NODE_ATTRIBUTES = {STACK: {"yield": YIELD}, BUFFER: {"yield": YIELD}}
cdef dict FLAG_ATTRIBUTES = {
    STACK: NODE_FLAGS,
    BUFFER: NODE_FLAGS,
    PAST: {"action": ACTION},
    WHOLE: {
        "link": LINK, "stack": STACK_DEPTH, "buffer": BUFFER_DEPTH, "returned": RETURNED,
        "action_counts": ACTION_COUNTS, "action_ratio": ACTION_RATIO, "node_ratio": NODE_RATIO,
    },
}

# A new primary edge, as the child module sees it. Row 0 is nothing, the tokens' rows come next,
# and each join makes a row from two earlier ones. Joins of one wave don't depend on each other.
cdef struct Join:
    int row, parent, child, label, wave


class OracleError(ValueError):
    """A gold graph is not a rooted tree plus remote edges. `args[0]` is its place in the batch."""


cdef Feature parse_feature(str name, dict attributes) except *:
    match = re.fullmatch(r"(?:([sbta])(-?\d)\.(?:(\w+)\.)?)?(\w+)", name)
    if match and match[3] in RELATIVES and (match[3] is None or match[1] in "sb"):
        source, depth = SOURCES[match[1] or ""], int(match[2] or 0)
        attribute = attributes.get(source, {}).get(match[4])
        if attribute is not None and (depth >= 0 or source == CURSOR) and (depth < HISTORY or source != PAST):
            return Feature(source, depth, RELATIVES[match[3]], attribute, 0, 0)
    raise ValueError(f"unknown feature {name!r}")


cdef object copy_out(const void* data, tuple shape, object dtype):
    cdef Py_buffer target
    array = np.empty(shape, dtype)
    PyObject_GetBuffer(array, &target, PyBUF_WRITABLE)
    if target.len:
        memcpy(target.buf, data, target.len)
    PyBuffer_Release(&target)
    return array


def best_actions(const float[:, ::1] scores not None, valid):
    """The valid action with the highest score in each row."""
    cdef const uint8_t[:, ::1] allowed = valid.view(np.uint8)
    cdef Py_ssize_t row
    cdef int action, best
    if scores.shape[0] != allowed.shape[0] or scores.shape[1] != allowed.shape[1]:
        raise ValueError("expected a score for each observed state and action")
    actions = np.empty(scores.shape[0], np.int64)
    cdef int64_t[::1] chosen = actions
    for row in range(scores.shape[0]):
        best = -1
        for action in range(scores.shape[1]):
            if allowed[row, action] and (best < 0 or scores[row, action] > scores[row, best]):
                best = action
        chosen[row] = best
    return actions


cdef class System:
    """A label set and a feature layout, in the form that the inner loops read."""

    cdef Inventory inventory
    cdef vector[Feature] slots, nodes, flags
    cdef readonly int slot_count, node_count, flag_count, action_count
    cdef readonly bint has_counts
    cdef readonly list flag_widths, flag_scales

    def __init__(self, categories, head_ranks, participant, implicit, slots, nodes, flags):
        cdef Feature feature
        if list(categories[:RESERVED_LABELS]) != [TERMINAL, U, H, G] or not all(categories):
            raise ValueError("labels must start with Terminal, U, H and G, and none may be empty")
        if not slots or not flags:
            raise ValueError("a feature layout needs both slots and flags")
        for index, (mask, rank) in enumerate(zip(categories, head_ranks, strict=True)):
            self.inventory.labels.push_back(Label(index, mask, rank))
        self.inventory.participant = participant
        self.inventory.process_label = categories.index(P) if P in categories else -1
        self.inventory.implicit = implicit
        for name in slots:
            self.slots.push_back(parse_feature(name, SLOT_ATTRIBUTES))
        for name in nodes:
            self.nodes.push_back(parse_feature(name, NODE_ATTRIBUTES))
        self.slot_count, self.node_count = self.slots.size(), self.nodes.size()
        self.action_count = count_actions(&self.inventory)
        self.flag_widths, self.flag_scales = [], []
        for name in flags:
            feature = parse_feature(name, FLAG_ATTRIBUTES)
            feature.column = self.flag_count
            feature.width = flag_width(feature.attribute, max(categories).bit_length(), self.action_count)
            self.flags.push_back(feature)
            self.flag_count += feature.width
            self.flag_widths.append(feature.width)
            is_scaled = ACTION_COUNTS <= feature.attribute <= NODE_RATIO
            self.flag_scales += [1.0 / COUNT_SCALE if is_scaled else 1.0] * feature.width
            self.has_counts |= feature.attribute >= ACTION_COUNTS

    @staticmethod
    def most_joins(tokens, sentences):
        return most_joins(tokens, sentences)


cdef class Batch:
    """The states of some sentences, which advance together. Use it from one thread at a time."""

    cdef System system
    cdef vector[State] states
    cdef vector[int] offsets  # of each sentence's first token
    cdef vector[int] active  # the sentence behind each row of the last observation
    cdef vector[int] slots, nodes
    cdef vector[uint8_t] flags, valid
    cdef vector[Join] joins  # since the last observation
    cdef int last_row

    def __init__(self, System system not None, const int[::1] lengths not None, const uint8_t[::1] punctuation not None):
        cdef int sentence, token, offset = 0
        if np.min(lengths, initial=0) < 0 or np.sum(lengths, dtype=np.int64) != punctuation.shape[0]:
            raise ValueError("the lengths must add up to the number of tokens")
        if (punctuation.shape[0] + lengths.shape[0] + 1) * max(system.slot_count, 8) >= 2**31:
            raise ValueError("too many tokens for one batch")
        self.system = system
        with nogil:
            self.states.resize(lengths.shape[0])
            for sentence in range(lengths.shape[0]):
                start(&self.states[sentence], &punctuation[offset], lengths[sentence])
                self.states[sentence].taken.resize(system.action_count)
                for token in range(lengths[sentence]):
                    self.states[sentence].nodes[token].row = 1 + offset + token
                self.offsets.push_back(offset)
                offset += lengths[sentence]
        self.last_row = offset

    cdef int take(self, State* state, Action action) except -1 nogil:
        cdef Node* parent
        cdef Node* child
        apply(state, action)
        tally(&state.taken[action_number(self.system.inventory.labels, action)])
        if self.system.node_count and state.attached >= 0:
            child = &state.nodes[state.attached]
            parent = &state.nodes[child.parent]
            self.last_row += 1
            parent.wave = max(parent.wave, child.wave) + 1
            self.joins.push_back(Join(self.last_row, parent.row, child.row, child.label, parent.wave))
            parent.row = self.last_row
        return 0

    cdef void forget_rows(self) noexcept nogil:
        self.active.clear()
        self.slots.clear()
        self.nodes.clear()
        self.flags.clear()
        self.valid.clear()

    cdef int add_row(self, int sentence) except -1 nogil:
        cdef State* state = &self.states[sentence]
        cdef size_t row = self.active.size()
        self.active.push_back(sentence)
        self.slots.resize((row + 1) * self.system.slot_count)
        self.nodes.resize((row + 1) * self.system.node_count)
        self.flags.resize((row + 1) * self.system.flag_count)
        self.valid.resize((row + 1) * self.system.action_count)
        fill_slots(state, self.system.slots, self.offsets[sentence], &self.slots[row * self.system.slot_count])
        fill_nodes(state, self.system.nodes, self.nodes.data() + row * self.system.node_count)
        fill_flags(state, self.system.flags, &self.flags[row * self.system.flag_count])
        return mark_valid(state, &self.system.inventory, &self.valid[row * self.system.action_count])

    cdef tuple rows(self):
        count = self.active.size()
        joins = copy_out(self.joins.data(), (self.joins.size(), sizeof(Join) // sizeof(int)), np.int32)
        self.joins.clear()
        return (
            copy_out(self.slots.data(), (count, self.system.slot_count), np.int32),
            copy_out(self.nodes.data(), (count, self.system.node_count), np.int32),
            copy_out(self.flags.data(), (count, self.system.flag_count), np.uint8),
            copy_out(self.valid.data(), (count, self.system.action_count), np.bool_),
            joins,
        )

    def observe(self):
        """The fields of a transitions.Observation, for the sentences that have a choice to make."""
        cdef int sentence
        cdef State* state
        with nogil:
            self.forget_rows()
            for sentence in range(<int>self.states.size()):
                state = &self.states[sentence]
                if not state.finished and state.buffer.empty() and state.stack.size() == 1:
                    apply(state, unlabelled(FINISH))
                if not state.finished:
                    self.add_row(sentence)
        return self.rows()

    def advance(self, const int64_t[::1] actions not None):
        """Take an action in each row of the last observation."""
        cdef Py_ssize_t count = self.system.action_count
        cdef Py_ssize_t row
        if actions.shape[0] != <Py_ssize_t>self.active.size():
            raise ValueError("expected an action for each observed state")
        for row in range(actions.shape[0]):
            if not (0 <= actions[row] < count and self.valid[row * count + actions[row]]):
                raise ValueError("an action is not valid in its state")
        with nogil:
            for row in range(actions.shape[0]):
                self.take(&self.states[self.active[row]], numbered_action(self.system.inventory.labels, actions[row]))
            self.forget_rows()

    def follow_oracle(
        self,
        const int[:, ::1] edges not None,
        const int[::1] edge_counts not None,
        const int[::1] unit_counts not None,
        const uint8_t[::1] unit_kinds not None,
    ):
        """Build the gold graphs. Gives every state passed, as `observe` does, and the action taken."""
        cdef Oracle oracle
        cdef State* state
        cdef Action action
        cdef vector[int] actions
        cdef const Edge* gold = <const Edge*>&edges[0, 0]
        cdef const uint8_t* kinds = &unit_kinds[0]
        cdef int sentence, nodes, failed = -1
        self.check_gold(edges, edge_counts, unit_counts, unit_kinds.shape[0])
        with nogil:
            self.forget_rows()
            for sentence in range(<int>self.states.size()):
                state = &self.states[sentence]
                nodes = state.length + unit_counts[sentence]
                if load(&oracle, state.length, nodes, kinds, gold, edge_counts[sentence], self.system.inventory.implicit):
                    while not state.finished:
                        action = next_action(&oracle, state, self.system.inventory.labels)
                        self.add_row(sentence)
                        actions.push_back(action_number(self.system.inventory.labels, action))
                        self.take(state, action)
                if not state.finished or state.stack.size() > 1 or state.nodes[state.length].size < state.length:
                    failed = sentence
                    break
                gold += edge_counts[sentence]
                kinds += unit_counts[sentence]
        rows = self.rows()
        self.forget_rows()
        if failed >= 0:
            raise OracleError(failed)
        return (rows, copy_out(actions.data(), (actions.size(),), np.int32))

    cdef check_gold(self, const int[:, ::1] edges, const int[::1] edge_counts, const int[::1] unit_counts, units):
        cdef Py_ssize_t sentence, nodes, index, offset = 0
        if not (
            edges.shape[1] == 4
            and edge_counts.shape[0] == unit_counts.shape[0] == <int>self.states.size()
            and np.min(edge_counts, initial=0) >= 0
            and np.sum(edge_counts, dtype=np.int64) == edges.shape[0]
            and np.sum(unit_counts, dtype=np.int64) == units
        ):
            raise ValueError("expected one gold graph for each sentence")
        for sentence in range(edge_counts.shape[0]):
            if self.states[sentence].steps:
                raise ValueError("the oracle needs a fresh batch")
            if not 0 < unit_counts[sentence] < 2**30:
                raise OracleError(sentence)
            nodes = self.states[sentence].length + unit_counts[sentence]
            for index in range(offset, offset + edge_counts[sentence]):
                if not (
                    0 <= edges[index, 0] < nodes
                    and 0 <= edges[index, 1] < nodes
                    and 0 <= edges[index, 2] < <int>self.system.inventory.labels.size()
                ):
                    raise OracleError(sentence)
            offset += edge_counts[sentence]

    def graphs(self, bint implicit, bint repair):
        """Close every state, and give each sentence's edges and unit kinds.

        Implicit units are kept only with `implicit`. With `repair`, one also fills each missing main relation.
        """
        cdef vector[Edge] edges
        cdef vector[uint8_t] kinds
        cdef vector[size_t] edge_ends, kind_ends
        cdef size_t sentence
        with nogil:
            self.forget_rows()
            edge_ends.push_back(0)
            kind_ends.push_back(0)
            for sentence in range(self.states.size()):
                self.states[sentence].finished = True
                close(&self.states[sentence], self.system.inventory.labels)
                if not implicit:
                    self.states[sentence].implicits.clear()
                elif repair:
                    add_main_relations(&self.states[sentence], &self.system.inventory)
                write_graph(&self.states[sentence], edges, kinds)
                edge_ends.push_back(edges.size())
                kind_ends.push_back(kinds.size())
        return [
            (
                copy_out(edges.data() + edge_ends[sentence], (edge_ends[sentence + 1] - edge_ends[sentence], 4), np.int32),
                (<char*>kinds.data())[kind_ends[sentence]:kind_ends[sentence + 1]],
            )
            for sentence in range(self.states.size())
        ]
