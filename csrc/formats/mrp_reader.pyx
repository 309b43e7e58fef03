"""From a line of MRP to the parts of a Sentence or a Graph."""

cimport cython
from cpython.unicode cimport Py_UNICODE_ISSPACE
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.vector cimport vector

from graph cimport *

import json

import numpy as np

from tupa_fast.errors import TupaError

ctypedef pair[Py_ssize_t, Py_ssize_t] Span
ctypedef pair[Span, int] Anchor  # and the place of its node in the record
ctypedef pair[pair[int, int], pair[int, int]] Row  # parent and child, then the place of its label and its kind

cdef tuple TERMINAL = ("Terminal",)


cdef object typed(dict item, str key, type kind, default=None):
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
    """MRP 2019 lists an edge's flags as properties, and MRP 2020 as attributes."""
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
    if record.get("nodes") and record.get("framework", "ucca") != "ucca":
        raise TupaError(f"the graph's framework is {record['framework']!r}, not 'ucca'")
    return record


@cython.final
cdef class Reader:
    """A record. It has a token for each anchor, and one for each word that no anchor covers."""

    cdef dict record
    cdef list nodes
    cdef vector[Anchor] anchors  # in the order of the text
    cdef vector[int] anchored_tokens
    cdef readonly str id, text
    cdef readonly list offsets
    cdef readonly bint is_anchored

    def __cinit__(self, str line not None):
        self.record = decode(line)
        name = self.record.get("id")
        self.id = str(name) if isinstance(name, int) else typed(self.record, "id", str)
        self.text = typed(self.record, "input", str)
        self.nodes = objects(self.record, "nodes")
        self.read_anchors()
        self.is_anchored = not self.anchors.empty()
        self.find_tokens()

    cdef read_anchors(self):
        cdef int place
        for place in range(len(self.nodes)):
            for anchor in objects(self.nodes[place], "anchors"):
                start, end = typed(anchor, "from", int), typed(anchor, "to", int)
                if not 0 <= start <= end <= len(self.text):
                    raise TupaError(f"the anchor from {start} to {end} is not within the input")
                if start < end:
                    self.anchors.push_back(Anchor(Span(start, end), place))
        sort(self.anchors.begin(), self.anchors.end())

    cdef find_tokens(self):
        cdef Span last = Span(0, 0)
        self.offsets = []
        for anchor in self.anchors:
            if anchor.first != last:
                if anchor.first.first < last.second:
                    raise TupaError(f"two anchors overlap at offset {anchor.first.first}")
                self.add_words(last.second, anchor.first.first)
                last = anchor.first
                self.offsets.append(last)
            self.anchored_tokens.push_back(len(self.offsets) - 1)
        self.add_words(last.second, len(self.text))

    cdef add_words(self, Py_ssize_t start, Py_ssize_t end):
        """Those in a gap between anchors."""
        cdef Py_ssize_t at, word = start, before = len(self.offsets)
        for at in range(start, end + 1):
            if at == end or Py_UNICODE_ISSPACE(self.text[at]):
                if word < at:
                    self.offsets.append((word, at))
                word = at + 1
        if len(self.offsets) > before and (self.is_inside_word(start) or self.is_inside_word(end)):
            raise TupaError(f"the anchors near offset {start} cover only part of a word; was the input altered?")

    cdef bint is_inside_word(self, Py_ssize_t cut) except -1:
        return 0 < cut < len(self.text) and self.text[cut - 1 : cut + 1].isalnum()

    def graph(self, bytes spelt_as_punctuation not None):
        """Punctuation, edges, unit kinds and labels."""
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
            anchor_counts[anchor.second] += 1
        for index in range(self.anchors.size()):
            place, token = self.anchors[index].second, self.anchored_tokens[index]
            rows.push_back(Row(pair[int, int](numbers[place], token), pair[int, int](0, PRIMARY)))
            # Inside a name such as "Spider - Man", only a token's characters can tell its type.
            if anchor_counts[place] == 1 or is_wrapper[place]:
                punctuation[token] = is_wrapper[place]
        edges, distinct = sorted_edges(rows, labels)
        return <bytes>punctuation, edges, <bytes>kinds, distinct

    cdef read_edges(self, dict places, vector[Row]& rows, list labels):
        """Between the places of their nodes. Parallel edges are one edge's categories."""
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
    """A Graph's array, and each label once."""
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
