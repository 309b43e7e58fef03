# A text as the splitter sees it: a row of tokens, each with its shape and the gap before it.

from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

from characters cimport (
    COMBINING, DIGIT, ESCAPED, JOINER, LOWER, NEWLINE, SYMBOL, UPPER, Text, is_alphanumeric, is_gap, is_letter,
)
from lexicon cimport Entry, slot_of, word_key
from token_scanner cimport FRENCH, emoticon_end, token_end

# The order matters: the predicates below test ranges.
cdef enum Shape:
    EDGE  # beyond either end of the text
    LOWER_WORD, CAPITALISED_WORD, UPPER_WORD, CAPITAL_LETTER, SMALL_LETTER, SHORT_NUMBER, YEAR, OTHER_NUMBER
    SMALL_INITIALS, CAPITAL_INITIALS, ADDRESS, OTHER_WORD
    FULL_STOP, QUESTION, EXCLAMATION, ELLIPSIS, UNSPACED_STOP
    COMMA, SEMICOLON, COLON
    CLOSING_BRACKET, OPENING_BRACKET, STRAIGHT_QUOTE, SINGLE_QUOTE, LOW_QUOTE, LEFT_QUOTE, RIGHT_QUOTE
    LEFT_GUILLEMET, RIGHT_GUILLEMET
    HYPHEN, DASH, BULLET, RULE, EMOTICON, FOOTNOTE, OTHER_MARK

cdef enum Gap:
    TOUCHING, SPACED, LINE_BREAK

cdef enum:
    LONGEST_FOOTNOTE = 30
    SUFFIX = 3

cdef struct Token:
    Py_ssize_t start, end
    int column, width  # in characters that take up room
    Entry word
    uint32_t suffix
    uint8_t shape, gap


cdef inline bint is_word(uint8_t shape) noexcept nogil:
    return LOWER_WORD <= shape <= OTHER_WORD


cdef inline bint is_capitalised(uint8_t shape) noexcept nogil:
    return CAPITALISED_WORD <= shape <= CAPITAL_LETTER


cdef inline bint is_stop(uint8_t shape) noexcept nogil:
    return FULL_STOP <= shape <= UNSPACED_STOP


cdef inline bint encloses(uint8_t shape) noexcept nogil:
    """Whether it is a bracket or a quotation mark."""
    return CLOSING_BRACKET <= shape <= RIGHT_GUILLEMET


