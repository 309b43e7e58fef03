# What the splitter's network is told about a gap between tokens, in training and in use.
#
# A change to what a feature means needs a new splitter file, and a new FORMAT in tupa_fast/text/splitter.py.

from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libcpp.vector cimport vector

from lexicon cimport mix
from line_layout cimport Layout, Line, layout_around
from shapes cimport (
    BULLET, CLOSING_BRACKET, COMMA, DASH, EDGE, FULL_STOP, HYPHEN, LINE_BREAK, LOWER_WORD, OPENING_BRACKET,
    SHORT_NUMBER, SMALL_LETTER, SPACED, STRAIGHT_QUOTE, TOUCHING, Token, encloses, is_capitalised, is_stop, is_word,
)
from token_scanner cimport GERMAN, NO_LANGUAGE

cdef enum:
    WORDS_ON_A_SIDE = 4
    WORDS = 2 * WORDS_ON_A_SIDE
    CUES = 2 * WORDS + 28
    SUFFIX_ROWS = 1 << 13
    CUE_ROWS = 1 << 14
    REACH = 40  # how many tokens on each side are looked at, apart from the layout

cdef struct Features:
    # Rows of the network's three tables. The words are in the order of their distance, left side first.
    uint16_t words[WORDS]
    uint16_t suffixes[WORDS]
    uint16_t cues[CUES]

cdef struct Page:
    vector[Token] tokens
    vector[Line] lines

cdef struct Side:
    # What lies on one side of a gap, from the gap outwards.
    uint32_t marks, spaced_marks  # hashes of those before the first word, without and with their spacing
    uint8_t nearest, word_shape, word_width, word_casing
    int words_to_stop, words_to_comma, words_to_break
    uint8_t stop, after_stop  # the shapes of the first stop beyond the first word, and of the word that follows it
    uint32_t enclosure  # a hash of the first bracket or quotation mark beyond the first word, in its setting
    int capitals, commas, stops, small_after_stop, straight_quotes  # counts within reach
    int german  # the nearest words that are German, less those of another language

cdef struct Cues:
    # A list that is being filled. A cue is a small combination of facts, hashed to a row of a table.
    uint16_t* rows
    int count


cdef inline void add_cue(Cues& cues, uint32_t first, uint32_t second=0, uint32_t third=0) noexcept nogil:
    """Add the row for a combination of values. The cue's place in the list tells it from other cues."""
    cues.rows[cues.count] = mix(mix(mix(mix(1, cues.count), first), second), third) % CUE_ROWS
    cues.count += 1


cdef inline int bucket(int count) noexcept nogil:
    """0 to 4 as they are, then ever wider steps."""
    return count if count < 5 else 5 if count < 7 else 6 if count < 10 else 7 if count < 16 else 8 if count < 25 else 9


cdef inline int sixths(int part, int whole) noexcept nogil:
    """A share, with steps of its own for none and for all."""
    return 0 if not part else 7 if part >= whole else 1 + 6 * part // whole


cdef inline uint8_t shape_at(const vector[Token]& tokens, Py_ssize_t place) noexcept nogil:
    return tokens[place].shape if 0 <= place < <Py_ssize_t>tokens.size() else EDGE


cdef inline uint8_t gap_at(const vector[Token]& tokens, Py_ssize_t place) noexcept nogil:
    return tokens[place].gap if 0 <= place < <Py_ssize_t>tokens.size() else LINE_BREAK


cdef inline uint8_t coarse(uint8_t shape) noexcept nogil:
    """One shape for all stops, one for small words and one for other words."""
    if is_word(shape):
        return LOWER_WORD if shape in (LOWER_WORD, SMALL_LETTER) else LOWER_WORD + 1
    return FULL_STOP if is_stop(shape) else shape


