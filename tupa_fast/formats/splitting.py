"""Cutting an annotated passage into the graphs of its sentences, by the rules of ucca 1.3.11."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence

from tupa_fast.formats.xml import moved_token_remark
from tupa_fast.graph import IMPLICIT, LINK, PRIMARY, PUNCTUATION, REMOTE, Graph, Label, Sentence

_STOPS = frozenset(".?!")
_QUOTES = frozenset("\"'`«»")


def split_graph(graph: Graph) -> list[Graph]:
    """One graph for each sentence of a passage, named by the passage's ID and three digits from 000.

    A unit that straddles a cut is in both sentences. A remote edge into another sentence becomes an
    implicit unit with the same label, and a linkage is kept only if all its members are. A graph of
    one sentence is only renamed, which costs next to nothing.
    """
    cuts = sentence_cuts(graph)
    if not cuts:
        return [dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, id=f"{graph.id}000"))]
    graph.check_tree()
    passage = _Passage(graph)
    spans = itertools.pairwise([0, *cuts, len(graph.tokens)])
    return [passage.part(f"{graph.id}{number:03}", start, end) for number, (start, end) in enumerate(spans)]


def sentence_cuts(graph: Graph) -> list[int]:
    """The positions of the tokens that start a second or later sentence.

    A sentence ends with its paragraph, and at a stop that ends a top scene or directly follows one.
    """
    tokens, punctuation, paragraphs = graph.tokens, graph.sentence.punctuation, graph.sentence.paragraphs or ()
    cuts = {place for place in range(1, len(paragraphs)) if paragraphs[place] != paragraphs[place - 1]}
    if not _STOPS.isdisjoint(tokens[:-1]):
        firsts, lasts = _top_scene_bounds(graph)
        open_cut = -1
        for place, token in enumerate(tokens):
            if token in _STOPS and (place in lasts or (place - 1 in lasts and place not in firsts)):
                open_cut = place + 1
            elif place == open_cut and punctuation[place] and not (token in _QUOTES and token == tokens[place - 1]):
                cuts.discard(place)
                open_cut = place + 1
            else:
                continue
            cuts.add(open_cut)
    # Punctuation alone joins the sentence before it. ucca looks one token early, and the IDs depend on that.
    bounds = itertools.pairwise([*sorted(cuts), len(tokens)])
    return [start for start, end in bounds if 0 in punctuation[start - 1 : end - 1]]


def _top_scene_bounds(graph: Graph) -> tuple[set[int], set[int]]:
    """The first tokens, and the last ones, of the scenes that are inside no other scene."""
    root = len(graph.tokens)
    children = defaultdict(list)
    scenes = set()
    for parent, child, label, kind in graph.labelled_edges():
        if kind == PRIMARY:
            children[parent].append(child)
        if parent != root and ("P" in label or "S" in label):
            scenes.add(parent)
    covered = defaultdict(list)
    pending: list[tuple[int, int | None]] = [(root, None)]
    while pending:
        node, scene = pending.pop()
        if scene is None and node in scenes:
            scene = node
        if scene is not None and node < root:
            covered[scene].append(node)
        pending += [(child, scene) for child in children.pop(node, ())]
    return set(map(min, covered.values())), set(map(max, covered.values()))


class _Passage:
    """A graph, indexed so that taking a part of it costs only as much as that part is large."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._root = len(graph.tokens)
        self._edges = graph.labelled_edges()
        self._primary_row: dict[int, int] = {}
        self._unanchored_rows: defaultdict[int, list[int]] = defaultdict(list)  # by parent
        for row, (parent, child, _, kind) in enumerate(self._edges):
            if kind == PRIMARY:
                self._primary_row[child] = row
            if kind != PRIMARY or self._kind(child) == IMPLICIT:
                self._unanchored_rows[parent].append(row)
        self._linkages: defaultdict[int, list[int]] = defaultdict(list)  # by their first member
        for unit, rows in self._unanchored_rows.items():
            if self._kind(unit) == LINK:
                self._linkages[self._edges[rows[0]][1]].append(unit)

    def part(self, name: str, start: int, end: int) -> Graph:
        """The graph over the tokens from `start` up to `end`."""
        units, rows = self._units_and_edges(start, end)
        numbers = {node: number for number, node in enumerate([*range(start, end), *units])}
        kinds = [self._graph.unit_kinds[unit - self._root] for unit in units]
        old_ids, old_remarks = self._graph.unit_numbers(), self._graph.remarks or {}
        moves: list[tuple[str | int, str | int]] = [("root", "root")]
        moves += [(f"1.{old_ids[unit - self._root]}", f"1.{number}") for number, unit in enumerate(units, 1)]
        edges: list[tuple[int, int, Label, int]] = []
        for row, parent in rows:
            _, child, label, kind = self._edges[row]
            if kind == REMOTE and child not in numbers:
                edges.append((numbers[parent], end - start + len(kinds), label, PRIMARY))
                kinds.append(IMPLICIT)
            else:
                moves.append((row, len(edges)))
                edges.append((numbers[parent], numbers[child], label, kind))
        remarks = {new: old_remarks[old] for old, new in moves if old in old_remarks}
        part = Graph.build(_sentence(self._graph.sentence, name, start, end), edges, kinds, remarks=remarks or None)
        return part.with_confidences_of(self._graph, [row for row, _ in rows])

    def _units_and_edges(self, start: int, end: int) -> tuple[list[int], list[tuple[int, int]]]:
        """The units that belong with these tokens, and the row and parent of each edge, in the passage's order."""
        units, rows, marks = {self._root}, [], []
        for node in range(start, end):
            while (row := self._primary_row.get(node)) is not None:
                if self._kind(node) == PUNCTUATION:
                    marks.append(row)
                    break
                rows.append(row)
                node = self._edges[row][0]
                if node in units:
                    break
                units.add(node)
        unanchored = [row for unit in units for row in self._unanchored_rows.get(unit, ())]
        units.update(self._edges[row][1] for row in unanchored if self._edges[row][3] == PRIMARY)
        for linkage in [linkage for unit in units for linkage in self._linkages.get(unit, ())]:
            if all(self._edges[row][1] in units for row in self._unanchored_rows[linkage]):
                units.add(linkage)
                rows += self._unanchored_rows[linkage]
        parents = {row: self._edges[row][0] for row in rows + unanchored}
        parents |= {row: self._nearest(self._edges[row][0], units) for row in marks}
        return sorted(units), sorted(parents.items())

    def _nearest(self, unit: int, units: set[int]) -> int:
        """A unit of which a sentence has only punctuation is left out, and this ancestor takes the punctuation."""
        while unit not in units:
            unit = self._edges[self._primary_row[unit]][0] if unit in self._primary_row else self._root
        return unit

    def _kind(self, node: int) -> int | None:
        return self._graph.unit_kinds[node - self._root] if node >= self._root else None


def _sentence(passage: Sentence, name: str, start: int, end: int) -> Sentence:
    """Some tokens as a sentence of their own, with their stretch of the text and their XML remarks."""
    sentence = dataclasses.replace(passage.part(start, end), id=name, remarks=_token_remarks(passage, start, end))
    if passage.text is None or passage.offsets is None:
        return sentence
    first, last = passage.offsets[start][0], passage.offsets[end - 1][1]
    offsets: Sequence[tuple[int, int]] = [(left - first, right - first) for left, right in passage.offsets[start:end]]
    return dataclasses.replace(sentence, text=passage.text[first:last], offsets=offsets, origin=passage.origin + first)


def _token_remarks(passage: Sentence, start: int, end: int) -> dict[str | int, str] | None:
    remarks: dict[str | int, str] = {}
    for position, place in enumerate(range(start, end), 1):
        old = passage.remarks.get(f"0.{place + 1}") if passage.remarks else None
        paragraph = passage.paragraphs[place] if passage.paragraphs else None
        if old or paragraph is not None:
            remarks[f"0.{position}"] = moved_token_remark(passage.tokens[place], position, paragraph, old)
    return remarks or None
