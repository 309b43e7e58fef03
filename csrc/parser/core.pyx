"""The batch driver: the only way from Python into the transition system.

Everything that crosses this boundary is checked here, so the code behind it need not be.
"""

cimport cython
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, strcmp
from libcpp.vector cimport vector

from choice cimport MOST_ACTIONS, Choice, choose
from confidence cimport (
    MOST_FEATURES, NAMED_FEATURES, Calibration, Evidence, describe_edge, gather_evidence, is_rated, rate_graph,
    record_doubt,
)
from features cimport (
    ACTION, ACTION_COUNTS, ACTION_RATIO, BUFFER, BUFFER_DEPTH, CHILD, CHILDREN, COUNT_SCALE, CURSOR, FACTS, FIRST,
    FIRST_LABEL, FORM, GAP, HEAD, HEIGHT, INCOMING, IN_EDGES, ITSELF, KIND, LAG, LAST, LATEST_LABEL, LEFT_CHILD,
    LEFT_PARENT, LINK, NODE_RATIO, OCTET, OUTGOING, OUT_EDGES, PAST, REMOTES, RETURNED, RIGHT_CHILD, RIGHT_PARENT, SIZE,
    STACK, STACK_DEPTH, TOKEN, UNIT, WHOLE, YIELD, Attribute, Layout, Place, add_flags, fill_facts, fill_flags,
    fill_nodes, fill_slots, find_fact, flag_width, start_layout,
)
from oracle cimport Oracle, load, next_action
from output cimport Built, Draft, write_graph
from rules cimport action_number, add_main_relations, close, list_actions, mark_valid, most_joins
from state cimport (
    G, H, HISTORY, P, RESERVED_LABELS, TERMINAL, U, Action, Categories, Edge, Inventory, Label, Node, State, apply,
    start, tally,
)

import re

import numpy as np

cdef double LARGEST_WEIGHT = 1e6  # so that no sum of a calibration's terms overflows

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