cdef inline void extract(
    const Page& page, Py_ssize_t gap, uint8_t kind, Py_ssize_t line, Features& features
) noexcept nogil:
    """The features of the gap before a token, taken to be of some kind. `line` is that of the token before the gap."""
    cdef Cues cues = Cues(&features.cues[0], 0)
    cdef Side left = look(page.tokens, gap - 1, -1, features.words, features.suffixes, cues)
    cdef Side right = look(
        page.tokens, gap, 1, &features.words[WORDS_ON_A_SIDE], &features.suffixes[WORDS_ON_A_SIDE], cues
    )
    add_cue(cues, left.marks)
    add_cue(cues, right.marks)
    add_cue(cues, left.spaced_marks)
    add_cue(cues, right.spaced_marks)
    add_cue(cues, coarse(left.nearest), coarse(right.nearest), kind)
    add_cue(cues, left.word_shape, left.word_width, left.nearest == FULL_STOP)
    add_cue(cues, coarse(left.nearest), right.word_shape, right.word_casing)
    add_cue(cues, bucket(left.words_to_stop), coarse(left.stop))
    add_cue(cues, bucket(right.words_to_stop), right.stop)
    add_cue(cues, bucket(left.words_to_comma), bucket(right.words_to_comma))
    add_cue(cues, bucket(left.words_to_break), min(right.words_to_break, 3), kind == LINE_BREAK)
    add_cue(cues, coarse(left.after_stop), coarse(right.after_stop))
    add_cue(cues, left.enclosure)
    add_cue(cues, right.enclosure)
    add_cue(cues, min(left.straight_quotes, 5), min(right.straight_quotes, 5))
    add_cue(cues, min(left.capitals, 2), min(right.capitals, 2), min(left.commas + right.commas, 2))
    add_cue(cues, min(left.stops + right.stops, 4), min(left.small_after_stop + right.small_after_stop, 3))
    add_cue(cues, max(-2, min(left.german + right.german, 2)))
    add_layout(page, gap, kind == LINE_BREAK, line, cues)


