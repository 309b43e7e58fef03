"""The rules that a valid UCCA graph obeys, checked in linear time."""

cimport cython
from libcpp.vector cimport vector

from adjacency cimport NONE, Edge, Groups, add_to_group, clear_groups, copy_edges
from graph cimport IMPLICIT, LINK, ORDINARY, PRIMARY, PUNCTUATION, REMOTE

# A set of categories is a bit for each one that a rule names, and one more for all the others.
cdef enum:
    TERMINAL = 1 << 0
    U = 1 << 1
    F = 1 << 2
    H = 1 << 3
    L = 1 << 4
    N = 1 << 5
    G = 1 << 6
    R = 1 << 7
    P = 1 << 8
    S = 1 << 9
    OTHER = 1 << 10
    BESIDE_SCENES = H | L | G | R | F | U
    ONCE_PER_CHILD = F | H | L | N

cdef dict BITS = {"Terminal": TERMINAL, "U": U, "F": F, "H": H, "L": L, "N": N, "G": G, "R": R, "P": P, "S": S}

cdef enum:
    TOKEN = -1  # a kind of node, beside the kinds of unit

# The categories of a label, or of several.
cdef struct Categories:
    int present, repeated

cdef enum Visit:
    UNSEEN, ON_PATH, DONE


cdef inline void add_categories(Categories* found, Categories more) noexcept:
    found.repeated |= more.repeated | found.present & more.present
    found.present |= more.present


def find_faults(graph):
    """For each rule that is broken, the number of the node and what is wrong with it."""
    return Validator(graph).check()


