"""The best pieces of a plain word under a unigram model (Kudo 2018), several times faster than through the library."""

from libc.stdint cimport uint8_t
from libcpp.map cimport map
from libcpp.string cimport string
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cdef enum:
    LONGEST_WORD = 63
    ALPHABET = 256  # Latin-1, where 0 stands for the mark of a word's start
    WORD_START = 0x2581

cdef struct Node:
    # A node of the trie of pieces. Its children are consecutive, in the order of their characters.
    double score
    int piece  # or -1
    int first_child, children

ctypedef pair[string, Node] Piece


cdef class Unigram:
    """Cuts the words that consist of certain characters, here called plain."""

    cdef vector[Node] nodes
    cdef vector[uint8_t] labels  # for each node, the character that leads to it
    cdef bint is_plain[ALPHABET]

    def __cinit__(self, vocabulary, str characters not None):
        """`vocabulary` has a piece and its score for each ID."""
        cdef Py_UCS4 character
        cdef Piece entry
        cdef map[string, Node] pieces
        cdef vector[Piece] in_order
        for character in characters:
            if not 0 < <int>character < ALPHABET:
                raise ValueError("only Latin-1 characters can be plain")
            self.is_plain[<int>character] = True
        for number, (piece, score) in enumerate(vocabulary):
            entry.first.clear()
            for character in <str?>piece:
                if <int>character != WORD_START and not self.accepts(character):
                    break
                entry.first.push_back(0 if <int>character == WORD_START else <char>character)
            else:
                entry.second = Node(score, number, 0, 0)
                pieces[entry.first] = entry.second  # of two equal pieces the later counts, as in the library
        for entry in pieces:
            in_order.push_back(entry)
        self.nodes.push_back(Node(0, -1, 0, 0))
        self.labels.push_back(0)
        self.grow(0, 0, in_order, 0, in_order.size())

    cdef inline bint accepts(self, Py_UCS4 character) noexcept:
        return <int>character < ALPHABET and self.is_plain[<int>character]

    cdef int grow(self, int node, size_t depth, vector[Piece]& pieces, int start, int end) except -1:
        """Add the nodes below one, for a range of the sorted pieces that all pass through it."""
        cdef vector[int] starts
        cdef int place, child
        if start < end and pieces[start].first.size() == depth:
            self.nodes[node] = pieces[start].second
            start += 1
        self.nodes[node].first_child = self.nodes.size()
        for place in range(start, end if depth <= LONGEST_WORD else start):
            if place == start or pieces[place].first[depth] != pieces[place - 1].first[depth]:
                starts.push_back(place)
                self.nodes.push_back(Node(0, -1, 0, 0))
                self.labels.push_back(pieces[place].first[depth])
        self.nodes[node].children = starts.size()
        starts.push_back(end)
        for child in range(self.nodes[node].children):
            self.grow(self.nodes[node].first_child + child, depth + 1, pieces, starts[child], starts[child + 1])
        return 0

    cdef int child(self, int node, uint8_t label) noexcept:
        """The node that a character leads to, or 0."""
        cdef int place, first = self.nodes[node].first_child
        for place in range(first, first + self.nodes[node].children):
            if self.labels[place] == label:
                return place
        return 0

    def pieces(self, token not None):
        """A word's pieces, less the mark of its start if that is a piece by itself. None unless the word is plain."""
        cdef uint8_t word[LONGEST_WORD + 1]
        cdef double scores[LONGEST_WORD + 2]
        cdef int starts[LONGEST_WORD + 2]
        cdef int pieces[LONGEST_WORD + 2]
        cdef double score
        cdef int start, end, node, length = 1
        cdef Py_UCS4 character
        if not 0 < len(token) <= LONGEST_WORD:
            return None
        word[0] = scores[0] = 0
        for character in str(token):
            if not self.accepts(character):
                return None
            word[length] = <uint8_t>character
            length += 1
        for end in range(length + 1):
            starts[end] = -1
        # Viterbi. A tie goes to the path that was found first, as in the library.
        for start in range(length):
            node = 0
            for end in range(start + 1, length + 1):
                node = self.child(node, word[end - 1])
                if not node:
                    break
                score = scores[start] + self.nodes[node].score
                if self.nodes[node].piece >= 0 and (starts[end] < 0 or score > scores[end]):
                    scores[end], starts[end], pieces[end] = score, start, self.nodes[node].piece
            if starts[start + 1] < 0:  # only the library knows what to do with an unknown character
                return None
        found = []
        while length > 1:
            found.append(pieces[length])
            length = starts[length]
        found.reverse()
        return found
