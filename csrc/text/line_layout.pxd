# The evidence on whether lines were wrapped: how they compare with their neighbours.

from libcpp.vector cimport vector

from shapes cimport (
    EMOTICON, FOOTNOTE, LINE_BREAK, LOWER_WORD, SMALL_LETTER, SPACED, TOUCHING, Token, encloses, is_stop,
)

cdef enum:
    LINES_IN_VIEW = 8  # on each side
    TOKENS_IN_VIEW = 300
    WIDEST_WRAP = 250

cdef struct Line:
    Py_ssize_t first, last  # its tokens
    int length
    int needed  # its length if the next line's first word were added to it
    bint starts_small, ends_in_stop, has_inner_stop

cdef struct Layout:
    # The neighbourhood of one line. The counts are of its line breaks.
    int width, breaks
    int full, nearly_full  # the next word would not have fitted, or hardly
    int small_starts, stops, inner_stops


cdef inline int read_lines(const vector[Token]& tokens, vector[Line]& lines) except -1 nogil:
    cdef Py_ssize_t place, first = 0, count = tokens.size()
    for place in range(1, count + 1):
        if place == count or tokens[place].gap == LINE_BREAK:
            lines.push_back(measure_line(tokens, first, place - 1))
            first = place
    return 0


cdef inline bint may_follow_stop(int shape) noexcept nogil:
    return encloses(shape) or shape in (FOOTNOTE, EMOTICON)


cdef inline Line measure_line(const vector[Token]& tokens, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    cdef Line line
    cdef Py_ssize_t place, count = tokens.size()
    line.first, line.last = first, last
    line.length = min(tokens[last].column + tokens[last].width, <int>WIDEST_WRAP)
    line.needed = line.length + 1
    for place in range(last + 1, min(count, last + 9)):
        if place > last + 1 and tokens[place].gap != TOUCHING:
            break
        line.needed += tokens[place].width
    line.starts_small = tokens[first].shape in (LOWER_WORD, SMALL_LETTER)
    place = last
    while place > max(first, last - 3) and may_follow_stop(tokens[place].shape):
        place -= 1
    line.ends_in_stop = is_stop(tokens[place].shape)
    line.has_inner_stop = False
    for place in range(first + 1, last):
        if is_stop(tokens[place].shape) and tokens[place - 1].width > 3 and tokens[place + 1].gap == SPACED:
            line.has_inner_stop = True
    return line


cdef inline Layout layout_around(const vector[Line]& lines, Py_ssize_t line, Py_ssize_t token) noexcept nogil:
    """The layout of the lines near a token of one line. Only lines that are wholly in view count."""
    cdef Layout layout = Layout(0, 0, 0, 0, 0, 0, 0)
    cdef Py_ssize_t other, first = line, last = line, count = lines.size()
    while first > max(0, line - LINES_IN_VIEW) and lines[first - 1].first >= token - TOKENS_IN_VIEW:
        first -= 1
    while last < min(count - 1, line + LINES_IN_VIEW) and lines[last + 1].last <= token + TOKENS_IN_VIEW:
        last += 1
    if lines[line].last - lines[line].first >= WIDEST_WRAP:  # its own ends may be out of view
        layout.width = WIDEST_WRAP
        return layout
    layout.breaks = last - first
    for other in range(first, last + 1):
        # A line of one word, such as a link, may stick out of the column.
        if lines[other].last > lines[other].first or first == last:
            layout.width = max(layout.width, lines[other].length)
        layout.inner_stops += other != line and lines[other].has_inner_stop
    for other in range(first, last):
        layout.full += lines[other].needed > layout.width
        layout.nearly_full += 100 * lines[other].needed > 85 * layout.width
        layout.small_starts += lines[other + 1].starts_small
        layout.stops += lines[other].ends_in_stop
    return layout
