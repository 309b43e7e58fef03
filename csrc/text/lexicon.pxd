# What the splitter knows of words: their rank by frequency, their usual case and their language.

from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

from characters cimport COMBINING, JOINER, Text, folded
from token_scanner cimport NO_LANGUAGE

cdef enum Casing:
    UNKNOWN_CASE, USUALLY_LOWER, EITHER_CASE, USUALLY_CAPITALISED

cdef enum:
    WORD_ROWS = 24_000  # so many words have vectors of their own; the first row is for all others
    SLOTS = 1 << 17
    MOST_WORDS = 90_000

cdef struct Entry:
    uint32_t key  # 0 in an empty slot
    unsigned short row
    uint8_t casing, language


cdef inline uint32_t mix(uint32_t key, uint32_t value) noexcept nogil:
    key = (key ^ value) * 0x9e3779b1u
    return key ^ (key >> 15)


cdef inline uint32_t word_key(const Text& text, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """A hash, never 0, that ignores case and accents."""
    cdef uint32_t key = 1
    cdef Py_ssize_t place
    for place in range(start, end):
        if text.kinds[place] not in (COMBINING, JOINER):
            key = mix(key, folded(text.characters[place]))
    return key if key else 1


cdef inline size_t slot_of(const vector[Entry]& lexicon, uint32_t key) noexcept nogil:
    """Where a word is, or else the empty slot where it would be."""
    cdef size_t slot = key % SLOTS
    while lexicon[slot].key and lexicon[slot].key != key:
        slot = (slot + 1) % SLOTS
    return slot


cdef inline int fill_lexicon(
    vector[Entry]& lexicon, const uint32_t[::1] keys, const uint8_t[::1] casings, const uint8_t[::1] languages
) except -1:
    """The words come in order of frequency."""
    cdef Py_ssize_t rank
    if not keys.shape[0] == casings.shape[0] == languages.shape[0] <= MOST_WORDS:
        raise ValueError("the lexicon's arrays have the wrong lengths")
    lexicon.assign(SLOTS, Entry(0, 0, UNKNOWN_CASE, NO_LANGUAGE))
    for rank in range(keys.shape[0]):
        if casings[rank] > USUALLY_CAPITALISED or languages[rank] > NO_LANGUAGE:
            raise ValueError("the lexicon has an unknown casing or language")
        lexicon[slot_of(lexicon, keys[rank])] = Entry(
            keys[rank], rank + 1 if rank + 1 < WORD_ROWS else 0, casings[rank], languages[rank]
        )
    return 0
