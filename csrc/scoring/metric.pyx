"""Counting for the SemEval-2019 metric: the yields that two normalised graphs share."""

cimport cython
from libc.stdint cimport uint64_t
from libcpp.algorithm cimport binary_search, lower_bound, sort, unique
from libcpp.map cimport map
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from editable cimport (
    F, F_LABEL, LA, LR, PUNCTUATION_TOKEN, TERMINAL, U, WORD_TOKEN, Edge, Editable, Label, add_node, by_number, link,
    plain_label, primary_edge, units, unlink,
)
from graph cimport IMPLICIT, ORDINARY, PUNCTUATION, REMOTE, check_edges
from normalise cimport normalise

cdef tuple NAMED = ("Terminal", "U", "H", "F", "C", "A", "P", "S", "L", "G", "LA", "LR")
cdef list NAMED_LABELS = [(name,) for name in NAMED]

# A set of words, as the sum of 128 pseudo-random bits for each. Its size does not grow with a passage.
ctypedef pair[uint64_t, uint64_t] Yield
ctypedef pair[Yield, int] Item  # with a category

cdef struct Counts:
    long long matched, guessed, gold


cdef inline uint64_t scramble(uint64_t value) noexcept:
    """SplitMix64 (Steele et al. 2014)."""
    value = (value + 1) * 0x9E3779B97F4A7C15ULL
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ULL
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBULL
    return value ^ (value >> 31)


cdef vector[Yield] yields(Editable* graph):
    cdef vector[Yield] found = vector[Yield](graph.nodes.size())
    cdef vector[int] pending
    cdef int token, node, parent
    for token in range(graph.length):
        if graph.nodes[token].kind == WORD_TOKEN:
            graph.search += 1
            pending.push_back(token)
        while not pending.empty():
            node = pending.back()
            pending.pop_back()
            for edge in graph.nodes[node].incoming:
                parent = graph.edges[edge].parent
                if not (graph.edges[edge].remote or graph.nodes[parent].kind == PUNCTUATION or graph.nodes[parent].reached == graph.search):
                    graph.nodes[parent].reached = graph.search
                    found[parent].first += scramble(2 * token)
                    found[parent].second += scramble(2 * token + 1)
                    pending.push_back(parent)
    return found


cdef map[Yield, int] functions(Editable* graph):
    """The primary edges into F units, by yield."""
    cdef vector[Yield] words = yields(graph)
    cdef map[Yield, int] found
    cdef int edge
    for unit in by_number(graph, units(graph)):
        edge = primary_edge(graph, unit)
        if edge >= 0 and graph.edges[edge].label.first == F:
            found[words[unit]] = edge
    return found


cdef int hang_from_root(Editable* graph, int edge) except -1:
    unlink(graph, edge)
    return link(graph, graph.length, graph.edges[edge].child, plain_label(F_LABEL), False)


cdef int move_shared_functions(Editable* guessed, Editable* gold) except -1:
    """Where both graphs have the same F unit, its place in the tree is not scored."""
    cdef map[Yield, int] ours = functions(guessed), theirs = functions(gold)
    cdef pair[Yield, int] function
    for function in ours:
        if theirs.count(function.first):
            hang_from_root(guessed, function.second)
            hang_from_root(gold, theirs[function.first])
    return 0


cdef vector[Item] implicit_edges(Editable* graph):
    """For each implicit unit, its parent's yield and its label's number, sorted."""
    cdef vector[Item] found
    cdef vector[Yield] words
    cdef int edge
    for unit in units(graph):
        edge = primary_edge(graph, unit) if graph.nodes[unit].kind == IMPLICIT else -1
        if edge >= 0:
            if words.empty():
                words = yields(graph)
            found.push_back(Item(words[graph.edges[edge].parent], graph.edges[edge].label.number))
    sort(found.begin(), found.end())
    return found


cdef vector[Yield] distinct_yields(const vector[Item]& items):
    """`items` are sorted."""
    cdef vector[Yield] found
    cdef size_t index
    for index in range(items.size()):
        if found.empty() or found.back() != items[index].first:
            found.push_back(items[index].first)
    return found


