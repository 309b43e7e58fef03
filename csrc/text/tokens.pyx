"""Cutting sentences into tokens, and telling punctuation from words."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData, PyUnicode_Substring
from libc.stdint cimport int64_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from characters cimport (
    DIGIT, ESCAPE, ESCAPED, LOWER, Text, TextStorage, decode, gap_end, is_alphanumeric, is_apostrophe, is_gap,
    is_hyphen, is_letter, is_one_of, kind_of,
)
from punctuation cimport spelt_as_punctuation
from token_scanner cimport ENGLISH, FRENCH, Language, token_end

from tupa_fast.base.limits import MAX_SENTENCE_TOKENS, check_sentence_length

cdef enum:
    LONGEST_ABBREVIATION = 12

cdef struct Span:
    int64_t start, end

cdef Py_ssize_t most_tokens = MAX_SENTENCE_TOKENS


def punctuation_flags(tokens):
    """For each token, 1 if its characters make it punctuation and 0 if not."""
    cdef string flags
    for token in tokens:
        flags.push_back(spelt_as_punctuation(str(token)))
    return <bytes>flags


def longest_token(tokens):
    """The most characters that any of the tokens has."""
    cdef Py_ssize_t longest = 0
    for token in tokens:
        longest = max(longest, len(token))
    return longest


def is_blank(str string not None):
    """Whether a text has no tokens."""
    cdef Py_UCS4 character
    for character in string:
        if character == ESCAPE:
            return is_blank(without_escapes(string))
        if not is_gap(kind_of(character)):
            return False
    return True


def without_escapes(str string not None):
    """The same text, with a space for each character of a terminal's escape sequences."""
    cdef TextStorage storage
    cdef Text text
    if "\x1b" not in string:
        return string
    text = decode(string, 0, len(string), storage)
    return "".join([" " if text.kinds[place] == ESCAPED else string[place] for place in range(text.length)])


def tokenise(str string not None, sentences, pick_language, hint, is_abbreviation):
    """The tokens of some spans of a text, their punctuation flags, their packed offsets, and the breaks between spans.

    `pick_language(sentence, hint)` is asked only about sentences whose tokens may depend on the answer, and
    `is_abbreviation(word)` only about words whose full stop is inside a sentence.
    """
    cdef TextStorage storage
    cdef Text text
    cdef vector[Span] found, offsets
    cdef Span span
    cdef Py_ssize_t start, end
    cdef Language language
    cdef list tokens = [], breaks = []
    for start, end in sentences:
        text = decode(string, start, end, storage)
        language = pick_language(string[start:end], hint) if depends_on_language(text) else ENGLISH
        scan(text, language, is_abbreviation, found)
        if <Py_ssize_t>found.size() > most_tokens:
            check_sentence_length(found.size())
        if is_tokenised(text, found, language):
            join_touching(found)
        if tokens and not found.empty():
            breaks.append(len(tokens))
        for span in found:
            offsets.push_back(Span(start + span.start, start + span.end))
            tokens.append(PyUnicode_Substring(string, start + span.start, start + span.end))
    packed = PyBytes_FromStringAndSize(<char*>offsets.data(), offsets.size() * sizeof(Span))
    return tokens, punctuation_flags(tokens), packed, breaks


cdef bint depends_on_language(const Text& text) noexcept:
    """Whether a word is followed by one of the marks on which the languages differ."""
    cdef Py_ssize_t place
    cdef uint32_t character
    for place in range(text.length):
        character = text.characters[place]
        if character == c"/" or is_hyphen(character) or is_apostrophe(character):
            if is_alphanumeric(text.kinds[place - 1]):
                return True
    return False


cdef int scan(const Text& text, Language language, is_abbreviation, vector[Span]& found) except -1:
    """The tokens of one sentence. The scan stops once they are too many."""
    cdef Py_ssize_t end, start = gap_end(text, 0)
    found.clear()
    while start < text.length and <Py_ssize_t>found.size() <= most_tokens:
        end = token_end(text, start, language)
        if text.characters[end] == c"." and may_be_abbreviation(text, start, end) and goes_on(text, end, language):
            if is_abbreviation(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, &text.characters[start], end - start)):
                end += 1
        found.push_back(Span(start, end))
        start = gap_end(text, end)
    return 0


cdef bint may_be_abbreviation(const Text& text, Py_ssize_t start, Py_ssize_t stop) noexcept:
    """Whether a full stop ends a word of a few letters."""
    cdef Py_ssize_t place, letters = 0
    for place in range(start, stop):
        if not is_alphanumeric(text.kinds[place]) or text.kinds[place] == DIGIT:
            return False
        letters += is_letter(text.kinds[place])
    return letters <= LONGEST_ABBREVIATION and text.characters[stop + 1] != c"."


cdef bint goes_on(const Text& text, Py_ssize_t stop, Language language) noexcept:
    """Whether a word comes after a stop. An emoticon or a closing quote may still follow the last one."""
    cdef Py_ssize_t place = gap_end(text, stop + 1)
    if text.characters[stop + 1] == c"[" or text.kinds[stop + 1] in (DIGIT, LOWER):  # a footnote, or a dotted name
        return False
    while place < text.length and not is_alphanumeric(text.kinds[place]):
        place = gap_end(text, token_end(text, place, language))
    return place < text.length


cdef bint is_tokenised(const Text& text, vector[Span]& found, Language language) noexcept:
    """Whether someone has already set this sentence's punctuation and clitics apart."""
    cdef bint has_loose_mark = False
    cdef size_t token
    cdef uint32_t first, before
    for token in range(1, found.size()):
        first, before = text.characters[found[token].start], text.characters[found[token].start - 1]
        if found[token - 1].end < found[token].start and text.kinds[found[token].start - 1] != ESCAPED:
            if found[token].end == found[token].start + 1 and is_one_of(first, ".," if language == FRENCH else ".,?!"):
                has_loose_mark = True
        elif not is_one_of(first, "-/") and not is_one_of(before, "-/"):  # tokenisers disagree on these
            return False
    return has_loose_mark


cdef void join_touching(vector[Span]& found) noexcept:
    """Keep only the cuts at white space."""
    cdef size_t token, last = 0
    for token in range(1, found.size()):
        if found[last].end < found[token].start:
            last += 1
            found[last].start = found[token].start
        found[last].end = found[token].end
    found.resize(last + 1)
