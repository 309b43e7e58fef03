"""The batch driver: the only way from Python into the transition system.

Everything that crosses this boundary is checked here, so the code behind it need not be.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset, strcmp
from libcpp.vector cimport vector

from choice cimport Choice, choose
from features cimport (
    ACTION, ACTION_COUNTS, ACTION_RATIO, BUFFER, BUFFER_DEPTH, CHILD, CHILDREN, COUNT_SCALE, CURSOR, FIRST, FIRST_LABEL,
    FORM, GAP, HEAD, HEIGHT, INCOMING, IN_EDGES, ITSELF, KIND, LAG, LAST, LATEST_LABEL, LEFT_CHILD, LEFT_PARENT, LINK,
    NODE_RATIO, OUTGOING, OUT_EDGES, PAST, REMOTES, RETURNED, RIGHT_CHILD, RIGHT_PARENT, SIZE, STACK, STACK_DEPTH,
    TOKEN, UNIT, WHOLE, YIELD, Feature, fill_flags, fill_nodes, fill_slots, flag_width,
)
from oracle cimport Oracle, load, next_action
from output cimport write_graph
from rules cimport (
    action_number, add_main_relations, close, count_actions, mark_valid, most_joins, numbered_action,
)
from state cimport (
    G, H, HISTORY, P, RESERVED_LABELS, TERMINAL, U, Action, Edge, Inventory, Label, Node, State, apply, start,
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


cdef void* address_of(array) except? NULL:
    """Where an array's items lie, for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    cdef void* address = view.buf
    PyBuffer_Release(&view)
    return address


cdef object copy_out(const void* data, tuple shape, object dtype):
    array = np.empty(shape, dtype)
    if array.size:
        memcpy(address_of(array), data, array.nbytes)
    return array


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


