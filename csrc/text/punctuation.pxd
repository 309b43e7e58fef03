# Telling punctuation from words, for the tokeniser and for the formats that leave a token's type out.

from characters cimport PUNCTUATION_MARK, kind_of


cdef inline bint spelt_as_punctuation(str token) except -1:
    cdef Py_UCS4 character
    for character in token:
        if kind_of(character) != PUNCTUATION_MARK:
            return token[0] == "-" and token in ("-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-")
    return len(token) > 0
