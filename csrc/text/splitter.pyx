"""Finding sentences with a small network, and the examples that it is trained on.

Every decision depends only on the tokens within several hundred of it, so a long text can be cut in overlapping parts.
"""

from libc.stdint cimport int8_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from characters cimport Text, TextStorage, decode, is_alphanumeric
from doubtful_gaps cimport follows_mark, is_doubtful, is_marked, is_too_long, may_start, may_start_title, surely_starts
from gap_features cimport CUE_ROWS, CUES, SUFFIX_ROWS, WORDS, Features, Page, extract
from gap_network cimport HIDDEN, INNER, WORD_WIDTH, Network, chance
from lexicon cimport (
    EITHER_CASE, MOST_WORDS, USUALLY_CAPITALISED, USUALLY_LOWER, WORD_ROWS, Entry, fill_lexicon, slot_of, word_key,
)
from line_layout cimport layout_around, read_lines
from shapes cimport FULL_STOP, LINE_BREAK, SPACED, is_word, read_tokens
from stop_repairs cimport repair_stops
from token_scanner cimport FRENCH, NO_LANGUAGE, token_end

LANGUAGES = ("en", "de", "fr")
CASINGS = {"lower": USUALLY_LOWER, "either": EITHER_CASE, "capitalised": USUALLY_CAPITALISED}
SIZES = {
    "lexicon": MOST_WORDS, "word_rows": WORD_ROWS, "suffix_rows": SUFFIX_ROWS, "cue_rows": CUE_ROWS,
    "words": WORDS, "cues": CUES, "word_width": WORD_WIDTH, "hidden": HIDDEN, "inner": INNER,
}

cdef enum:
    WORTH_RELEASING_THE_GIL = 4000  # characters
    SHORTEST_IN_A_RUN = 3  # tokens of a sentence that is cut from a long run
    FARTHEST_FROM_A_CUT = 75  # where nothing looks like an end, the likeliest place within so many tokens is taken
    CLEAR_LEAD = 2  # votes by which the words of a language overrule a hint
    DECISIVE_LEAD = 5  # and after which no more words are looked up

cdef float BEYOND_DOUBT = 0.95
cdef float LIKELY_IN_A_RUN = 0.33  # without marks, few gaps get a higher chance


def key_of(str word not None):
    """The number under which a lexicon keeps a word."""
    cdef TextStorage storage
    return word_key(decode(word, 0, len(word), storage), 0, len(word))


cdef class Lexicon:
    """The words that the splitter knows, in order of frequency, with their usual case and their language."""

    cdef vector[Entry] entries

    def __cinit__(self, keys not None, casings not None, languages not None):
        fill_lexicon(self.entries, keys, casings, languages)

    def language(self, str string not None, hint):
        """The number in LANGUAGES of a sentence's language: the hint's, unless its words clearly point to another."""
        cdef TextStorage storage
        cdef Text text = decode(string, 0, len(string), storage)
        cdef int votes[4]
        cdef int language, leader = 0
        cdef Py_ssize_t start = 0, end
        votes[:] = [0, 0, 0, 0]
        while start < text.length and 2 * votes[leader] - votes[0] - votes[1] - votes[2] < DECISIVE_LEAD:
            if is_alphanumeric(text.kinds[start]):
                end = token_end(text, start, FRENCH)
                language = self.entries[slot_of(self.entries, word_key(text, start, end))].language
                votes[language] += 1
                if language != NO_LANGUAGE and votes[language] > votes[leader]:
                    leader = language
                start = end
            else:
                start += 1
        if hint is None:
            return leader
        language = LANGUAGES.index(hint)
        return leader if votes[leader] >= votes[language] + CLEAR_LEAD else language

    def examples(self, str string not None, starts):
        """The features of the gaps that the network would be asked about, and whether a sentence starts at each.

        `starts` is the set of offsets at which sentences truly start. Both results are bytes.
        """
        cdef TextStorage storage
        cdef Page page
        cdef Features features
        cdef vector[Features] rows
        cdef vector[uint8_t] labels
        cdef Py_ssize_t gap, end, start = 0, line = 0
        cdef bint is_long
        read_page(decode(string, 0, len(string), storage), self.entries, page)
        cdef Py_ssize_t count = page.tokens.size()
        for end in range(1, count + 1):
            if end == count or (is_doubtful(page.tokens, end) and page.tokens[end].start in starts):
                is_long = is_too_long(page.tokens, start, end)
                for gap in range(max(start, 1), end):
                    if is_doubtful(page.tokens, gap) or (is_long and may_start(page.tokens, gap)):
                        extract(page, gap, page.tokens[gap].gap, line, features)
                        rows.push_back(features)
                        labels.push_back(page.tokens[gap].start in starts)
                    line += page.tokens[gap].gap == LINE_BREAK
                start = end
        return (<char*>rows.data())[:rows.size() * sizeof(Features)], (<char*>labels.data())[:labels.size()]