cdef (Place, Attribute) parse_feature(str name, dict attributes) except *:
    match = re.fullmatch(r"(?:([sbta])(-?\d)\.(?:(\w+)\.)?)?(\w+)", name)
    if match and match[3] in RELATIVES and (match[3] is None or match[1] in "sb"):
        source, depth = SOURCES[match[1] or ""], int(match[2] or 0)
        attribute = attributes.get(source, {}).get(match[4])
        if attribute is not None and (depth >= 0 or source == CURSOR) and (depth < HISTORY or source != PAST):
            return Place(source, depth, RELATIVES[match[3]]), attribute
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
    """A label set, a feature layout and a calibration, in the form that the inner loops read."""

    cdef Inventory inventory
    cdef Layout layout
    cdef Calibration calibration
    cdef readonly int slot_count, node_count, flag_count, action_count
    cdef readonly bint has_counts
    cdef readonly list flag_widths, flag_scales

    def __init__(self, categories, head_ranks, participant, implicit, slots, nodes, flags, edge_weights, graph_weights):
        cdef Place place
        cdef Attribute attribute
        if list(categories[:RESERVED_LABELS]) != [TERMINAL, U, H, G] or not all(categories):
            raise ValueError("labels must start with Terminal, U, H and G, and none may be empty")
        if not slots or not flags:
            raise ValueError("a feature layout needs both slots and flags")
        if not NAMED_FEATURES <= len(edge_weights) == len(graph_weights) <= MOST_FEATURES:
            raise ValueError("a calibration needs two weights for each feature")
        if not all([abs(weight) <= LARGEST_WEIGHT for weight in (*edge_weights, *graph_weights)]):
            raise ValueError("a calibration's weights are out of range")
        self.calibration.edge, self.calibration.graph = edge_weights, graph_weights
        for index, (mask, rank) in enumerate(zip(categories, head_ranks, strict=True)):
            self.inventory.labels.push_back(Label(index, mask, rank))
        self.inventory.participant = participant
        self.inventory.process_label = categories.index(P) if P in categories else -1
        self.inventory.implicit = implicit
        list_actions(&self.inventory)
        self.action_count = self.inventory.actions.size()
        if self.action_count > MOST_ACTIONS:
            raise ValueError(f"{len(categories)} labels make more than the limit of {MOST_ACTIONS} actions")
        start_layout(&self.layout)
        for name in slots:
            place, attribute = parse_feature(name, SLOT_ATTRIBUTES)
            self.layout.slots.push_back(find_fact(&self.layout, place, attribute))
        for name in nodes:
            place, attribute = parse_feature(name, NODE_ATTRIBUTES)
            self.layout.nodes.push_back(find_fact(&self.layout, place, attribute))
        self.flag_widths, self.flag_scales = [], []
        for name in flags:
            place, attribute = parse_feature(name, FLAG_ATTRIBUTES)
            width = flag_width(attribute, max(categories).bit_length(), self.action_count)
            add_flags(&self.layout, place, attribute, width)
            self.flag_widths.append(width)
            self.flag_scales += [1.0 / COUNT_SCALE if ACTION_COUNTS <= attribute <= NODE_RATIO else 1.0] * width
        self.slot_count, self.node_count, self.flag_count = len(slots), len(nodes), self.layout.flag_count
        self.has_counts = not self.layout.counts.empty()

    @staticmethod
    def most_joins(tokens, sentences):
        """The most primary edges that parsing so many tokens, in so many sentences, can build."""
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
    cdef vector[int64_t] facts
    cdef tuple views
    cdef Py_ssize_t viewed_count, viewed_join_count

    def __init__(self, System system not None, Py_ssize_t capacity):
        self.slot_array = np.empty((capacity, system.slot_count), np.int32)
        self.node_array = np.empty((capacity, system.node_count), np.int32)
        self.flag_array = np.empty((capacity + OCTET, system.flag_count), np.uint8)  # a row overruns its end
        self.valid_array = np.empty((capacity, system.action_count), np.bool_)
        self.join_array = np.empty((capacity, sizeof(Join) // sizeof(int)), np.int32)  # a step makes at most one
        self.slots = <int*>address_of(self.slot_array)
        self.nodes = <int*>address_of(self.node_array)
        self.flags = <uint8_t*>address_of(self.flag_array)
        self.valid = <uint8_t*>address_of(self.valid_array)
        self.joins = <Join*>address_of(self.join_array)
        self.valid_array.flags.writeable = False  # the core trusts it
        self.facts.resize(system.layout.places.size() * FACTS)

    cdef int add(self, System system, State* state) except -1 nogil:
        cdef int64_t* facts = self.facts.data()
        fill_facts(state, &system.layout, facts)
        fill_slots(&system.layout, facts, self.slots + self.count * system.slot_count)
        fill_nodes(&system.layout, facts, self.nodes + self.count * system.node_count)
        fill_flags(state, &system.layout, facts, self.flags + self.count * system.flag_count)
        mark_valid(state, &system.inventory, self.valid + self.count * system.action_count)
        self.count += 1
        return 0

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
    cdef vector[int] active  # the sentence behind each of the rows
    cdef Rows rows
    cdef vector[Choice] choices  # for each of the rows
    cdef vector[int32_t] ranks  # scratch space for `choose`
    cdef int last_row

    def __init__(
        self, System system not None, const int[::1] lengths not None, const uint8_t[::1] punctuation not None
    ):
        cdef int sentence, offset = 0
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
            self.active.resize(lengths.shape[0])
            self.choices.resize(lengths.shape[0])
            self.ranks.resize(system.action_count)
            for sentence in range(lengths.shape[0]):
                start(&self.states[sentence], &punctuation[0], offset, lengths[sentence], system.action_count)
                self.keep_if_unfinished(sentence)
                offset += lengths[sentence]
        self.last_row = offset

    cdef int take(self, State* state, Choice choice) except -1 nogil:
        cdef Node* parent
        cdef Node* child
        apply(state, self.system.inventory.actions[choice.action])
        record_doubt(state, choice.log_probability)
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
        return self.rows.add(self.system, state)

    cdef int advance(self) except -1 nogil:
        """Take each row's choice, and fill the rows anew."""
        cdef Py_ssize_t row, count = self.rows.count
        self.rows.count = self.rows.join_count = 0
        for row in range(count):
            self.take(&self.states[self.active[row]], self.choices[row])
            self.keep_if_unfinished(self.active[row])
        return 0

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
                for row in range(self.rows.count):
                    self.choices[row] = choose(
                        <const float*>view.buf + row * width, self.rows.valid + row * width, width, self.ranks.data()
                    )
                self.advance()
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
                self.choices[row] = Choice(actions[row], log_probabilities[row])
            self.advance()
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
        cdef bint implicit = self.system.inventory.implicit
        self.check_gold(edges, edge_counts, unit_counts, unit_kinds.shape[0])
        with nogil:  # a first pass, over copies of the states, shows how many rows are needed
            for sentence in range(<int>self.states.size()):
                trial = self.states[sentence]
                nodes = trial.length + unit_counts[sentence]
                if load(&oracle, trial.length, nodes, kinds, gold, edge_counts[sentence], implicit):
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
                    self.rows.add(self.system, &self.states[sentence])
                    self.take(&self.states[sentence], Choice(actions[self.rows.count - 1], 0))
        passed = self.rows.filled()
        self.rows.count = 0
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

    def close(self, bint implicit, bint repair):
        """Finish every state, and make its graph well formed.

        Implicit units are kept only with `implicit`. With `repair`, one also fills each missing main relation.
        """
        cdef size_t sentence
        with nogil:
            self.rows.count = 0
            for sentence in range(self.states.size()):
                self.states[sentence].finished = True
                close(&self.states[sentence], self.system.inventory.labels)
                if not implicit:
                    self.states[sentence].implicits.clear()
                elif repair:
                    add_main_relations(&self.states[sentence], &self.system.inventory)

    def confidence_features(self):
        """For each closed state, a row of features per edge. An edge that cannot be wrong has zeros."""
        cdef Draft draft
        cdef Evidence evidence
        cdef const Built* built
        cdef Categories categories
        cdef float[:, ::1] rows
        cdef size_t sentence, index
        cdef list arrays = []
        for sentence in range(self.states.size()):
            write_graph(&self.states[sentence], &draft)
            gather_evidence(&self.states[sentence], &evidence)
            arrays.append(np.zeros((draft.edges.size(), self.system.calibration.edge.size()), np.float32))
            rows = arrays[sentence]
            for index in range(draft.edges.size()):
                built = &draft.edges[index]
                if is_rated(built):
                    categories = self.system.inventory.labels[built.edge.label].categories
                    describe_edge(&self.states[sentence], &evidence, built, categories, &rows[index, 0], rows.shape[1])
        return arrays

    def graphs(self):
        """Each closed state's edges, unit kinds, confidence and edge confidences. This empties the batch."""
        cdef Draft draft
        cdef Evidence evidence
        cdef vector[Edge] edges
        cdef vector[uint8_t] kinds
        cdef vector[float] confidences, edge_confidences
        cdef vector[Py_ssize_t] edge_ends, kind_ends
        cdef State* state
        cdef size_t sentence, index
        with nogil:
            edge_ends.push_back(0)
            kind_ends.push_back(0)
            for sentence in range(self.states.size()):
                state = &self.states[sentence]
                write_graph(state, &draft)
                gather_evidence(state, &evidence)
                kinds.insert(kinds.end(), draft.kinds.begin(), draft.kinds.end())
                for index in range(draft.edges.size()):
                    edges.push_back(draft.edges[index].edge)
                edge_confidences.resize(edges.size())
                confidences.push_back(
                    rate_graph(
                        state, &draft, self.system.inventory.labels, &self.system.calibration, &evidence,
                        edge_confidences.data() + edge_ends.back(),
                    )
                )
                edge_ends.push_back(edges.size())
                kind_ends.push_back(kinds.size())
            self.rows.count = 0
            self.states.clear()  # now, so that their memory is not freed with the GIL held
        all_edges = copy_out(edges.data(), (edges.size(), sizeof(Edge) // sizeof(int)), np.int32)
        all_confidences = copy_out(edge_confidences.data(), (edges.size(),), np.float32)
        cdef list graphs = []
        for sentence in range(confidences.size()):
            own = slice(edge_ends[sentence], edge_ends[sentence + 1])
            own_kinds = (<char*>kinds.data())[kind_ends[sentence]:kind_ends[sentence + 1]]
            # Copies, since a view would keep the whole batch in memory for as long as one graph is.
            graphs.append((all_edges[own].copy(), own_kinds, confidences[sentence], all_confidences[own].copy()))
        return graphs