@cython.final
cdef class Rows:
    """The arrays of a transitions.Observation, which the core fills in place."""

    cdef object slot_array, node_array, flag_array, valid_array, join_array
    cdef int* slots
    cdef int* nodes
    cdef uint8_t* flags
    cdef uint8_t* valid
    cdef Join* joins
    cdef Py_ssize_t count, join_count
    cdef tuple views
    cdef Py_ssize_t viewed_count, viewed_join_count

    def __init__(self, System system not None, Py_ssize_t capacity):
        self.slot_array = np.empty((capacity, system.slot_count), np.int32)
        self.node_array = np.empty((capacity, system.node_count), np.int32)
        self.flag_array = np.empty((capacity, system.flag_count), np.uint8)
        self.valid_array = np.empty((capacity, system.action_count), np.bool_)
        self.join_array = np.empty((capacity, sizeof(Join) // sizeof(int)), np.int32)  # a step makes at most one
        self.slots = <int*>address_of(self.slot_array)
        self.nodes = <int*>address_of(self.node_array)
        self.flags = <uint8_t*>address_of(self.flag_array)
        self.valid = <uint8_t*>address_of(self.valid_array)
        self.joins = <Join*>address_of(self.join_array)
        self.valid_array.flags.writeable = False  # the core trusts it

    cdef int add(self, System system, State* state, int offset) except -1 nogil:
        """Describe a state whose first token is the batch's `offset`th."""
        cdef uint8_t* flags = self.flags + self.count * system.flag_count
        cdef uint8_t* valid = self.valid + self.count * system.action_count
        memset(flags, 0, system.flag_count)
        memset(valid, 0, system.action_count)
        fill_slots(state, system.slots, offset, self.slots + self.count * system.slot_count)
        fill_nodes(state, system.nodes, self.nodes + self.count * system.node_count)
        fill_flags(state, system.flags, flags)
        self.count += 1
        return mark_valid(state, &system.inventory, valid)

    cdef tuple filled(self):
        """Views of the rows that are in use. Most steps can reuse the last step's."""
        if self.views is None or self.count != self.viewed_count or self.join_count != self.viewed_join_count:
            used = slice(self.count)
            self.views = (
                self.slot_array[used], self.node_array[used], self.flag_array[used], self.valid_array[used],
                self.join_array[:self.join_count],
            )
            self.viewed_count, self.viewed_join_count = self.count, self.join_count
        return self.views


@cython.final
cdef class Batch:
    """The states of some sentences, which advance together. Use it from one thread at a time.

    Each step gives the fields of a transitions.Observation, for the sentences that still have a
    choice to make, or None once there are none. The next step writes over the same arrays.
    """

    cdef System system
    cdef vector[State] states
    cdef vector[int] offsets  # of each sentence's first token
    cdef vector[int] active  # the sentence behind each of the rows
    cdef Rows rows
    cdef int last_row

    def __init__(self, System system not None, const int[::1] lengths not None, const uint8_t[::1] punctuation not None):
        cdef int sentence, token, offset = 0
        cdef int64_t tokens = 0
        cdef int shortest = 0
        for sentence in range(lengths.shape[0]):
            tokens += lengths[sentence]
            shortest = min(shortest, lengths[sentence])
        if shortest < 0 or tokens != punctuation.shape[0]:
            raise ValueError("the lengths must add up to the number of tokens")
        if (punctuation.shape[0] + lengths.shape[0] + 1) * max(system.slot_count, 8) >= 2**31:
            raise ValueError("too many tokens for one batch")
        self.system = system
        self.rows = Rows(system, lengths.shape[0])
        with nogil:
            self.states.resize(lengths.shape[0])
            for sentence in range(lengths.shape[0]):
                start(&self.states[sentence], &punctuation[offset], lengths[sentence])
                self.states[sentence].taken.resize(system.action_count)
                for token in range(lengths[sentence]):
                    self.states[sentence].nodes[token].row = 1 + offset + token
                self.offsets.push_back(offset)
                offset += lengths[sentence]
            self.active.resize(lengths.shape[0])
            for sentence in range(lengths.shape[0]):
                self.keep_if_unfinished(sentence)
        self.last_row = offset

    cdef int take(self, State* state, Choice choice) except -1 nogil:
        cdef Node* parent
        cdef Node* child
        apply(state, numbered_action(self.system.inventory.labels, choice.action))
        tally(&state.taken[choice.action])
        if self.system.node_count and state.attached >= 0:
            child = &state.nodes[state.attached]
            parent = &state.nodes[child.parent]
            self.last_row += 1
            parent.wave = max(parent.wave, child.wave) + 1
            self.rows.joins[self.rows.join_count] = Join(self.last_row, parent.row, child.row, child.label, parent.wave)
            self.rows.join_count += 1
            parent.row = self.last_row
        return 0

    cdef int keep_if_unfinished(self, int sentence) except -1 nogil:
        """Give the sentence the next row, if it has a choice to make."""
        cdef State* state = &self.states[sentence]
        if state.finished or (state.buffer.empty() and state.stack.size() == 1):
            return 0
        self.active[self.rows.count] = sentence
        return self.rows.add(self.system, state, self.offsets[sentence])

    cdef Py_ssize_t begin_step(self) noexcept nogil:
        """Empty the rows, and say how many there were. A step reads each before it can write over it."""
        cdef Py_ssize_t count = self.rows.count
        self.rows.count = self.rows.join_count = 0
        return count

    cdef int step(self, Py_ssize_t row, Choice choice) except -1 nogil:
        self.take(&self.states[self.active[row]], choice)
        return self.keep_if_unfinished(self.active[row])

    def observe(self):
        """The present states."""
        return self.rows.filled() if self.rows.count else None

    def take_best(self, scores):
        """Take each state's valid action with the highest score, and observe the new states."""
        cdef Py_ssize_t row, width = self.system.action_count
        cdef Py_buffer view  # a typed memoryview takes several times as long to make, with the GIL held
        PyObject_GetBuffer(scores, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
        try:
            if strcmp(view.format, "f") or view.ndim != 2 or view.shape[0] != self.rows.count or view.shape[1] != width:
                raise ValueError("expected a score for each observed state and action, in 32 bits")
            with nogil:
                for row in range(self.begin_step()):
                    self.step(row, choose(<const float*>view.buf + row * width, self.rows.valid + row * width, width))
        finally:
            PyBuffer_Release(&view)
        return self.observe()

    def take_chosen(self, const int64_t[::1] actions not None, const float[::1] log_probabilities not None):
        """Take the given action in each state, and observe the new states."""
        cdef Py_ssize_t row, width = self.system.action_count
        if not actions.shape[0] == log_probabilities.shape[0] == self.rows.count:
            raise ValueError("expected an action and its log-probability for each observed state")
        with nogil:
            for row in range(actions.shape[0]):
                if not (0 <= actions[row] < width and self.rows.valid[row * width + actions[row]]):
                    raise ValueError("an action is not valid in its state")
            for row in range(self.begin_step()):
                self.step(row, Choice(actions[row], log_probabilities[row]))
        return self.observe()

    def follow_oracle(
        self,
        const int[:, ::1] edges not None,
        const int[::1] edge_counts not None,
        const int[::1] unit_counts not None,
        const uint8_t[::1] unit_kinds not None,
    ):
        """Build the gold graphs. Gives every state passed, as `observe` does, and the action taken."""
        cdef Oracle oracle
        cdef State trial
        cdef Action action
        cdef vector[int] actions
        cdef const Edge* gold = <const Edge*>&edges[0, 0]
        cdef const uint8_t* kinds = &unit_kinds[0]
        cdef int sentence, nodes
        self.check_gold(edges, edge_counts, unit_counts, unit_kinds.shape[0])
        with nogil:  # a first pass, over copies of the states, shows how many rows are needed
            for sentence in range(<int>self.states.size()):
                trial = self.states[sentence]
                nodes = trial.length + unit_counts[sentence]
                if load(&oracle, trial.length, nodes, kinds, gold, edge_counts[sentence], self.system.inventory.implicit):
                    while not trial.finished:
                        action = next_action(&oracle, &trial, self.system.inventory.labels)
                        actions.push_back(action_number(self.system.inventory.labels, action))
                        apply(&trial, action)
                if not trial.finished or trial.stack.size() > 1 or trial.nodes[trial.length].size < trial.length:
                    raise OracleError(sentence)
                gold += edge_counts[sentence]
                kinds += unit_counts[sentence]
        self.rows = Rows(self.system, actions.size())
        with nogil:
            for sentence in range(<int>self.states.size()):
                while not self.states[sentence].finished:
                    self.rows.add(self.system, &self.states[sentence], self.offsets[sentence])
                    self.take(&self.states[sentence], Choice(actions[self.rows.count - 1], 0))
        passed = self.rows.filled()
        self.begin_step()
        return passed, copy_out(actions.data(), (actions.size(),), np.int32)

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
            if self.states[sentence].steps or self.states[sentence].finished:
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
            self.begin_step()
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