cdef class Splitter:
    """Cuts text into sentences. Safe to share between threads."""

    cdef readonly Lexicon lexicon
    cdef Network network
    cdef tuple arrays  # which the network points into

    def __cinit__(
        self,
        Lexicon lexicon not None,
        const int8_t[:, ::1] words not None,
        const int8_t[:, ::1] suffixes not None,
        const int8_t[:, ::1] cues not None,
        const float[::1] cue_scales not None,
        const float[:, ::1] context not None,
        const float[:, ::1] inner not None,
        const float[::1] output not None,
    ):
        self.lexicon = lexicon
        self.arrays = words, suffixes, cues, cue_scales, context, inner, output
        if [array.shape for array in self.arrays] != [
            (WORD_ROWS, WORD_WIDTH), (SUFFIX_ROWS, WORD_WIDTH), (CUE_ROWS, HIDDEN), (HIDDEN,),
            (WORDS * WORD_WIDTH, HIDDEN), (HIDDEN + 1, INNER), (INNER + 1,),
        ]:
            raise ValueError("the splitter's arrays have the wrong shapes")
        self.network = Network(
            &words[0, 0], &suffixes[0, 0], &cues[0, 0], &cue_scales[0], &context[0, 0], &inner[0, 0], &output[0]
        )

    def spans(self, str string not None, float threshold):
        """The start and end of each sentence of a paragraph, cut where the chance of an end is above the threshold."""
        cdef TextStorage storage
        cdef Text text = decode(string, 0, len(string), storage)
        cdef Page page
        cdef vector[uint8_t] cuts
        cdef Py_ssize_t end, start = 0
        if text.length < WORTH_RELEASING_THE_GIL:
            self.cut(text, threshold, page, cuts)
        else:
            with nogil:
                self.cut(text, threshold, page, cuts)
        spans = []
        for end in range(1, cuts.size()):
            if cuts[end]:
                spans.append((page.tokens[start].start, page.tokens[end - 1].end))
                start = end
        return spans

    cdef int cut(self, const Text& text, float threshold, Page& page, vector[uint8_t]& cuts) except -1 nogil:
        """Mark each token that starts a sentence, and the place after the last token."""
        cdef vector[float] chances
        cdef Py_ssize_t end, start = 0, line = 0
        read_page(text, self.lexicon.entries, page)
        repair_stops(page.tokens)
        cdef Py_ssize_t count = page.tokens.size()
        chances.assign(count, 0)
        cuts.assign(count + 1, False)
        cuts[0] = cuts[count] = True
        self.cut_at_doubtful_gaps(page, threshold, chances, cuts)
        for end in range(1, count + 1):
            if cuts[end]:
                if is_too_long(page.tokens, start, end):
                    while page.lines[line].last < start:
                        line += 1
                    self.score_run(page, start, end, line, chances)
                    cut_run(chances, start, end, cuts)
                start = end
        return 0

    cdef float chance_at(self, const Page& page, Py_ssize_t gap, Py_ssize_t line) noexcept nogil:
        cdef Features features
        extract(page, gap, page.tokens[gap].gap, line, features)
        cdef float found = chance(self.network, features)
        if found >= BEYOND_DOUBT or page.tokens[gap].gap != LINE_BREAK or not follows_mark(page.tokens, gap):
            return found
        extract(page, gap, SPACED, line, features)
        cdef float if_spaced = chance(self.network, features)
        # A full line may have been wrapped just after an abbreviation, so its break is only half the evidence.
        # Of an unknown word, the network can only guess that it is one.
        if page.tokens[gap - 1].shape == FULL_STOP and gap > 1 and page.tokens[gap - 2].word.row:
            if page.lines[line].needed > layout_around(page.lines, line, gap).width:
                found = (found + if_spaced) / 2
        return max(found, if_spaced)  # after a mark, a line break never makes an end less likely than a space would

    cdef void cut_at_doubtful_gaps(
        self, const Page& page, float threshold, vector[float]& chances, vector[uint8_t]& cuts
    ) noexcept nogil:
        """The marks between two words offer several gaps for one cut, so their chances add up and the best is taken."""
        cdef Py_ssize_t gap, best = 0, line = 0
        cdef float total = 0
        cdef bint may_cut = is_word(page.tokens[0].shape) if page.tokens.size() else False
        for gap in range(1, page.tokens.size()):
            if surely_starts(page.tokens, gap):
                chances[gap] = 1
            elif is_doubtful(page.tokens, gap):
                chances[gap] = self.chance_at(page, gap, line)
            total += discounted(chances[gap], page, gap)
            if chances[gap] > chances[best]:
                best = gap
            if page.tokens[gap].gap == LINE_BREAK:
                line += 1
                if chances[gap] > threshold:  # a line of marks alone may be a sentence
                    cuts[gap], may_cut = True, False
            if is_word(page.tokens[gap].shape):
                if may_cut and total > threshold:
                    cuts[best] = True
                total, best, may_cut = 0, 0, True

    cdef void score_run(
        self, const Page& page, Py_ssize_t start, Py_ssize_t end, Py_ssize_t line, vector[float]& chances
    ) noexcept nogil:
        """Add the chances of the gaps in a run that have none yet. `line` is that of its first token."""
        cdef Py_ssize_t gap
        for gap in range(start + 1, end):
            if not chances[gap] and may_start(page.tokens, gap):
                chances[gap] = self.chance_at(page, gap, line)
            line += page.tokens[gap].gap == LINE_BREAK


