"""From a Graph to labelled brackets, in time that is linear in the graph and the line."""

cimport cython
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from libcpp.string cimport string
from libcpp.vector cimport vector

from adjacency cimport NONE, Edge, Groups, add_to_group, clear_groups, copy_edges
from graph cimport IMPLICIT, PRIMARY, PUNCTUATION, REMOTE, forms_tree
from text_buffer cimport add_number

from tupa_fast.graph import NotATreeError

cdef enum:
    UNKNOWN = -2
    LONGEST_MENTION = 8  # in tokens, of which the ellipsis is one

cdef struct Node:
    Py_ssize_t parent, label  # of its primary edge
    Py_ssize_t holder  # the nearest unit above it that has brackets
    Py_ssize_t parts, closed_parts  # runs of adjacent tokens
    Py_ssize_t number  # from 1, once a discontinuous unit has been opened
    bint is_open

# As much of a node's tokens as a mention shows.
cdef struct Excerpt:
    int count  # stops at one more than fits
    Py_ssize_t start[LONGEST_MENTION]
    Py_ssize_t last

cdef enum Action:
    OPEN, TOKEN, CLOSE

cdef struct Event:
    Action action
    Py_ssize_t node


def bracket_line(graph):
    """A graph's brackets, with control characters still unescaped."""
    return Writer(graph).write()


