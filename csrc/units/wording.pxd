# The tokens of a graph as text: what kind each is, and the string that some of them make.

from libcpp.algorithm cimport sort, unique
from libcpp.vector cimport vector

# What a token is, as bits.
cdef enum:
    WORD = 1
    STOP_OR_COMMA = 2
    SENTENCE_END = 4
    NEGATION = 8
    NEGATIVE_LINK = 16  # a negation only as a linker, connector or relator
    DISJUNCTION = 32


cdef struct Token:
    int kind
    Py_ssize_t start, end  # in the line that `read_tokens` gives


cdef inline str read_tokens(vector[Token]& tokens, sentence, dict word_kinds):
    """Describe the tokens, and join them with a space wherever the source has anything between two."""
    cdef bytes punctuation = sentence.punctuation
    cdef list parts = []
    cdef str token
    cdef int kind
    cdef Py_ssize_t start, end, last_end = 0, length = 0
    offsets = sentence.anchored()[1]
    if not len(punctuation) == len(offsets) == len(sentence.tokens):
        raise ValueError("a sentence needs a punctuation flag and offsets for each token")
    for token, (start, end) in zip(sentence.tokens, offsets):
        if parts and start != last_end:
            parts.append(" ")
            length += 1
        kind = stop_kind(token)
        if not punctuation[tokens.size()]:
            kind |= WORD | <int>word_kinds.get(token.lower(), 0)
        tokens.push_back(Token(kind, length, length + len(token)))
        parts.append(token)
        length += len(token)
        last_end = end
    return "".join(parts)


cdef inline int stop_kind(str token) except -1:
    cdef int kind = STOP_OR_COMMA
    cdef Py_UCS4 character
    for character in token:
        if character in ".!?…":
            kind |= SENTENCE_END
        elif character not in ",;:":
            return 0
    return kind


cdef inline void put_in_order(vector[int]& positions) noexcept:
    sort(positions.begin(), positions.end())
    positions.erase(unique(positions.begin(), positions.end()), positions.end())


cdef inline bint has_word_between(vector[Token]& tokens, int before, int after) noexcept:
    cdef int position
    for position in range(before + 1, after):
        if tokens[position].kind & WORD:
            return True
    return False


cdef inline str unit_text(str line, vector[Token]& tokens, vector[int]& positions, str gap):
    """Just these tokens, less stops and commas at the ends. `gap` stands where other words lie between them."""
    cdef int place, first = 0, last, start
    cdef list parts = []
    put_in_order(positions)
    last = <int>positions.size() - 1
    while first <= last and tokens[positions[first]].kind & STOP_OR_COMMA:
        first += 1
    if first > last:
        first = 0
    else:
        while tokens[positions[last]].kind & STOP_OR_COMMA:
            last -= 1
    start = first
    for place in range(first, last + 1):
        if place == last or positions[place + 1] != positions[place] + 1:
            parts.append(line[tokens[positions[start]].start : tokens[positions[place]].end])
            if place < last:
                parts.append(gap if has_word_between(tokens, positions[place], positions[place + 1]) else " ")
            start = place + 1
    return "".join(parts)


cdef inline str running_text(str line, vector[Token]& tokens, vector[int]& positions):
    """The stretches of the line that these tokens make up, with the punctuation inside each wherever it hangs."""
    cdef int position, first = -1, last = -1
    cdef list stretches = []
    put_in_order(positions)
    for position in positions:
        if tokens[position].kind & (STOP_OR_COMMA | WORD) == STOP_OR_COMMA:
            continue
        if first >= 0 and has_word_between(tokens, last, position):
            stretches.append(line[tokens[first].start : tokens[last].end])
            first = -1
        first, last = position if first < 0 else first, position
    if first >= 0:
        stretches.append(line[tokens[first].start : tokens[last].end])
    return " ".join(stretches)
