"""From a Graph to a line of MRP."""

from cpython.unicode cimport Py_UNICODE_ISSPACE
from libcpp.string cimport string
from libcpp.vector cimport vector

from graph cimport IMPLICIT, LINKAGE, PRIMARY, PUNCTUATION, REMOTE, check_edges
from text_buffer cimport add_number, add_text

import functools
from json.encoder import encode_basestring_ascii as quote

from tupa_fast.text.tokens import is_punctuation

cdef object is_spelt_as_punctuation = functools.lru_cache(1 << 10)(is_punctuation)


cdef vector[int] node_ids(const int[:, :] edges, int length, bytes kinds):
    """Numbers for the root and for each unit that is implicit or above a token or implicit unit, and -1 for the rest."""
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
    if token.isalnum():
        return punctuation
    for character in token:
        if Py_UNICODE_ISSPACE(character):
            return True
    return not token or punctuation != is_spelt_as_punctuation(token)


def write_mrp(graph):
    """A graph as one line of MRP, without its newline. Linkage is left out, since MRP has no labels for it."""
    cdef const int[:, :] edges = graph.edges
    cdef bytes kinds = graph.unit_kinds, punctuation = graph.sentence.punctuation
    cdef int row, node, parent, child, length = len(graph.tokens), nodes = length + len(kinds)
    cdef vector[string] anchors = vector[string](nodes)
    cdef vector[int] ids, token_counts = vector[int](nodes)
    cdef string line, links
    cdef bint is_anchored = False
    text, offsets = graph.sentence.anchored()
    tokens, labels = graph.tokens, graph.labels
    if not len(punctuation) == len(offsets) == length:
        raise ValueError("a sentence needs a punctuation flag and offsets for each token")
    check_edges(edges, length, nodes - length, len(labels))
    ids = node_ids(edges, length, kinds)
    for row in range(edges.shape[0]):
        token_counts[edges[row, 0]] += edges[row, 1] < length

    for row in range(edges.shape[0]):
        parent, child = edges[row, 0], edges[row, 1]
        if child < length:
            start, end = offsets[child]
            add_number(anchors[parent].append('{"from": ' if anchors[parent].empty() else ', {"from": '), start)
            add_number(anchors[parent].append(', "to": '), end)
            if needs_type(tokens[child], punctuation[child], kinds[parent - length] == PUNCTUATION, token_counts[parent] == 1):
                anchors[parent].append(', "type": "Punctuation"' if punctuation[child] else ', "type": "Word"')
            anchors[parent].append("}")
            is_anchored = True
        elif edges[row, 3] != LINKAGE and ids[parent] >= 0 and ids[child] >= 0:
            for category in labels[edges[row, 2]]:
                add_number(links.append('{"source": ' if links.empty() else ', {"source": '), ids[parent])
                add_number(links.append(', "target": '), ids[child])
                add_text(links.append(', "label": '), quote(category))
                links.append(', "attributes": ["remote"], "values": [true]}' if edges[row, 3] == REMOTE else "}")

    add_text(line.append('{"id": '), quote(graph.id))
    # mtool needs a date. A fixed one keeps reruns, resumed runs and shards equal byte for byte.
    line.append(', "flavor": 1, "framework": "ucca", "version": 1.1, "time": "2027-01-02", "input": ')
    # mtool also needs an input that is not empty, and every leaf to be anchored or implicit.
    add_text(line, quote(text or " "))
    line.append(', "tops": [0], "nodes": [')
    for node in range(length, nodes if is_anchored else 0):
        if ids[node] >= 0:
            add_number(line.append(', {"id": ' if ids[node] else '{"id": '), ids[node])
            if not anchors[node].empty():
                line.append(', "anchors": [').append(anchors[node]).append("]")
            if kinds[node - length] == IMPLICIT:
                line.append(', "properties": ["implicit"], "values": [true]')
            line.append("}")
    if not is_anchored:
        line.append('{"id": 0, "properties": ["implicit"], "values": [true]}')
        links.clear()
    return line.append('], "edges": [').append(links).append("]}").decode()