cdef inline void add_layout(const Page& page, Py_ssize_t gap, bint is_break, Py_ssize_t line, Cues& cues) noexcept nogil:
    """The cues on the lines around a gap, and at a line break on the line that ends there."""
    cdef Layout layout = layout_around(page.lines, line, gap)
    cdef Py_ssize_t first = page.lines[line].first
    cdef int breaks = min(bucket(layout.breaks), 6), spare = layout.width - page.lines[line].needed
    add_cue(cues, is_break, breaks, sixths(layout.full, layout.breaks))
    add_cue(cues, is_break, breaks, sixths(layout.nearly_full, layout.breaks))
    add_cue(cues, is_break, min(breaks, 3), sixths(layout.small_starts, layout.breaks))
    add_cue(cues, is_break, min(breaks, 3), sixths(layout.stops, layout.breaks))
    add_cue(cues, is_break, min(breaks, 3), sixths(layout.inner_stops, layout.breaks))
    add_cue(cues, is_break, layout.breaks > 0, layout.width // 10 if layout.width < 130 else 13 + layout.width // 50)
    if is_break:
        add_cue(cues, 1, min(breaks, 3), 0 if spare < 0 else 1 + bucket(40 * spare // max(layout.width, 1)))
        add_cue(cues, 1, page.tokens[gap].column > 0, page.lines[line].length // 10)
        add_cue(cues, 1, coarse(page.tokens[first].shape) if layout.breaks else 0, coarse(page.tokens[gap].shape))
        add_cue(cues, 1, starts_item(page.tokens, gap), layout.breaks > 0 and starts_item(page.tokens, first))
    else:  # every gap has the same number of cues
        add_cue(cues, 0)
        add_cue(cues, 0)
        add_cue(cues, 0)
        add_cue(cues, 0)


cdef inline bint starts_item(const vector[Token]& tokens, Py_ssize_t place) noexcept nogil:
    """Whether the marker of a list's item starts here, such as "•", "2." or "(b)"."""
    if shape_at(tokens, place) in (BULLET, HYPHEN, DASH):
        return gap_at(tokens, place + 1) == SPACED
    place += shape_at(tokens, place) == OPENING_BRACKET
    if shape_at(tokens, place) not in (SHORT_NUMBER, SMALL_LETTER) or gap_at(tokens, place + 2) != SPACED:
        return False
    return shape_at(tokens, place + 1) in (FULL_STOP, CLOSING_BRACKET)


cdef inline Side look(
    const vector[Token]& tokens, Py_ssize_t start, int step, uint16_t* rows, uint16_t* suffixes, Cues& cues
) noexcept nogil:
    """Walk away from a gap. The nearest words go into `rows` and `suffixes`, with two cues each."""
    cdef Side side
    cdef const Token* token
    cdef Py_ssize_t place = start
    cdef int words = 0, marks = 0
    cdef uint8_t shape, outward_gap, last_mark = EDGE, last_word = EDGE
    cdef bint awaits_word = False
    side.marks = side.spaced_marks = side.enclosure = 0
    side.nearest = shape_at(tokens, start)
    side.word_shape = side.word_width = side.word_casing = side.stop = side.after_stop = EDGE
    side.words_to_stop = side.words_to_comma = side.words_to_break = -1
    side.capitals = side.commas = side.stops = side.small_after_stop = side.straight_quotes = side.german = 0
    while 0 <= place < <Py_ssize_t>tokens.size() and (place - start) * step < REACH:
        token = &tokens[place]
        shape, outward_gap = token.shape, gap_at(tokens, place + (step > 0))
        if is_word(shape):
            if words < WORDS_ON_A_SIDE:
                rows[words], suffixes[words] = token.word.row, token.suffix % SUFFIX_ROWS
                add_cue(cues, shape, token.word.casing)
                add_cue(cues, last_mark, token.gap == TOUCHING)
                if token.word.language != NO_LANGUAGE:
                    side.german += 1 if token.word.language == GERMAN else -1
            if not words:
                side.word_shape, side.word_width, side.word_casing = shape, min(token.width, 7), token.word.casing
            if awaits_word:
                side.after_stop, awaits_word = shape, False
            side.capitals += is_capitalised(shape) and words > 0
            words += 1
            last_mark, last_word = EDGE, shape
        else:
            last_mark = shape if not is_stop(last_mark) else last_mark
            side.straight_quotes += shape == STRAIGHT_QUOTE
            if not words:
                marks += 1
                if marks <= 3:
                    side.marks = mix(side.marks, shape)
                    side.spaced_marks = mix(mix(side.spaced_marks, coarse(shape)), outward_gap)
            elif is_stop(shape):
                side.stops += 1
                side.small_after_stop += shape_at(tokens, place + 1) in (LOWER_WORD, SMALL_LETTER)
                if side.words_to_stop < 0:
                    side.words_to_stop, side.stop, side.after_stop, awaits_word = words, shape, last_word, step > 0
            elif shape == COMMA:
                side.commas += 1
                if side.words_to_comma < 0:
                    side.words_to_comma = words
            elif encloses(shape) and not side.enclosure:
                side.enclosure = setting(tokens, place)
        if outward_gap == LINE_BREAK and side.words_to_break < 0:
            side.words_to_break = words
        place += step
    if side.words_to_stop < 0:
        side.words_to_stop = words
        if step < 0 and place < 0:  # the start of the text is as good as a stop
            side.after_stop = last_word
    if side.words_to_comma < 0:
        side.words_to_comma = REACH
    if side.words_to_break < 0:
        side.words_to_break = REACH
    for words in range(words, WORDS_ON_A_SIDE):
        rows[words] = suffixes[words] = 0
        add_cue(cues, EDGE)
        add_cue(cues, last_mark)
    return side


cdef inline uint32_t setting(const vector[Token]& tokens, Py_ssize_t place) noexcept nogil:
    """A bracket or a quotation mark with its spacing and its neighbours, which show whether it opens or closes."""
    cdef uint8_t before = coarse(shape_at(tokens, place - 1)), after = coarse(shape_at(tokens, place + 1))
    cdef uint32_t key = mix(tokens[place].shape, tokens[place].gap == TOUCHING)
    key = mix(key, gap_at(tokens, place + 1) == TOUCHING)
    return mix(mix(key, LOWER_WORD if is_word(before) else min(before, COMMA)), after == LOWER_WORD)
