# Which gaps between tokens may end a sentence. The network is asked about the doubtful ones.

from libcpp.vector cimport vector

from lexicon cimport USUALLY_CAPITALISED
from shapes cimport (
    ADDRESS, CAPITAL_LETTER, CAPITALISED_WORD, CLOSING_BRACKET, COLON, COMMA, ELLIPSIS, FULL_STOP, LINE_BREAK,
    LOWER_WORD, OPENING_BRACKET, RIGHT_QUOTE, SEMICOLON, TOUCHING, UNSPACED_STOP, UPPER_WORD, Token, is_capitalised,
    is_stop, is_word,
)

cdef enum:
    # A run between two cuts is too long to be taken for one sentence if it has so many words,
    LONG_WITHOUT_MARKS = 35
    WORDS_PER_MARK = 20  # and so many more for each mark in it,
    LONG_IN_ANY_CASE = 120  # or so many tokens.
    COMMON_WORDS = 500  # of the three languages together


cdef inline bint may_start(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether a sentence could start with this token, inside a line."""
    cdef int shape = tokens[gap].shape
    if tokens[gap].gap == TOUCHING or tokens[gap - 1].shape == OPENING_BRACKET:
        return False
    return shape == ELLIPSIS or not (is_stop(shape) or shape in (COMMA, SEMICOLON, COLON, CLOSING_BRACKET))


cdef inline bint follows_mark(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether a sentence could start with this token, after a mark other than a comma."""
    return not is_word(tokens[gap - 1].shape) and tokens[gap - 1].shape != COMMA and may_start(tokens, gap)


cdef inline bint is_marked(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether there is a line break here, or a mark of a kind that often ends a sentence."""
    cdef int before = tokens[gap - 1].shape
    return tokens[gap].gap == LINE_BREAK or not (is_word(before) or before in (COMMA, COLON))


cdef inline bint is_common_opener(const Token& token) noexcept nogil:
    """Whether the token is one of the commonest words, with a capital that no name explains."""
    if token.shape not in (CAPITALISED_WORD, CAPITAL_LETTER) or not 0 < token.word.row <= COMMON_WORDS:
        return False
    return token.word.casing != USUALLY_CAPITALISED or token.shape == CAPITAL_LETTER


cdef inline bint may_start_title(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether a small word is followed by a capital that is as likely to start a title or a name as a sentence."""
    if tokens[gap - 1].shape != LOWER_WORD:
        return False
    return is_capitalised(tokens[gap].shape) and not is_common_opener(tokens[gap])


cdef inline bint surely_starts(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether the token follows a stop of another script, such as "。", which always ends a sentence."""
    cdef Py_ssize_t stop = gap - 1 - (gap > 1 and tokens[gap - 1].shape in (CLOSING_BRACKET, RIGHT_QUOTE))
    cdef int shape = tokens[gap].shape
    return tokens[stop].shape == UNSPACED_STOP and shape not in (UNSPACED_STOP, CLOSING_BRACKET, RIGHT_QUOTE)


cdef inline bint is_doubtful(const vector[Token]& tokens, Py_ssize_t gap) noexcept nogil:
    """Whether there is a line break, a mark, a link or an unexpected capital at the gap before this token."""
    cdef int before = tokens[gap - 1].shape, shape = tokens[gap].shape
    if tokens[gap].gap == LINE_BREAK:
        return True
    if tokens[gap].gap == TOUCHING:  # someone may have left out the space after a stop
        return (
            is_stop(before) and shape in (CAPITALISED_WORD, CAPITAL_LETTER)
            and gap > 1 and tokens[gap - 2].shape in (LOWER_WORD, CAPITALISED_WORD)
        )
    if is_word(shape) and (is_word(before) or before == COMMA) and shape != ADDRESS and before != ADDRESS:
        if not is_capitalised(shape):
            return False
        return (
            tokens[gap].word.casing != USUALLY_CAPITALISED or shape == CAPITAL_LETTER or before in (COMMA, UPPER_WORD)
        )
    return may_start(tokens, gap)


cdef inline bint is_too_long(const vector[Token]& tokens, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Whether every gap in a run of tokens is doubtful."""
    cdef Py_ssize_t place, words = 0, marks = 0
    if not LONG_WITHOUT_MARKS <= end - start < LONG_IN_ANY_CASE:
        return end - start >= LONG_IN_ANY_CASE
    for place in range(start, end):
        words += is_word(tokens[place].shape)
        marks += FULL_STOP <= tokens[place].shape <= COLON
    return words >= LONG_WITHOUT_MARKS + WORDS_PER_MARK * marks