@cython.final
cdef class Comparison:
    """The counts of matched, guessed and gold edges for a guessed graph and its gold one."""

    cdef dict numbers  # of labels
    cdef vector[vector[int]] categories  # of each label
    cdef readonly list edges
    """Labeled and unlabeled counts, for primary and then for remote edges."""
    cdef readonly dict by_category
    cdef readonly tuple implicit
    """Counts of implicit units, which match by their parent's yield and a shared category."""

    def __cinit__(self, guessed, gold):
        cdef Editable ours, theirs
        cdef vector[Yield] our_words, their_words
        cdef vector[Counts] tallies
        cdef Counts tally
        self.numbers = {}
        for label in NAMED_LABELS:
            self.number(label)
        self.load(&ours, guessed)
        self.load(&theirs, gold)
        self.implicit = self.count_implicit(implicit_edges(&ours), implicit_edges(&theirs))
        normalise(&ours)
        normalise(&theirs)
        move_shared_functions(&ours, &theirs)
        our_words, their_words = yields(&ours), yields(&theirs)
        tallies = vector[Counts](self.categories.size(), Counts(0, 0, 0))
        self.edges = [
            self.count(self.items(&ours, our_words, remote), self.items(&theirs, their_words, remote), tallies)
            for remote in range(2)
        ]
        self.by_category = {}
        for label, number in self.numbers.items():
            tally = tallies[number]
            if tally.guessed or tally.gold:
                self.by_category[label[0]] = tally.matched, tally.guessed, tally.gold

    cdef int number(self, tuple label) except -1:
        cdef vector[int] categories
        number = self.numbers.get(label)
        if number is None:
            if not label:
                raise ValueError("a label needs a category")
            for category in label:
                categories.push_back(self.number((category,)) if len(label) > 1 else len(self.numbers))
            number = self.numbers[label] = len(self.numbers)
            self.categories.push_back(categories)
        return number

    cdef Label describe(self, tuple categories):
        cdef int number = self.number(categories)
        cdef Label label = Label(number, self.categories[number][0], 0, 0)
        for category in self.categories[number]:
            label.named |= 1 << category if category < len(NAMED) else 0
        label.first = 1 << label.first_number if label.first_number < len(NAMED) else 0
        return label

    cdef int load(self, Editable* editable, graph) except -1:
        cdef const int[:, :] edges = graph.edges
        cdef vector[Label] labels
        cdef Py_ssize_t row
        cdef unsigned char kind
        editable.length, editable.search = len(graph.sentence.punctuation), 0
        editable.nodes.reserve(2 * editable.length + len(graph.unit_kinds))
        for kind in <bytes?>graph.sentence.punctuation:
            add_node(editable, editable.nodes.size() - editable.length, PUNCTUATION_TOKEN if kind else WORD_TOKEN)
        for number, kind in zip(graph.unit_numbers(), graph.unit_kinds, strict=True):
            add_node(editable, number, kind)
        editable.edges.reserve(edges.shape[0] + editable.length)
        for label in graph.labels:
            labels.push_back(self.describe(tuple(label)))
        check_edges(edges, editable.length, editable.nodes.size() - editable.length, labels.size())
        for row in range(edges.shape[0]):
            link(editable, edges[row, 0], edges[row, 1], labels[edges[row, 2]], edges[row, 3] == REMOTE)
        return 0

    cdef vector[Item] items(self, Editable* graph, const vector[Yield]& words, bint remote):
        """Each distinct yield with each of its categories, sorted."""
        cdef vector[Item] found
        cdef const Edge* edge
        for unit in units(graph):
            for number in graph.nodes[unit].incoming:
                edge = &graph.edges[number]
                if graph.nodes[unit].kind == ORDINARY and edge.remote == remote and not edge.label.first & (TERMINAL | U | LA | LR):
                    for category in self.categories[edge.label.number]:
                        found.push_back(Item(words[unit], category))
        sort(found.begin(), found.end())
        found.erase(unique(found.begin(), found.end()), found.end())
        return found

    cdef bint share_category(self, int first, int second):
        for ours in self.categories[first]:
            for theirs in self.categories[second]:
                if ours == theirs:
                    return True
        return False

    cdef tuple count_implicit(self, vector[Item] found, vector[Item] wanted):
        cdef vector[bint] taken = vector[bint](wanted.size(), False)
        cdef size_t index
        cdef int matched = 0
        for item in found:
            index = lower_bound(wanted.begin(), wanted.end(), Item(item.first, 0)) - wanted.begin()
            while index < wanted.size() and wanted[index].first == item.first:
                if not taken[index] and self.share_category(item.second, wanted[index].second):
                    taken[index] = True
                    matched += 1
                    break
                index += 1
        return matched, found.size(), wanted.size()

    cdef tuple count(self, vector[Item] found, vector[Item] wanted, vector[Counts]& tallies):
        cdef vector[Yield] ours = distinct_yields(found), theirs = distinct_yields(wanted)
        cdef vector[Item] matches
        cdef int unlabeled = 0
        for item in wanted:
            tallies[item.second].gold += 1
        for item in found:
            tallies[item.second].guessed += 1
            if binary_search(wanted.begin(), wanted.end(), item):
                tallies[item.second].matched += 1
                matches.push_back(item)
        for words in ours:
            unlabeled += binary_search(theirs.begin(), theirs.end(), words)
        return (distinct_yields(matches).size(), ours.size(), theirs.size()), (unlabeled, ours.size(), theirs.size())
