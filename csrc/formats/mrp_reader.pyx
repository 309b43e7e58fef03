"""From a line of MRP to the parts of a Sentence or a Graph."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISPRINTABLE, Py_UNICODE_ISSPACE
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from graph cimport IMPLICIT, ORDINARY, PRIMARY, PUNCTUATION, REMOTE

import json

import numpy as np

from tupa_fast._tokens import without_escapes
from tupa_fast.base.errors import TupaError

ctypedef pair[Py_ssize_t, Py_ssize_t] Span
ctypedef pair[Span, pair[int, int]] Anchor  # a token's span, the place of its node in the record, and its TokenType
ctypedef pair[pair[int, int], pair[int, int]] Row  # parent and child, then the place of its label and its kind

cdef enum TokenType:
    NO_TYPE, WORD_TYPE, PUNCTUATION_TYPE

cdef tuple TERMINAL = ("Terminal",)


cdef object typed(dict item, str key, type kind, default=None):
    """A value of a JSON object, which must have the given type."""
    value = item.get(key)
    if value is None:
        value = default
    if not isinstance(value, kind) or (kind is str and not value and key != "input"):
        raise TupaError(f'expected "{key}" to be present and of type {kind.__name__}')
    return value


cdef list objects(dict item, str key):
    cdef list values = typed(item, key, list, [])
    for value in values:
        if not isinstance(value, dict):
            raise TupaError(f'expected "{key}" to be a list of objects')
    return values


cdef bint has(dict item, str flag) except -1:
    """Whether a node or edge has a flag set. MRP 2019 lists an edge's as properties, and MRP 2020 as attributes."""
    if "values" not in item:
        return False
    names = typed(item, "attributes" if "attributes" in item else "properties", list, [])
    for name, value in zip(names, typed(item, "values", list, [])):
        if name == flag and value in (True, "true", "True"):
            return True
    return False


cdef dict decode(str line):
    try:
        record = json.loads(line)
    except RecursionError:
        raise TupaError("the JSON is nested more deeply than Python's recursion limit") from None
    except ValueError as error:
        raise TupaError(f"not a line of JSON, or cut off: {getattr(error, 'msg', error)}") from None
    if not isinstance(record, dict):
        raise TupaError("not an MRP graph, which is a JSON object")
    return record


cdef Span next_word(str text, Py_ssize_t start, Py_ssize_t end):
    """The first stretch without white space between two offsets. It starts at `end` if there is none."""
    while start < end and Py_UNICODE_ISSPACE(text[start]):
        start += 1
    cdef Py_ssize_t stop = start
    while stop < end and not Py_UNICODE_ISSPACE(text[stop]):
        stop += 1
    return Span(start, stop)


