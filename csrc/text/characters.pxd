# The kinds of character, and a text as arrays that can be scanned without the GIL.

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

cdef extern from *:
    """
    static unsigned char kinds_met[0x110000];
    static unsigned int folded_letters[0x250];
    """
    # Both are filled as characters are met, which saves reading all of Unicode at each start.
    uint8_t kinds_met[0x110000]
    uint32_t folded_letters[0x250]

# The order matters: the predicates below test ranges.
cdef enum Kind:
    SPACE = 1  # also control and format characters
    NEWLINE
    ESCAPED  # part of a terminal's escape sequence, such as a colour code
    JOINER  # a soft hyphen or a zero-width joiner, which is a space unless it is inside a token
    PUNCTUATION_MARK
    SYMBOL
    COMBINING
    DIGIT
    LOWER
    UPPER
    UNCASED

cdef enum:
    PADDING = 8  # spaces at both ends of a Text, so that a scanner may look that far without a check
    LONGEST_ESCAPE = 2000
    ESCAPE = 0x1b
    ZERO_WIDTH_JOINER = 0x200d

cdef struct Text:
    const uint32_t* characters
    const uint8_t* kinds
    Py_ssize_t length

cdef struct TextStorage:
    vector[uint32_t] characters
    vector[uint8_t] kinds


cdef inline bint is_gap(uint8_t kind) noexcept nogil:
    return kind <= JOINER


cdef inline bint is_letter(uint8_t kind) noexcept nogil:
    return kind >= LOWER


cdef inline bint is_alphanumeric(uint8_t kind) noexcept nogil:
    """Accents count, so that it makes no difference whether they are composed with their letters."""
    return kind >= COMBINING


cdef inline bint is_one_of(uint32_t character, const char* choices) noexcept nogil:
    """Whether the character is among some ASCII ones."""
    while choices[0]:
        if character == <uint32_t>choices[0]:
            return True
        choices += 1
    return False


cdef inline bint is_apostrophe(uint32_t character) noexcept nogil:
    """Keyboards and autocorrection also put an accent or an opening quotation mark in its place."""
    return character in (c"'", 0x2019, 0x2018, 0xb4, c"`")


cdef inline bint is_hyphen(uint32_t character) noexcept nogil:
    return character in (c"-", 0x2010, 0x2011)


cdef inline uint32_t folded(uint32_t character) noexcept nogil:
    """A character of a Text, with Latin letters in lower case and without accents, and apostrophes made plain."""
    if is_apostrophe(character):
        return c"'"
    return folded_letters[character] if character < 0x250 else character


cdef inline Py_ssize_t gap_end(const Text& text, Py_ssize_t place) noexcept nogil:
    """Where the next token starts, or else where the text ends."""
    while place < text.length and is_gap(text.kinds[place]):
        place += 1
    return place


cdef inline uint8_t kind_of(uint32_t character) except 0:
    return kinds_met[character] if kinds_met[character] else look_up_kind(character)


cdef inline uint8_t look_up_kind(uint32_t code) except 0:
    import unicodedata

    cdef str character = chr(code), category = unicodedata.category(character)
    cdef uint8_t kind = SYMBOL
    if character in "\n\r\v\x85\u2028\u2029":
        kind = NEWLINE
    elif character in "\u00ad\u200c\u200d":
        kind = JOINER
    elif category[0] == "M" or 0x1f3fb <= code <= 0x1f3ff or 0xe0020 <= code <= 0xe007f:  # skin tones, and flags' tags
        kind = COMBINING
    elif category[0] == "Z" or category in ("Cc", "Cf", "Cs") or code in (0xfffe, 0xffff):
        kind = SPACE
    elif category[0] == "L":
        kind = LOWER if category == "Ll" else UPPER if category in ("Lu", "Lt") else UNCASED
    elif category[0] == "N":
        kind = DIGIT
    elif category[0] == "P" or category in ("Sc", "Sm") or character in "`´°":  # as in the gold corpora
        kind = PUNCTUATION_MARK
    if code < 0x250:
        folded_letters[code] = ord(unicodedata.normalize("NFD", character).lower()[0])
    kinds_met[code] = kind
    return kind


cdef inline Text decode(str string, Py_ssize_t start, Py_ssize_t end, TextStorage& storage) except *:
    """A part of a string. It lasts as long as the storage does, and until that is used again."""
    cdef Py_ssize_t place, length = end - start
    cdef int width = PyUnicode_KIND(string)
    cdef void* data = PyUnicode_DATA(string)
    cdef bint has_escape = False
    if not 0 <= start <= end <= len(string):
        raise ValueError("a span must lie inside its text")
    storage.characters.assign(length + 2 * PADDING, c" ")
    storage.kinds.assign(length + 2 * PADDING, SPACE)
    cdef uint32_t* characters = &storage.characters[PADDING]
    cdef uint8_t* kinds = &storage.kinds[PADDING]
    cdef uint32_t character
    for place in range(length):
        character = PyUnicode_READ(width, data, start + place)
        characters[place] = character
        kinds[place] = kind_of(character)
        has_escape |= character == ESCAPE
    for place in range(length if has_escape else 0):
        if characters[place] == ESCAPE:
            for end in range(place, escape_end(characters, place, length)):
                kinds[end] = ESCAPED
    return Text(characters, kinds, length)


cdef inline Py_ssize_t escape_end(const uint32_t* characters, Py_ssize_t start, Py_ssize_t length) noexcept nogil:
    """Where the ECMA-48 sequence ends that starts here. Of a broken one, only the escape character counts."""
    cdef Py_ssize_t place = start + 2, limit = min(length, start + LONGEST_ESCAPE)
    if characters[start + 1] == c"[":  # colours and cursor movements
        while place < limit and 0x21 <= characters[place] <= 0x3f:
            place += 1
        if 0x40 <= characters[place] <= 0x7e:
            return place + 1
    elif characters[start + 1] == c"]":  # links and window titles
        while place < limit and characters[place] >= c" ":
            place += 1
        if characters[place] == c"\a":
            return place + 1
        if characters[place] == ESCAPE and characters[place + 1] == c"\\":
            return place + 2
    elif is_one_of(characters[start + 1], "()") and 0x30 <= characters[place] <= 0x7e:  # character sets
        return place + 1
    return start + 1