@cython.final
cdef class Writer:
    """Writes one graph. A mention stands for a remote or implicit child, which has no tokens in its parent."""

    cdef tuple tokens, labels
    cdef bytes kinds
    cdef Py_ssize_t root  # which is also the number of tokens
    cdef vector[Edge] edges
    cdef vector[Node] nodes
    cdef vector[Event] events
    cdef vector[Excerpt] excerpts
    cdef Groups before, after  # for each unit, the edges that are mentioned before and after its other children
    cdef vector[Py_UCS4] line

    def __cinit__(self, graph):
        cdef const int[:, :] edges = graph.edges
        cdef Edge edge
        self.tokens, self.labels, self.kinds = tuple(graph.tokens), tuple(graph.labels), bytes(graph.unit_kinds)
        self.root = len(self.tokens)
        copy_edges(self.edges, edges, self.root, len(self.kinds), len(self.labels))
        if not forms_tree(edges, self.root, len(self.kinds)):
            raise NotATreeError(graph)
        self.nodes.assign(self.root + len(self.kinds), Node(NONE, NONE, UNKNOWN, 0, 0, 0, False))
        for edge in self.edges:
            if edge.kind == PRIMARY:
                self.nodes[edge.child].parent, self.nodes[edge.child].label = edge.parent, edge.label

    cdef str write(self):
        cdef Py_ssize_t numbered = 0
        cdef Event event
        cdef Node* node
        self.find_holders()
        self.find_events()
        self.find_excerpts()
        self.place_mentions()
        self.line.reserve(4 * self.events.size())
        self.add_mentions(self.before, self.root)
        for event in self.events:
            node = &self.nodes[event.node]
            if event.action == TOKEN:
                self.add_word(self.tokens[event.node])
            elif event.action == OPEN:
                self.add_opening(node.label)
                if node.parts > 1:
                    if not node.number:
                        numbered += 1
                        node.number = numbered
                    self.add_part_number(node.number)
                if not node.closed_parts:
                    self.add_mentions(self.before, event.node)
            else:
                node.closed_parts += 1
                if node.closed_parts == node.parts:
                    self.add_mentions(self.after, event.node)
                self.line.push_back("]")
        self.add_mentions(self.after, self.root)
        if self.line.empty():
            return ""
        # Each token and opening bracket has a space before it, which the first doesn't need.
        return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, self.line.data() + 1, self.line.size() - 1)

    cdef inline bint is_kind(self, Py_ssize_t unit, char kind) noexcept:
        return self.kinds[unit - self.root] == kind

    cdef int find_holders(self) except -1:
        """The root and punctuation units have no brackets. A chain of those is climbed only once."""
        cdef vector[Py_ssize_t] chain
        cdef Py_ssize_t start, node, holder
        for start in range(<Py_ssize_t>self.nodes.size()):
            node, holder = start, self.nodes[start].holder
            while holder == UNKNOWN:
                chain.push_back(node)
                node = self.nodes[node].parent
                if node == NONE or node == self.root:
                    holder = NONE
                else:
                    holder = self.nodes[node].holder if self.is_kind(node, PUNCTUATION) else node
            for node in chain:
                self.nodes[node].holder = holder
            chain.clear()
        return 0

    cdef int find_events(self) except -1:
        """List the tokens in order, with each unit opened and closed around each run of its tokens."""
        cdef vector[Py_ssize_t] entered
        cdef Py_ssize_t token, unit, innermost = NONE
        self.events.reserve(2 * self.nodes.size())
        for token in range(self.root):
            unit = self.nodes[token].holder
            while unit != NONE and not self.nodes[unit].is_open:
                entered.push_back(unit)
                unit = self.nodes[unit].holder
            self.close_up_to(innermost, unit)
            while not entered.empty():
                unit = entered.back()
                entered.pop_back()
                self.nodes[unit].is_open = True
                self.nodes[unit].parts += 1
                self.events.push_back(Event(OPEN, unit))
            self.events.push_back(Event(TOKEN, token))
            innermost = self.nodes[token].holder
        return self.close_up_to(innermost, NONE)

    cdef int close_up_to(self, Py_ssize_t unit, Py_ssize_t ancestor) except -1:
        while unit != ancestor:
            self.nodes[unit].is_open = False
            self.events.push_back(Event(CLOSE, unit))
            unit = self.nodes[unit].holder
        return 0

    cdef int find_excerpts(self) except -1:
        """Each climb stops at a unit that needs nothing more, since then neither do its ancestors."""
        cdef Excerpt* excerpt
        cdef Py_ssize_t token, unit
        self.excerpts.resize(len(self.kinds))
        for unit in range(len(self.kinds)):
            self.excerpts[unit].count, self.excerpts[unit].last = 0, NONE
        for token in range(self.root):
            unit = self.nodes[token].parent
            while unit != NONE and self.excerpt(unit).count <= LONGEST_MENTION:
                excerpt = self.excerpt(unit)
                if excerpt.count < LONGEST_MENTION:
                    excerpt.start[excerpt.count] = token
                excerpt.count += 1
                unit = self.nodes[unit].parent
        for token in reversed(range(self.root)):
            unit = self.nodes[token].parent
            while unit != NONE and self.excerpt(unit).last == NONE:
                self.excerpt(unit).last = token
                unit = self.nodes[unit].parent
        return 0

    cdef inline Excerpt* excerpt(self, Py_ssize_t unit) noexcept:
        return &self.excerpts[unit - self.root]

    cdef int place_mentions(self) except -1:
        """A mention goes first if it precedes all of its unit's other children in reading order, and otherwise last."""
        cdef Groups by_start  # edges by their child's first token, with the children that have none at the end
        cdef vector[bint] has_child = vector[bint](self.nodes.size(), False)
        cdef Py_ssize_t index, start, unit
        cdef Edge edge
        clear_groups(&by_start, self.root + 1, self.edges.size())
        clear_groups(&self.before, self.nodes.size(), self.edges.size())
        clear_groups(&self.after, self.nodes.size(), self.edges.size())
        for index in range(<Py_ssize_t>self.edges.size()):
            unit = self.edges[index].child
            if unit >= self.root:
                add_to_group(&by_start, self.excerpt(unit).start[0] if self.excerpt(unit).count else self.root, index)
        for start in range(self.root + 1):
            index = by_start.first[start]
            while index != NONE:
                edge = self.edges[index]
                if edge.kind == REMOTE or self.is_kind(edge.child, IMPLICIT):
                    add_to_group(&self.after if has_child[edge.parent] else &self.before, edge.parent, index)
                else:
                    has_child[edge.parent] = True
                index = by_start.next[index]
        return 0

    cdef int add_mentions(self, const Groups& mentions, Py_ssize_t unit) except -1:
        cdef Py_ssize_t index = mentions.first[unit]
        while index != NONE:
            self.add_opening(self.edges[index].label)
            if self.edges[index].kind == REMOTE:
                self.line.push_back("*")
            self.add_excerpt(self.excerpt(self.edges[index].child))
            self.line.push_back("]")
            index = mentions.next[index]
        return 0

    cdef int add_excerpt(self, const Excerpt* excerpt) except -1:
        cdef bint is_cut = excerpt.count > LONGEST_MENTION
        cdef int index
        for index in range(LONGEST_MENTION - 2 if is_cut else excerpt.count):
            self.add_word(self.tokens[excerpt.start[index]])
        if is_cut:
            self.add_word("…")
            self.add_word(self.tokens[excerpt.last])
        elif not excerpt.count:
            self.add_word("∅")
        return 0

    cdef int add_opening(self, Py_ssize_t label) except -1:
        """A loose unit, such as TUPA can leave, has no label."""
        cdef bint is_first = True
        self.line.push_back(" ")
        self.line.push_back("[")
        for category in () if label == NONE else self.labels[label]:
            if not is_first:
                self.line.push_back("+")
            self.add_escaped(category)
            is_first = False
        return 0

    cdef int add_part_number(self, Py_ssize_t number) except -1:
        cdef string digits
        add_number(digits, number)
        self.line.push_back("#")
        for digit in digits:
            self.line.push_back(digit)
        return 0

    cdef int add_word(self, word) except -1:
        self.line.push_back(" ")
        return self.add_escaped(word)

    cdef int add_escaped(self, text) except -1:
        cdef Py_UCS4 character
        if not isinstance(text, str):
            raise TypeError(f"tokens and categories are strings, not {type(text).__name__}")
        for character in <str>text:
            if character in "[]\\":
                self.line.push_back("\\")
            self.line.push_back(character)
        return 0
