"""Altered copies of graphs, for a parser that must cope with carelessly written text."""

from __future__ import annotations

import dataclasses
import random
from collections.abc import Callable, Sequence

import numpy as np

from tupa_fast.graph import Graph, Sentence

_TYPO_SHARE = 0.1
_FOREIGN_LETTERS = ("бвгдеклмнор", "αβγδεκλμνορ", "ابتدرسعلمن", "王李张刘陈杨黄赵")


def lower_case(graph: Graph, _: random.Random) -> Graph:
    """Without any capitals."""
    return with_tokens(graph, [token.lower() for token in graph.tokens])


def upper_case(graph: Graph, _: random.Random) -> Graph:
    """All in capitals."""
    return with_tokens(graph, [token.upper() for token in graph.tokens])


def title_case(graph: Graph, _: random.Random) -> Graph:
    """With a capital on every word."""
    return with_tokens(graph, [token[:1].upper() + token[1:] for token in graph.tokens])


def drop_final_stop(graph: Graph, _: random.Random) -> Graph:
    """Without its last token, if that ends a sentence."""
    kept = [True] * len(graph.tokens)
    kept[-1] = graph.tokens[-1] not in (".", "!", "?")
    return _keep_tokens(graph, kept)


def bare_words(graph: Graph, generator: random.Random) -> Graph:
    """Lower-cased and without punctuation, as some evaluation tools pass text."""
    return _keep_tokens(lower_case(graph, generator), [not mark for mark in graph.sentence.punctuation])


def typos(graph: Graph, generator: random.Random) -> Graph:
    """Drop, double or transpose a letter in one longer word out of ten."""

    def mistype(word: str) -> str:
        if len(word) < 4 or not word.isalpha() or generator.random() >= _TYPO_SHARE:
            return word
        place = generator.randrange(1, len(word) - 1)
        first, second = word[place], word[place + 1]
        return word[:place] + generator.choice((second, first * 2 + second, second + first)) + word[place + 2 :]

    return with_tokens(graph, [mistype(token) for token in graph.tokens])


def foreign_names(graph: Graph, generator: random.Random) -> Graph:
    """Write half of the capitalised words that follow another word in a script that the vocabulary lacks."""
    tokens, marks = list(graph.tokens), graph.sentence.punctuation
    for place in range(1, len(tokens)):
        if len(tokens[place]) > 2 and tokens[place].istitle() and not marks[place - 1] and generator.random() < 0.5:
            tokens[place] = "".join(generator.choices(generator.choice(_FOREIGN_LETTERS), k=4)).capitalize()
    return with_tokens(graph, tokens)


Alteration = Callable[[Graph, random.Random], Graph]
ALTERATIONS: Sequence[Alteration] = (lower_case, drop_final_stop, bare_words, typos)
UNDONE_BY_RECASING: Sequence[Alteration] = (upper_case, title_case, foreign_names)
"""These are only measured, never trained on."""


def with_tokens(graph: Graph, tokens: Sequence[str]) -> Graph:
    """The same graph over as many other tokens."""
    return dataclasses.replace(graph, sentence=Sentence(graph.id, tokens, graph.sentence.punctuation))


def _keep_tokens(graph: Graph, kept: Sequence[bool]) -> Graph:
    """Units left without tokens stay in the graph; the oracle passes over them."""
    if not any(kept):
        return graph
    kept_nodes = np.array([*kept, *[True] * len(graph.unit_kinds)])
    edges = graph.edges[kept_nodes[graph.edges[:, 1]]]
    edges[:, :2] = (kept_nodes.cumsum() - 1)[edges[:, :2]]
    positions = np.flatnonzero(kept).tolist()
    sentence = Sentence(
        graph.id, [graph.tokens[i] for i in positions], bytes(graph.sentence.punctuation[i] for i in positions)
    )
    return dataclasses.replace(graph, sentence=sentence, edges=edges)
