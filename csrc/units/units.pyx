"""From a Graph's arrays to its Unit and Edge objects."""

from graph cimport IMPLICIT, PUNCTUATION
from outline cimport Branch, Node, Outline, read_confidences, read_outline

cdef object new_tuple = tuple.__new__  # a named tuple's own constructor is written in Python


def make_units(graph, unit_class, edge_class):
    """The units in reading order, and the scenes among them. Loose units, which TUPA can leave, follow the root's."""
    cdef Outline outline
    cdef bytes kinds = graph.unit_kinds
    cdef list confidences = read_confidences(graph), ordered = [], scenes = [], edges
    cdef list units = [None] * len(kinds), edges_of = [[] for _ in range(len(kinds))]
    cdef int unit, place
    cdef Node* node
    cdef Branch* branch
    read_outline(outline, graph)
    labels = graph.labels

    for unit in outline.order:
        node = &outline.units[unit]
        branch = &outline.branches[node.entry] if node.entry >= 0 else NULL
        units[unit] = unit_class(
            graph,
            unit,
            kinds[unit] == IMPLICIT,
            kinds[unit] == PUNCTUATION,
            units[node.parent] if branch else None,
            labels[branch.label] if branch else (),
            confidences[branch.row] if branch else None,
            edges_of[unit],
            [outline.tokens[place] for place in range(node.tokens, node.end_own_tokens)],
        )
        ordered.append(units[unit])
        if node.main_relation >= 0:
            scenes.append(units[unit])

    for unit in outline.order:
        edges = edges_of[unit]
        for place in range(outline.units[unit].branches, outline.units[unit].end_branches):
            branch = &outline.branches[place]
            if units[branch.child] is not None:  # or else a faulty edge leads to a linkage
                child, confidence = units[branch.child], confidences[branch.row]
                fields = units[unit], child, labels[branch.label], branch.is_remote, confidence
                edges.append(new_tuple(edge_class, fields))
    return ordered, scenes
