# Where a token ends, by the conventions of each language's gold corpus.
#
# A function named X_end gives the end of the X that starts at `start`, or `start` itself if none does.

from libc.stdint cimport uint32_t

from characters cimport (
    COMBINING, DIGIT, JOINER, LOWER, PUNCTUATION_MARK, SPACE, SYMBOL, UPPER, ZERO_WIDTH_JOINER, Text, folded, gap_end,
    is_alphanumeric, is_apostrophe, is_gap, is_hyphen, is_letter, is_one_of,
)

cdef enum Language:
    ENGLISH, GERMAN, FRENCH, NO_LANGUAGE  # as in LANGUAGES

cdef enum:
    LONGEST_ADDRESS = 64  # of a mailbox or a host; the bound keeps scanning linear


cdef inline Py_ssize_t token_end(const Text& text, Py_ssize_t start, Language language) noexcept nogil:
    """The end of the token that starts here. A full stop after a single abbreviated word is not part of it."""
    cdef Py_ssize_t end = start
    while is_alphanumeric(text.kinds[end]):
        end += 1
    if end == start:
        return marks_end(text, start)
    if text.kinds[end] == SPACE:  # most tokens
        return end
    end = address_end(text, start)
    if end == start:
        end = initials_end(text, start)
    return end if end > start else word_end(text, start, language)


cdef inline Py_ssize_t literal_end(const Text& text, Py_ssize_t start, const char* choices, bint whole) noexcept nogil:
    """The first that matches of some lower-case strings, between bars. With `whole`, it must also end a word."""
    cdef Py_ssize_t end
    while True:
        end = start
        while choices[0] not in (0, c"|") and end < text.length and <int>folded(text.characters[end]) == choices[0]:
            choices += 1
            end += 1
            while text.kinds[end] == COMBINING:
                end += 1
        if choices[0] in (0, c"|") and not (whole and is_alphanumeric(text.kinds[end])):
            return end
        while choices[0] not in (0, c"|"):
            choices += 1
        if not choices[0]:
            return start
        choices += 1


cdef inline Py_ssize_t letters_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """Letters and digits, with the underscores and joiners among them."""
    while is_alphanumeric(text.kinds[start]) or text.kinds[start] == JOINER or text.characters[start] == c"_":
        start += 1
    return start


cdef inline Py_ssize_t word_end(const Text& text, Py_ssize_t start, Language language) noexcept nogil:
    """A word or a number, with the marks inside it."""
    cdef Py_ssize_t further, end = letters_end(text, start)
    cdef uint32_t mark
    cdef bint is_quoted
    if language == FRENCH and is_apostrophe(text.characters[end]) and clitic_end(text, end) == end:
        if literal_end(text, start, "c|d|j|l|m|n|s|t|qu|jusqu|lorsqu|puisqu|quoiqu", True) == end:
            # The "n" of "rock 'n' roll" is quoted, and not elided.
            is_quoted = is_apostrophe(text.characters[start - 1]) and not is_letter(text.kinds[end + 1])
            if not is_quoted and literal_end(text, start, "n't", True) == start:
                return end + 1
    while True:
        mark = text.characters[end]
        if is_apostrophe(mark) and end - 1 > start and literal_end(text, end - 1, "n't", True) > end:
            return end - 1
        further = inclusive_ending_end(text, end, language)
        if further > end:
            end = further
        elif is_alphanumeric(text.kinds[end + 1]) and joins(text, end, language):
            end = letters_end(text, end + 1)
        else:
            return end + (language == GERMAN and is_suspended_hyphen(text, end))


cdef inline bint is_suspended_hyphen(const Text& text, Py_ssize_t place) noexcept nogil:
    """Whether a hyphen here stands for the rest of a compound, as in "Ein- und Ausgang"."""
    if not is_hyphen(text.characters[place]):
        return False
    place = gap_end(text, place + 1)
    return is_one_of(text.characters[place], ",&") or literal_end(text, place, "und|oder|bis|sowie|bzw", True) > place


