# Tokens around a stop that the network misjudges, and that are shown to it in a form that it knows better.

from libcpp.vector cimport vector

from doubtful_gaps cimport is_common_opener
from shapes cimport CAPITALISED_WORD, FULL_STOP, LOWER_WORD, SMALL_LETTER, SPACED, TOUCHING, Token, is_stop, is_word

cdef enum:
    COMMON_LETTERS = 200  # a letter that is among so many commonest words is a word itself


cdef inline void repair_stops(vector[Token]& tokens) noexcept nogil:
    cdef Py_ssize_t gap, count = tokens.size()
    for gap in range(2, count):
        if is_stop(tokens[gap - 1].shape):
            if lacks_space(tokens, gap):
                tokens[gap].gap = SPACED
            if follows_one_letter_word(tokens, gap):
                tokens[gap - 2].shape = LOWER_WORD


cdef inline bint lacks_space(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether the stop before this token is like that of "great.We will", and not like that of "Node.Js"."""
    if tokens[gap].gap != TOUCHING or not is_common_opener(tokens[gap]):
        return False
    if gap + 1 < <Py_ssize_t>tokens.size() and tokens[gap + 1].shape == FULL_STOP:  # an initial, or a dotted name
        return False
    return is_word(tokens[gap - 2].shape) and tokens[gap - 2].width > 1


cdef inline bint follows_one_letter_word(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Such a word between a small word and a name is no initial, as in "Il y en a. Pierre arrive."."""
    cdef const Token* letter = &tokens[gap - 2]
    if letter.shape != SMALL_LETTER or letter.gap != SPACED or not 0 < letter.word.row <= COMMON_LETTERS:
        return False
    return gap > 2 and tokens[gap - 3].shape == LOWER_WORD and tokens[gap].shape == CAPITALISED_WORD
