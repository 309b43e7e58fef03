"""From a Graph to a line of MRP."""

from libcpp.string cimport string
from libcpp.vector cimport vector

from graph cimport *
from text_buffer cimport add_number, add_text

from json.encoder import encode_basestring_ascii as quote


cdef vector[int] node_ids(const int[:, :] edges, int length, int nodes):
    """Numbers for the root and for each unit that covers a token, and -1 for the other nodes."""
    cdef vector[int] parents = vector[int](nodes, length), ids = vector[int](nodes, -1)
    cdef int row, token, node, count = 0
    for row in range(edges.shape[0]):
        if edges[row, 3] == PRIMARY:
            parents[edges[row, 1]] = edges[row, 0]
    ids[length] = 0
    for token in range(length):
        node = parents[token]
        while ids[node] < 0:
            ids[node] = 0
            node = parents[node]
    for node in range(length, nodes):
        if ids[node] == 0:
            ids[node] = count
            count += 1
    return ids


def write_mrp(graph):
    """Linkage and implicit units are left out, as the MRP releases of UCCA leave them."""
    cdef const int[:, :] edges = graph.edges
    cdef int row, node, parent, child, length = len(graph.tokens), nodes = length + len(graph.unit_kinds)
    cdef vector[string] anchors = vector[string](nodes)
    cdef vector[int] ids
    cdef string line, links
    cdef bint is_anchored = False
    text, offsets = graph.sentence.anchored()
    labels = graph.labels
    check_edges(edges, length, nodes - length, len(labels))
    ids = node_ids(edges, length, nodes)

    for row in range(edges.shape[0]):
        parent, child = edges[row, 0], edges[row, 1]
        if child < length:
            start, end = offsets[child]
            add_number(anchors[parent].append('{"from": ' if anchors[parent].empty() else ', {"from": '), start)
            add_number(anchors[parent].append(', "to": '), end)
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
    # It also wants some input, and every leaf anchored or implicit.
    add_text(line, quote(text if is_anchored else text or " "))
    line.append(', "tops": [0], "nodes": [')
    for node in range(length, nodes if is_anchored else 0):
        if ids[node] >= 0:
            add_number(line.append(', {"id": ' if ids[node] else '{"id": '), ids[node])
            if not anchors[node].empty():
                line.append(', "anchors": [').append(anchors[node]).append("]")
            line.append("}")
    if not is_anchored:
        line.append('{"id": 0, "properties": ["implicit"], "values": [true]}')
    return line.append('], "edges": [').append(links).append("]}").decode()