cdef int read_page(const Text& text, const vector[Entry]& lexicon, Page& page) except -1 nogil:
    read_tokens(text, lexicon, page.tokens)
    return read_lines(page.tokens, page.lines)


cdef inline float discounted(float found, const Page& page, Py_ssize_t gap) noexcept nogil:
    """Stops are left out far more often in the training text than in edited text, so such an end must be surer."""
    if not found or is_marked(page.tokens, gap):
        return found
    return found ** (8 if may_start_title(page.tokens, gap) else 3)


cdef void cut_run(const vector[float]& chances, Py_ssize_t start, Py_ssize_t end, vector[uint8_t]& cuts) noexcept nogil:
    """Cut a run at the peaks of its chances: at the likely ones, and at the highest where none is likely."""
    cdef Py_ssize_t gap, other
    for gap in range(start + SHORTEST_IN_A_RUN, end - SHORTEST_IN_A_RUN + 1):
        for other in range(gap - SHORTEST_IN_A_RUN + 1, gap + SHORTEST_IN_A_RUN):
            if other != gap and chances[other] >= chances[gap]:
                break
        else:
            cuts[gap] = chances[gap] > LIKELY_IN_A_RUN or is_highest(chances, gap, start, end)


cdef bint is_highest(const vector[float]& chances, Py_ssize_t gap, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """Whether a gap is far from both ends of its run, and no gap near it has a higher chance."""
    cdef Py_ssize_t distance
    if gap - FARTHEST_FROM_A_CUT <= start or gap + FARTHEST_FROM_A_CUT >= end:
        return False
    for distance in range(1, FARTHEST_FROM_A_CUT):
        if max(chances[gap - distance], chances[gap + distance]) > chances[gap]:
            return False
    return True