@cython.final
cdef class Validator:
    """Checks one graph, which need not be a tree."""

    cdef tuple labels
    cdef bytes kinds
    cdef Py_ssize_t root, nodes  # the root's number is also that of the tokens
    cdef vector[Edge] edges
    cdef Groups incoming, outgoing
    cdef vector[Categories] categories  # of each label that an edge has
    cdef list faults

    def __cinit__(self, graph):
        cdef Py_ssize_t index
        cdef Edge edge
        self.labels, self.kinds, self.faults = tuple(graph.labels), bytes(graph.unit_kinds), []
        self.root = len(graph.tokens)
        self.nodes = self.root + len(self.kinds)
        copy_edges(self.edges, graph.edges, self.root, len(self.kinds), len(self.labels))
        clear_groups(&self.incoming, self.nodes, self.edges.size())
        clear_groups(&self.outgoing, self.nodes, self.edges.size())
        self.categories.assign(len(self.labels), Categories(0, 0))
        for index in range(<Py_ssize_t>self.edges.size()):
            edge = self.edges[index]
            add_to_group(&self.incoming, edge.child, index)
            add_to_group(&self.outgoing, edge.parent, index)
            if not self.categories[edge.label].present:
                for category in self.labels[edge.label]:
                    add_categories(&self.categories[edge.label], Categories(BITS.get(category, OTHER), 0))

    cdef list check(self):
        cdef vector[bint] covers_token = self.covering()
        cdef Py_ssize_t node
        cdef int kind, reached_by
        for node in range(self.nodes):
            kind = TOKEN if node < self.root else <int>self.kinds[node - self.root]
            if kind == LINK:
                continue
            reached_by = self.check_child(node, kind)
            if kind != TOKEN:
                self.check_parent(node, kind, reached_by)
            if not covers_token[node] and kind != IMPLICIT and self.root:
                self.report(node, "covers no token")
        node = self.unit_on_cycle()
        if node != NONE:
            self.report(node, "is on a cycle")
        return self.faults

    cdef int report(self, Py_ssize_t node, str fault) except -1:
        return self.faults.append((node, fault))

    cdef int check_child(self, Py_ssize_t node, int kind) except -1:
        """Check the edges into a node, and return their categories."""
        cdef Categories found = Categories(0, 0)
        cdef Py_ssize_t count = 0, parents = 0, index = self.incoming.first[node]
        while index != NONE:
            count += 1
            parents += self.edges[index].kind == PRIMARY
            add_categories(&found, self.categories[self.edges[index].label])
            index = self.incoming.next[index]
        if node == self.root and count:
            self.report(node, "is the root, yet has a parent")
        if node != self.root and parents != 1:
            self.report(node, f"has {parents} primary parents, not one")
        index = self.incoming.first[node]
        while index != NONE:
            self.check_edge(self.edges[index], kind)
            index = self.incoming.next[index]
        if count > 1 and found.repeated & ONCE_PER_CHILD:
            for category, bit in BITS.items():
                if found.repeated & ONCE_PER_CHILD & <int>bit:
                    self.report(node, f"is reached by two {category} edges")
        return found.present

    cdef int check_edge(self, Edge edge, int kind) except -1:
        """Check that an edge suits the kind of its child."""
        cdef int label = self.categories[edge.label].present
        if (label & TERMINAL != 0) != (kind == TOKEN):
            self.report(edge.child, f"is reached by {self.name(edge)}, but Terminal labels exactly the edges into tokens")
        if (label & U != 0) != (kind == PUNCTUATION):
            self.report(edge.child, f"is reached by {self.name(edge)}, but U labels exactly the edges into punctuation units")
        if edge.kind == REMOTE and (kind not in (ORDINARY, IMPLICIT) or label & F):
            self.report(edge.child, f"cannot be the child of a remote {self.name(edge)} edge")
        return 0

    cdef int check_parent(self, Py_ssize_t unit, int kind, int reached_by) except -1:
        """Check the edges out of a unit."""
        cdef Categories found = Categories(0, 0), label
        cdef Py_ssize_t count = 0, relations = 0, index = self.outgoing.first[unit]
        cdef int outside_scenes = 0  # the categories of the edges that are not H
        cdef bint has_remote = False
        while index != NONE:
            label = self.categories[self.edges[index].label]
            count += 1
            relations += label.present & (P | S) != 0
            outside_scenes |= 0 if label.present & H else label.present
            has_remote |= self.edges[index].kind == REMOTE
            add_categories(&found, label)
            index = self.outgoing.next[index]
        if kind == PUNCTUATION and (count != 1 or found.present != TERMINAL or found.repeated):
            self.report(unit, "is a punctuation unit, so must hold exactly one token")
        if kind == IMPLICIT and count:
            self.report(unit, "is implicit, yet has children")
        if unit == self.root and found.present & ~BESIDE_SCENES:
            self.report(unit, f"is the root, so cannot have a child labelled {self.not_beside_scenes(unit, 0)}")
        if unit == self.root and has_remote:
            self.report(unit, "is the root, so cannot have a remote edge")
        if relations > 1:
            self.report(unit, "has more than one main relation")
        if found.present & H and outside_scenes & ~BESIDE_SCENES:
            self.report(unit, f"has {self.not_beside_scenes(unit, H)} beside H")
        if found.present & L and not found.present & H:
            self.report(unit, "has L but no H")
        if reached_by & F and found.present & ~(TERMINAL | U):
            self.report(unit, "is an F unit, so may hold only tokens and punctuation")
        return 0

    cdef name(self, Edge edge):
        """The edge's first category. A label that was made by hand may have none."""
        return next(iter(self.labels[edge.label]), "")

    cdef not_beside_scenes(self, Py_ssize_t unit, int excused):
        """The alphabetically first category under a unit that cannot stand beside H.

        Edges with an `excused` category are passed over.
        """
        cdef Py_ssize_t label, index = self.outgoing.first[unit]
        found = []
        while index != NONE:
            label = self.edges[index].label
            if not self.categories[label].present & excused:
                found += [category for category in self.labels[label] if not BITS.get(category, OTHER) & BESIDE_SCENES]
            index = self.outgoing.next[index]
        return min(found)

    cdef vector[bint] covering(self):
        """For each node, whether it is a token or primary edges lead from it to one."""
        cdef vector[bint] covers = vector[bint](self.nodes, False)
        cdef vector[Py_ssize_t] pending
        cdef Py_ssize_t token, index
        cdef Edge edge
        for token in range(self.root):
            covers[token] = True
            pending.push_back(token)
            while not pending.empty():
                index = self.incoming.first[pending.back()]
                pending.pop_back()
                while index != NONE:
                    edge = self.edges[index]
                    if edge.kind == PRIMARY and not covers[edge.parent]:
                        covers[edge.parent] = True
                        pending.push_back(edge.parent)
                    index = self.incoming.next[index]
        return covers

    cdef Py_ssize_t unit_on_cycle(self) except -2:
        """The first unit that a depth-first search comes back to, or NONE.

        Nodes are tried in the order in which the edges first name them.
        """
        cdef Groups children
        cdef vector[Visit] visits = vector[Visit](self.nodes, UNSEEN)
        cdef vector[Py_ssize_t] starts, path
        cdef Py_ssize_t first, index, node
        clear_groups(&children, self.nodes, self.edges.size())
        starts.reserve(2 * self.edges.size())
        for first in range(<Py_ssize_t>self.edges.size()):
            index = self.incoming.first[self.edges[first].child]
            if index == first:
                starts.push_back(self.edges[first].child)
                while index != NONE:
                    starts.push_back(self.edges[index].parent)
                    add_to_group(&children, self.edges[index].parent, index)
                    index = self.incoming.next[index]
        for node in starts:
            while True:
                if visits[node] == ON_PATH:
                    return node
                if visits[node] == UNSEEN:
                    visits[node] = ON_PATH
                    path.push_back(node)
                while not path.empty() and children.first[path.back()] == NONE:
                    visits[path.back()] = DONE
                    path.pop_back()
                if path.empty():
                    break
                index = children.first[path.back()]
                children.first[path.back()] = children.next[index]
                node = self.edges[index].child
        return NONE