cdef inline bint joins(const Text& text, Py_ssize_t place, Language language) noexcept nogil:
    """Whether the mark here makes one token of the letters or digits on its two sides."""
    cdef uint32_t mark = text.characters[place]
    cdef int before = text.kinds[place - 1], after = text.kinds[place + 1]
    if is_apostrophe(mark):
        return clitic_end(text, place) == place and (before != DIGIT or after == DIGIT)
    if is_hyphen(mark):
        return language == GERMAN
    if mark == c"&":
        return before == after == UPPER
    if mark in (0xb7, 0x2027, 0x22c5):  # the middle dots of "client·e·s"
        return after == LOWER
    return before == after == DIGIT and is_one_of(mark, ".,:")


cdef inline Py_ssize_t clitic_end(const Text& text, Py_ssize_t start) noexcept nogil:
    return literal_end(text, start, "'s|'m|'d|'ll|'re|'ve", True)


cdef inline Py_ssize_t inclusive_ending_end(const Text& text, Py_ssize_t start, Language language) noexcept nogil:
    """What follows the stem in "Fahrer:innen", "jede*r", "Leser/-in", "client.e.s" or "ami(e)s"."""
    cdef uint32_t mark = text.characters[start]
    cdef Py_ssize_t end, ending = start + 1 + (mark == c"/" and text.characters[start + 1] == c"-")
    if text.kinds[ending] != LOWER or text.kinds[start - 1] not in (LOWER, COMBINING) or not is_one_of(mark, ":*/(.-"):
        return start
    if mark == c"(":
        end = literal_end(text, ending, "e|s|es|ne|le|se|te|ve|ere|rice|trice|euse|in|innen|r|n|en", True)
        return letters_end(text, end + 1) if end > ending and text.characters[end] == c")" else start
    if mark in (c".", c"-"):
        end = literal_end(text, ending, "e|es|ne|le|se|te|ve|ere|rice|trice|euse", True)
        if end > ending and text.characters[end] == mark and literal_end(text, end + 1, "s", True) > end + 1:
            return end + 2
        return end if mark == c"." and end == ending + 1 else start
    end = literal_end(text, ending, "innen", False)  # a compound may go on
    if end == ending and (mark != c"/" or language == GERMAN):
        end = literal_end(text, ending, "in|e|r|n|m|s|en|er|em", True)
    return letters_end(text, end) if end > ending else start


cdef inline Py_ssize_t address_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """A link, an e-mail address, a host or the name of a file."""
    cdef Py_ssize_t end = start, place = start, limit = start + LONGEST_ADDRESS
    if folded(text.characters[start]) in (c"f", c"h", c"w"):
        place = literal_end(text, start, "http://|https://|ftp://|www.", False)
    if place > start:
        end = link_end(text, place)
        return end if end > place else start
    while place < limit and (is_alphanumeric(text.kinds[place]) or is_one_of(text.characters[place], "_.+-")):
        place += 1
    if text.characters[place] == c"@" and is_alphanumeric(text.kinds[place + 1]):
        place = letters_end(text, place + 1)
        while is_one_of(text.characters[place], ".-") and is_alphanumeric(text.kinds[place + 1]):
            end = place = letters_end(text, place + 1)
        return end
    place = letters_end(text, start)
    while place < limit and is_one_of(text.characters[place], ".-") and is_alphanumeric(text.kinds[place + 1]):
        if text.characters[place] == c"." and is_domain_or_extension(text, place + 1):
            end = letters_end(text, place + 1)
        place = letters_end(text, place + 1)
    return link_end(text, end) if end > start and text.characters[end] == c"/" else end


cdef inline Py_ssize_t link_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """The rest of a link. It closes only the brackets that it opens, and leaves out the marks that follow it."""
    cdef Py_ssize_t end = start, place = start
    cdef int depth = 0
    cdef uint32_t character
    while not is_gap(text.kinds[place]):
        character = text.characters[place]
        depth += is_one_of(character, "([") - is_one_of(character, ")]")
        if depth < 0 or is_one_of(character, '<>"`'):
            break
        if character > 0x7f and text.kinds[place] in (PUNCTUATION_MARK, SYMBOL) and character != 0x2013:
            break  # of such marks, only the en dash is common in the titles of pages
        place += 1
        if is_alphanumeric(text.kinds[place - 1]) or is_one_of(character, "/=)]"):
            end = place
    return end