@cython.final
cdef class Reader:
    """Reads one line of MRP. Each word of an anchor is a token, and so is each word that no anchor covers.

    An anchor that has a "type" is one token of that type, whatever its characters.
    """

    cdef dict record
    cdef list nodes
    cdef str shown  # the text without terminal codes, at the same offsets
    cdef vector[Anchor] anchors  # one for each anchored token, in the order of the text
    cdef vector[int] anchored_tokens
    cdef readonly str id, text
    cdef readonly list offsets
    cdef readonly dict given_types
    """For each token whose anchor has a type, by its position: whether it is punctuation."""
    cdef readonly bint is_anchored

    def __cinit__(self, str line not None):
        self.record = decode(line)
        name = self.record.get("id")
        self.id = str(name) if isinstance(name, int) else typed(self.record, "id", str)
        self.text = typed(self.record, "input", str)
        self.shown = without_escapes(self.text)
        self.nodes = objects(self.record, "nodes")
        self.read_anchors()
        self.is_anchored = not self.anchors.empty()
        self.find_tokens()

    cdef read_anchors(self):
        cdef int place, token_type
        for place in range(len(self.nodes)):
            for anchor in objects(self.nodes[place], "anchors"):
                start, end = typed(anchor, "from", int), typed(anchor, "to", int)
                if not 0 <= start <= end <= len(self.text):
                    raise TupaError(f"the anchor from {start} to {end} is not within the input")
                name = anchor.get("type") if len(anchor) > 2 else None
                token_type = WORD_TYPE if name == "Word" else PUNCTUATION_TYPE if name == "Punctuation" else NO_TYPE
                if token_type != NO_TYPE:
                    self.anchors.push_back(Anchor(Span(start, end), pair[int, int](place, token_type)))
                else:
                    self.add_anchored_words(start, end, place)
        sort(self.anchors.begin(), self.anchors.end())

    cdef add_anchored_words(self, Py_ssize_t start, Py_ssize_t end, int place):
        cdef Span word = next_word(self.text, start, end)
        while word.first < end:
            self.anchors.push_back(Anchor(word, pair[int, int](place, NO_TYPE)))
            word = next_word(self.text, word.second, end)

    cdef find_tokens(self):
        cdef Span last = Span(0, 0)
        self.offsets, self.given_types = [], {}
        for anchor in self.anchors:
            if anchor.first != last or self.anchored_tokens.empty():
                if anchor.first.first < last.second:
                    raise TupaError(f"two anchors overlap at offset {anchor.first.first}")
                self.add_unanchored_words(last.second, anchor.first.first)
                last = anchor.first
                self.offsets.append(last)
            self.anchored_tokens.push_back(len(self.offsets) - 1)
            if anchor.second.second != NO_TYPE:
                self.given_types[len(self.offsets) - 1] = anchor.second.second == PUNCTUATION_TYPE
        self.add_unanchored_words(last.second, len(self.text))

    cdef add_unanchored_words(self, Py_ssize_t start, Py_ssize_t end):
        """Make tokens of the words in a gap between anchors. Invisible characters there are no words."""
        cdef Py_ssize_t before = len(self.offsets), first, last
        cdef Span word = next_word(self.shown, start, end)
        while word.first < end:
            first, last = word.first, word.second
            while first < last and not Py_UNICODE_ISPRINTABLE(self.text[first]):
                first += 1
            while first < last and not Py_UNICODE_ISPRINTABLE(self.text[last - 1]):
                last -= 1
            if first < last:
                self.offsets.append((first, last))
            word = next_word(self.shown, word.second, end)
        if len(self.offsets) > before and (self.is_inside_word(start) or self.is_inside_word(end)):
            raise TupaError(f"the anchors near offset {start} cover only part of a word; was the input altered?")

    cdef bint is_inside_word(self, Py_ssize_t cut) except -1:
        return 0 < cut < len(self.text) and self.text[cut - 1 : cut + 1].isalnum()

    def graph(self, bytes spelt_as_punctuation not None):
        """The punctuation flags, edges, unit kinds and labels. The argument has the flags that the tokens alone suggest."""
        cdef int place, token, length = len(self.offsets), count = len(self.nodes)
        cdef string punctuation = spelt_as_punctuation, kinds = string(max(count, 1), <char>ORDINARY)
        cdef vector[int] numbers, anchor_counts = vector[int](count)
        cdef vector[bint] is_wrapper = vector[bint](count)
        cdef vector[Row] rows
        cdef size_t index
        if len(spelt_as_punctuation) != length:
            raise ValueError("expected a flag for each token")
        places = {typed(node, "id", int): number for number, node in enumerate(self.nodes)}
        if len(places) < count:
            raise TupaError("two nodes have the same id")
        labels = [TERMINAL]
        self.read_edges(places, rows, labels)

        cdef int top = self.top(places, rows)
        for place in range(count):
            numbers.push_back(length + (0 if place == top else place + (place < top)))
        for index in range(rows.size()):
            if "U" in <tuple>labels[rows[index].second.first]:
                is_wrapper[rows[index].first.second] = True
            rows[index].first = pair[int, int](numbers[rows[index].first.first], numbers[rows[index].first.second])
        for place in range(count):
            if place != top:
                kinds[numbers[place] - length] = (
                    PUNCTUATION if is_wrapper[place] else IMPLICIT if has(self.nodes[place], "implicit") else ORDINARY
                )
        for anchor in self.anchors:
            anchor_counts[anchor.second.first] += 1
        for index in range(self.anchors.size()):
            place, token = self.anchors[index].second.first, self.anchored_tokens[index]
            rows.push_back(Row(pair[int, int](numbers[place], token), pair[int, int](0, PRIMARY)))
            # Inside a name such as "Spider - Man", only a token's characters can tell its type.
            if self.anchors[index].second.second == NO_TYPE and (anchor_counts[place] == 1 or is_wrapper[place]):
                punctuation[token] = is_wrapper[place]
        edges, distinct = sorted_edges(rows, labels)
        return <bytes>punctuation, edges, <bytes>kinds, distinct

    cdef read_edges(self, dict places, vector[Row]& rows, list labels):
        """Add a row for each edge, between the places of its nodes. Parallel edges are one edge's categories."""
        cdef dict seen = {}
        cdef int kind
        for edge in objects(self.record, "edges"):
            source, target = typed(edge, "source", int), typed(edge, "target", int)
            if source not in places or target not in places:
                raise TupaError(f"the edge from {source} to {target} ends at a node that does not exist")
            kind = REMOTE if has(edge, "remote") else PRIMARY
            label = seen.setdefault((source, target, kind), len(labels))
            if label == len(labels):
                rows.push_back(Row(pair[int, int](places[source], places[target]), pair[int, int](label, kind)))
                labels.append(())
            labels[label] += (typed(edge, "label", str),)

    cdef int top(self, dict places, const vector[Row]& rows) except -1:
        """The place of the first top, or else of the first node without a parent."""
        cdef vector[bint] has_parent = vector[bint](len(places))
        cdef size_t index
        cdef list tops = typed(self.record, "tops", list, [])
        if not places:
            return 0
        if tops and isinstance(tops[0], int) and tops[0] in places:
            return places[tops[0]]
        for index in range(rows.size()):
            if rows[index].second.second == PRIMARY:
                has_parent[rows[index].first.second] = True
        for index in range(0 if tops else has_parent.size()):
            if not has_parent[index]:
                return index
        raise TupaError("the graph has no top node")


cdef tuple sorted_edges(vector[Row]& rows, list labels):
    """The rows as a Graph's array of edges, and the distinct labels that it refers to."""
    cdef dict numbers = {}
    cdef size_t index
    edges = np.empty((rows.size(), 4), np.int32)
    cdef int[:, ::1] cells = edges
    sort(rows.begin(), rows.end())
    for index in range(rows.size()):
        cells[index, 0], cells[index, 1] = rows[index].first.first, rows[index].first.second
        cells[index, 2] = numbers.setdefault(labels[rows[index].second.first], len(numbers))
        cells[index, 3] = rows[index].second.second
    return edges, tuple(numbers)
