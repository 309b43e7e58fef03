"""From a Graph to a line of MRP."""

from cpython.unicode cimport Py_UNICODE_ISSPACE
from libc.stdint cimport int64_t
from libc.string cimport memcpy, strlen
from libcpp.vector cimport vector

from graph cimport IMPLICIT, LINKAGE, PRIMARY, PUNCTUATION, REMOTE, check_edges
from punctuation cimport spelt_as_punctuation

from json.encoder import encode_basestring_ascii as quote

from tupa_fast.text.offsets import Offsets

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

cdef enum:
    LONGEST_ENTRY = 160  # the most that is added between two calls of make_room

cdef struct Buffer:
    # Room is made once for each entry, so that its many short parts are copied without a check.
    vector[char] characters
    size_t length


cdef inline int make_room(Buffer& line, size_t more=0) except -1:
    if line.length + more + LONGEST_ENTRY > line.characters.size():
        line.characters.resize(2 * (line.length + more + LONGEST_ENTRY))
    return 0


cdef inline void add(Buffer& line, const char* text) noexcept:
    memcpy(&line.characters[line.length], text, strlen(text))
    line.length += strlen(text)


cdef inline void add_number(Buffer& line, size_t number) noexcept:
    cdef size_t place, rest = number // 10, digits = 1
    while rest:
        rest //= 10
        digits += 1
    for place in range(digits):
        line.characters[line.length + digits - 1 - place] = c"0" + number % 10
        number //= 10
    line.length += digits


cdef inline int add_string(Buffer& line, text) except -1:
    """Append a JSON string, and leave room for an entry after it."""
    cdef Py_ssize_t size
    cdef Py_UCS4 letter
    if type(text) is str and len(<str>text) == 1:  # nearly every category
        letter = (<str>text)[0]
        if "A" <= letter <= "Z":
            add(line, '"?"')
            line.characters[line.length - 2] = <char>letter
            return make_room(line)
    quoted = quote(text)
    cdef const char* characters = PyUnicode_AsUTF8AndSize(quoted, &size)
    make_room(line, size)
    memcpy(&line.characters[line.length], characters, size)
    line.length += size
    return 0


cdef vector[int] node_ids(const int[:, :] edges, int length, bytes kinds):
    """Numbers for the root and for each unit that is implicit or above a token or implicit unit; -1 for the rest."""
    cdef int row, leaf, node, count = 0, nodes = length + len(kinds)
    cdef vector[int] parents = vector[int](nodes, length), ids = vector[int](nodes, -1)
    for row in range(edges.shape[0]):
        if edges[row, 3] == PRIMARY:
            parents[edges[row, 1]] = edges[row, 0]
    ids[length] = 0
    for leaf in range(nodes):
        node = parents[leaf] if leaf < length else leaf if kinds[leaf - length] == IMPLICIT else length
        while ids[node] < 0:
            ids[node] = 0
            node = parents[node]
    for node in range(length, nodes):
        if ids[node] == 0:
            ids[node] = count
            count += 1
    return ids


cdef bint needs_type(str token, bint punctuation, bint in_punctuation_unit, bint alone) except -1:
    """Whether a plain anchor would be read back as anything but this one token with this type."""
    cdef Py_UCS4 character
    if (alone or in_punctuation_unit) and punctuation != in_punctuation_unit:
        return True
    for character in token:
        if Py_UNICODE_ISSPACE(character):
            return True
    return not token or punctuation != spelt_as_punctuation(token)