cdef inline bint is_domain_or_extension(const Text& text, Py_ssize_t start) noexcept nogil:
    if text.kinds[start] != text.kinds[start + 1]:  # "fin.De" only lacks a space
        return False
    return literal_end(text, start, "com|org|net|edu|gov|io|de|fr|uk|txt|pdf|doc|html|jpg|png", True) > start


cdef inline Py_ssize_t initials_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """Several shortened words, as in "U.S.", "z.B." and "Ph.D."."""
    cdef Py_ssize_t second, end = start + (text.kinds[start] == UPPER and text.kinds[start + 1] == LOWER)
    second = end + 2
    while is_letter(text.kinds[end]) and text.characters[end + 1] == c".":
        end += 2
    if end >= second and is_letter(text.kinds[end]) and not is_alphanumeric(text.kinds[end + 1]):
        end += 1
    return end if end > second else start


cdef inline Py_ssize_t emoticon_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """A face such as ":-)", ";D" or "^_^", or the heart "<3"."""
    cdef uint32_t first = text.characters[start]
    cdef Py_ssize_t end, mouth = start + 1 + is_one_of(text.characters[start + 1], "-'")
    if is_one_of(first, "^->"):
        return literal_end(text, start, "^_^|^.^|^^|-_-|-.-|>_<|>.<", False)
    if is_one_of(first, ":;=") and is_one_of(text.characters[mouth], "()"):
        end = repeats_end(text, mouth)
    elif is_alphanumeric(text.kinds[start - 1]):
        return start
    elif is_one_of(first, ":;=") and is_one_of(text.characters[mouth], "DPpOo/|*]["):
        end = repeats_end(text, mouth)
    elif first == c"<" and text.characters[start + 1] == c"3":
        end = repeats_end(text, start + 1)
        if text.characters[end] == c"%" or (is_one_of(text.characters[end], ".,") and text.kinds[end + 1] == DIGIT):
            return start
    else:
        return start
    return start if is_alphanumeric(text.kinds[end]) else end


cdef inline Py_ssize_t repeats_end(const Text& text, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t end = start + 1
    while text.characters[end] == text.characters[start]:
        end += 1
    return end


cdef inline Py_ssize_t marks_end(const Text& text, Py_ssize_t start) noexcept nogil:
    """A token that starts with a mark or a symbol."""
    cdef uint32_t first = text.characters[start]
    cdef Py_ssize_t end = emoticon_end(text, start)
    if end > start:
        return end
    if is_apostrophe(first):
        end = clitic_end(text, start)
        if end > start and is_alphanumeric(text.kinds[start - 1]):
            return end
        if end > start and first in (c"'", 0x2019) and not is_apostrophe(text.characters[end]):  # already split off
            return end
    elif first == c"." and text.kinds[start + 1] == DIGIT:  # as in "p < .05"
        if is_gap(text.kinds[start - 1]) or is_one_of(text.characters[start - 1], "<=>$"):
            return letters_end(text, start + 1)
    elif is_one_of(first, "@#") and not is_alphanumeric(text.kinds[start - 1]):
        if is_letter(text.kinds[start + 1]) or text.kinds[start + 1] == DIGIT or text.characters[start + 1] == c"_":
            return letters_end(text, start + 1)
    elif first == c"-":
        end = literal_end(text, start, "-lrb-|-rrb-|-lsb-|-rsb-|-lcb-|-rcb-", False)
        if end > start:
            return end
    end = start + 1
    if is_one_of(first, "!?"):
        while is_one_of(text.characters[end], "!?"):
            end += 1
    elif is_one_of(first, ".-*+=_~#"):
        end = repeats_end(text, start)
    elif is_one_of(first, "`'"):
        end += text.characters[end] == first
    elif is_flag_half(first):
        end += is_flag_half(text.characters[end])
    # An emoji may be several characters, joined.
    while text.kinds[end] == COMBINING or text.characters[end] == ZERO_WIDTH_JOINER:
        end += 1
        if text.characters[end - 1] == ZERO_WIDTH_JOINER:
            end += is_pictograph(first) and is_pictograph(text.characters[end])
    return end


cdef inline bint is_flag_half(uint32_t character) noexcept nogil:
    return 0x1f1e6 <= character <= 0x1f1ff


cdef inline bint is_pictograph(uint32_t character) noexcept nogil:
    return 0x2190 <= character <= 0x2bff or 0x1f000 <= character <= 0x1faff