cdef inline int read_tokens(const Text& text, const vector[Entry]& lexicon, vector[Token]& tokens) except -1 nogil:
    """French rules serve for any language, since they cut the most: at hyphens and after elisions."""
    cdef Token token
    cdef Py_ssize_t place = 0
    cdef int column = 0
    cdef uint8_t gap = LINE_BREAK
    tokens.reserve(text.length // 4 + 1)
    while place < text.length:
        if is_gap(text.kinds[place]):
            if text.kinds[place] == NEWLINE:
                gap, column = LINE_BREAK, 0
            elif text.kinds[place] != ESCAPED:
                gap, column = max(gap, <uint8_t>SPACED), column + 1
            place += 1
            continue
        token.start, token.gap, token.column = place, gap, column
        token.end = footnote_end(text, place) if gap == TOUCHING and follows_stop(tokens) else place
        if token.end > place:
            token.shape, token.width = FOOTNOTE, token.end - place
        else:
            token.end = token_end(text, place, FRENCH)
            if is_letter(text.kinds[place]) and text.characters[token.end - 1] == c".":  # "U.S." may end a sentence
                token.end -= 1
            describe(text, lexicon, token)
            if token.shape == HYPHEN and gap != TOUCHING and follows_stop(tokens):  # typed for the dash of dialogue
                token.shape = DASH
        tokens.push_back(token)
        place, gap, column = token.end, TOUCHING, column + token.width
    return 0


cdef inline bint follows_stop(const vector[Token]& tokens) noexcept nogil:
    """Whether the tokens so far end in a stop after a word, perhaps with a quotation mark or a footnote after it."""
    cdef Py_ssize_t last = <Py_ssize_t>tokens.size() - 1
    if last > 0 and tokens[last].shape == FOOTNOTE:
        return True
    last -= last > 0 and encloses(tokens[last].shape)
    return last > 0 and is_stop(tokens[last].shape) and tokens[last - 1].shape not in (SMALL_LETTER, CAPITAL_LETTER)


cdef inline Py_ssize_t footnote_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """A note in square brackets or in raised digits."""
    cdef Py_ssize_t end = start
    if text.characters[start] == c"[":
        for end in range(start, min(text.length, start + LONGEST_FOOTNOTE)):
            if text.characters[end] == c"]" and text.kinds[end] != ESCAPED:
                return end + 1
        return start
    while text.characters[end] in (0xb9, 0xb2, 0xb3, 0x2070) or 0x2074 <= text.characters[end] <= 0x2079:
        end += 1
    return end


cdef inline void describe(const Text& text, const vector[Entry]& lexicon, Token& token) noexcept nogil:
    """Set a token's shape and width, and a word's entry and suffix."""
    cdef Py_ssize_t place, suffix = token.end
    cdef int width = 0, capitals = 0, letters = 0, digits = 0, dots = 0
    cdef uint8_t kind, first = text.kinds[token.start]
    for place in range(token.end - 1, token.start - 1, -1):
        kind = text.kinds[place]
        width += kind != COMBINING and kind != JOINER
        capitals += kind == UPPER
        letters += is_letter(kind)
        digits += kind == DIGIT
        dots += text.characters[place] == c"."
        if width <= SUFFIX:
            suffix = place
    token.width = width
    if not is_alphanumeric(first):
        token.shape = mark_shape(text, token.start, token.end, letters + digits)
    elif first == DIGIT:
        token.shape = OTHER_NUMBER if digits < width or width > 4 else YEAR if width == 4 else SHORT_NUMBER
    elif dots:
        token.shape = ADDRESS if width > 2 * dots + 2 else CAPITAL_INITIALS if capitals else SMALL_INITIALS
    elif first == UPPER:
        token.shape = CAPITAL_LETTER if width == 1 else UPPER_WORD if 1 < capitals == letters else CAPITALISED_WORD
    elif first == LOWER:
        token.shape = SMALL_LETTER if width == 1 else LOWER_WORD
    else:
        token.shape = OTHER_WORD
    if is_word(token.shape):
        token.word = lexicon[slot_of(lexicon, word_key(text, token.start, token.end))]
        token.suffix = word_key(text, suffix, token.end)


cdef inline Shape mark_shape(const Text& text, Py_ssize_t start, Py_ssize_t end, int alphanumerics) noexcept nogil:
    """The shape of a token that does not start with a letter or a digit."""
    cdef Py_UCS4 first = text.characters[start]
    cdef Py_ssize_t length = end - start
    if emoticon_end(text, start) > start or (text.kinds[start] == SYMBOL and first >= 0x2600):
        return EMOTICON
    if alphanumerics:
        if first == "-":  # a treebank's bracket
            return OPENING_BRACKET if text.characters[start + 1] == c"L" else CLOSING_BRACKET
        return ADDRESS if first in "@#" else LOWER_WORD
    if first == ".":
        return FULL_STOP if length == 1 else ELLIPSIS
    if first == "," or first == ";" or first == ":":
        return COMMA if first == "," else SEMICOLON if first == ";" else COLON
    if first in "?!…":
        return QUESTION if first == "?" else EXCLAMATION if first == "!" else ELLIPSIS
    if first in "。！？؟।":
        return UNSPACED_STOP
    if first in "([{<（「『":
        return OPENING_BRACKET
    if first in ")]}>）」』":
        return CLOSING_BRACKET
    if first == '"':
        return STRAIGHT_QUOTE
    if first in "'’":
        return SINGLE_QUOTE if length == 1 else RIGHT_QUOTE
    if first in "„‚“‘`”":
        return LOW_QUOTE if first in "„‚" else RIGHT_QUOTE if first == "”" else LEFT_QUOTE
    if first in "«‹»›":
        return LEFT_GUILLEMET if first in "«‹" else RIGHT_GUILLEMET
    if length > 2:
        return RULE
    if first in "-–—―":
        return HYPHEN if first == "-" and length == 1 else DASH
    return BULLET if first in "*•▪◦‣·#" else OTHER_MARK
