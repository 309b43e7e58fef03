"""The best pieces of a word under a unigram model (Kudo 2018).

It gives the same pieces as the tokenizers library, in a tenth of the memory, and is quicker to load and to call.
"""

from libc.stdint cimport uint8_t
from libc.string cimport memchr
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.utility cimport pair
from libcpp.vector cimport vector

cdef enum:
    LONGEST_PIECE = 1000  # bytes, which bounds the depth of the trie
    UNKNOWN_PENALTY = 10  # an unknown character scores so much below the worst piece

cdef struct Node:
    # A node of the trie of the pieces' bytes. Its children are consecutive.
    int piece  # or -1
    int first_child, children

cdef struct Path:
    # The best way to cut a word up to some byte, by its last piece.
    double score
    int start, piece

ctypedef pair[string, int] Piece


cdef class Unigram:
    """A vocabulary of scored pieces."""

    cdef vector[Node] nodes
    cdef vector[uint8_t] labels  # for each node, the byte that leads to it
    cdef vector[double] scores
    cdef int unknown
    cdef double unknown_score

    def __cinit__(self, list vocabulary not None, int unknown):
        """`vocabulary` has a piece and its score for each ID."""
        cdef vector[Piece] pieces
        cdef double score, worst = float("inf")
        cdef bytes spelling
        if not 0 <= unknown < len(vocabulary):
            raise ValueError("the unknown piece is not in the vocabulary")
        for piece, score in vocabulary:
            spelling = (<str?>piece).encode()
            if len(spelling) > LONGEST_PIECE:
                raise ValueError(f"a piece has over {LONGEST_PIECE} bytes")
            pieces.push_back(Piece(spelling, self.scores.size()))
            self.scores.push_back(score)
            worst = min(worst, score)
        self.unknown, self.unknown_score = unknown, worst - <int>UNKNOWN_PENALTY
        sort(pieces.begin(), pieces.end())
        self.nodes.push_back(Node(-1, 0, 0))
        self.labels.push_back(0)
        self.grow(0, 0, pieces, 0, pieces.size())

    cdef int grow(self, int node, size_t depth, vector[Piece]& pieces, int start, int end) except -1:
        """Add the nodes below one, for a range of the sorted pieces that all pass through it."""
        cdef int place, child, first
        while start < end and pieces[start].first.size() == depth:
            self.nodes[node].piece = pieces[start].second  # of two equal pieces the later counts
            start += 1
        child = self.nodes[node].first_child = self.nodes.size()
        for place in range(start, end):
            if place == start or pieces[place].first[depth] != pieces[place - 1].first[depth]:
                self.nodes.push_back(Node(-1, 0, 0))
                self.labels.push_back(pieces[place].first[depth])
                self.nodes[node].children += 1
        first = start
        for place in range(start + 1, end + 1):
            if place == end or pieces[place].first[depth] != pieces[first].first[depth]:
                self.grow(child, depth + 1, pieces, first, place)
                child, first = child + 1, place
        return 0

    cdef int child(self, int node, uint8_t label) noexcept:
        """The node that a byte leads to, or 0."""
        cdef const uint8_t* labels = self.labels.data()
        cdef const void* found = memchr(labels + self.nodes[node].first_child, label, self.nodes[node].children)
        return <const uint8_t*>found - labels if found else 0

    def pieces(self, str word not None):
        """The IDs of a word's pieces, by Viterbi's algorithm. A run of unknown characters is one piece."""
        cdef bytes encoded = word.encode()
        cdef const uint8_t* text = encoded
        cdef int start = 0, following, end, node, piece, length = len(encoded)
        cdef bint is_known
        cdef vector[Path] paths = vector[Path](length + 1, Path(0, -1, -1))
        while start < length:
            following = start + 1
            while following < length and text[following] & 0xC0 == 0x80:  # the rest of a character
                following += 1
            node, is_known = 0, False
            for end in range(start + 1, length + 1):
                node = self.child(node, text[end - 1])
                if not node:
                    break
                piece = self.nodes[node].piece
                if piece >= 0:
                    offer(&paths[end], Path(paths[start].score + self.scores[piece], start, piece))
                    is_known |= end == following
            if not is_known:
                offer(&paths[following], Path(paths[start].score + self.unknown_score, start, self.unknown))
            start = following
        cdef list found = []
        piece = -1
        while length:
            if not paths[length].piece == piece == self.unknown:
                found.append(paths[length].piece)
            piece, length = paths[length].piece, paths[length].start
        found.reverse()
        return found


cdef inline void offer(Path* best, Path path) noexcept:
    """A tie goes to the path that was found first."""
    if best.start < 0 or path.score > best.score:
        best[0] = path