cdef int read_offsets(offsets, vector[int64_t]& found) except -1:
    """The start and the end of each token, one after the other."""
    cdef bytes packed
    if type(offsets) is Offsets:
        packed = offsets.packed
        found.assign(<int64_t*><char*>packed, <int64_t*><char*>packed + len(packed) // sizeof(int64_t))
    else:
        for start, end in offsets:
            found.push_back(start)
            found.push_back(end)
    return 0


cdef int add_nodes(Buffer& line, sentence, const int[:, :] edges, bytes kinds, vector[int]& ids, offsets) except -1:
    """Append the nodes with their anchors, and give the number of anchors."""
    tokens = sentence.tokens
    cdef bytes punctuation = sentence.punctuation
    cdef int row, unit, token, anchors = 0, length = len(tokens)
    cdef vector[int64_t] places
    read_offsets(offsets, places)
    if len(punctuation) != length or places.size() != 2 * <size_t>length:
        raise ValueError("a sentence needs a punctuation flag and offsets for each token")
    # The rows of each unit's edges to tokens, as a linked list.
    cdef vector[int] first = vector[int](len(kinds), -1), following = vector[int](edges.shape[0], -1)
    for row in reversed(range(edges.shape[0])):
        if edges[row, 1] < length:
            following[row] = first[edges[row, 0] - length]
            first[edges[row, 0] - length] = row
            anchors += 1
    for unit in range(len(kinds) if anchors else 0):
        if ids[length + unit] < 0:
            continue
        make_room(line)
        if ids[length + unit]:
            add(line, ", ")
        add(line, '{"id": ')
        add_number(line, ids[length + unit])
        row = first[unit]
        if row >= 0:
            add(line, ', "anchors": [')
        while row >= 0:
            token = edges[row, 1]
            make_room(line)
            add(line, '{"from": ')
            add_number(line, places[2 * token])
            add(line, ', "to": ')
            add_number(line, places[2 * token + 1])
            if needs_type(tokens[token], punctuation[token], kinds[unit] == PUNCTUATION, following[first[unit]] < 0):
                add(line, ', "type": "Punctuation"' if punctuation[token] else ', "type": "Word"')
            row = following[row]
            add(line, "}, " if row >= 0 else "}]")
        if kinds[unit] == IMPLICIT:
            add(line, ', "properties": ["implicit"], "values": [true]')
        add(line, "}")
    return anchors


cdef int add_edges(Buffer& line, const int[:, :] edges, labels, int length, vector[int]& ids) except -1:
    """Append an edge for each category of each edge between two nodes."""
    cdef int row, parent, child
    cdef size_t start = line.length
    for row in range(edges.shape[0]):
        parent, child = edges[row, 0], edges[row, 1]
        if child < length or edges[row, 3] == LINKAGE or ids[parent] < 0 or ids[child] < 0:
            continue
        for category in labels[edges[row, 2]]:
            make_room(line)
            if line.length > start:
                add(line, ", ")
            add(line, '{"source": ')
            add_number(line, ids[parent])
            add(line, ', "target": ')
            add_number(line, ids[child])
            add(line, ', "label": ')
            add_string(line, category)
            if edges[row, 3] == REMOTE:
                add(line, ', "attributes": ["remote"], "values": [true]')
            add(line, "}")
    return 0


def write_mrp(graph):
    """A graph as one line of MRP, without its newline. Linkage is left out, since MRP has no labels for it."""
    sentence, labels = graph.sentence, graph.labels
    cdef const int[:, :] edges = graph.edges
    cdef bytes kinds = graph.unit_kinds
    cdef int length = len(sentence.tokens)
    cdef Buffer line
    text, offsets = sentence.anchored()
    check_edges(edges, length, len(kinds), len(labels))
    cdef vector[int] ids = node_ids(edges, length, kinds)
    line.length = 0
    make_room(line, 32 * edges.shape[0] + 2 * LONGEST_ENTRY)
    add(line, '{"id": ')
    add_string(line, sentence.id)
    # mtool needs a date. A fixed one keeps reruns, resumed runs and shards equal byte for byte.
    add(line, ', "flavor": 1, "framework": "ucca", "version": 1.1, "time": "2027-01-02", "input": ')
    # mtool also needs an input that is not empty, and every leaf to be anchored or implicit.
    add_string(line, text or " ")
    add(line, ', "tops": [0], "nodes": [')
    cdef bint is_anchored = add_nodes(line, sentence, edges, kinds, ids, offsets)
    make_room(line)
    if is_anchored:
        add(line, '], "edges": [')
        add_edges(line, edges, labels, length, ids)
    else:
        add(line, '{"id": 0, "properties": ["implicit"], "values": [true]}], "edges": [')
    add(line, "]}")
    return line.characters.data()[:line.length].decode("ascii")
