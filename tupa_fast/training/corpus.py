"""The graphs and the raw text that a recipe names."""

from __future__ import annotations

import dataclasses
import hashlib
import random
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_SENTENCE_TOKENS
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.records import read_graphs, sentence_records
from tupa_fast.formats.splitting import split_graph
from tupa_fast.graph import Graph, Sentence
from tupa_fast.inputs.store import Stores
from tupa_fast.inputs.vectors import with_syntax
from tupa_fast.parsing.passages import split_passage
from tupa_fast.text.segment import ready_to_parse
from tupa_fast.training.recipe import Recipe, all_paths


class Corpus:
    """A recipe's data, in memory. `parts` has the graphs and `texts` the unannotated sentences, by path."""

    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self._vectors = recipe.vectors
        self._digest = hashlib.sha256()
        self.stores = Stores([folder / name for name in recipe.vectors.stores]) if recipe.vectors else None
        training = list(dict.fromkeys(name for stage in recipe.stage for name in all_paths(stage.train)))
        self.parts = {name: self._read(folder / name) for name in dict.fromkeys([*training, *all_paths(recipe.dev)])}
        self.training = self.graphs(training)
        texts = dict.fromkeys(name for stage in recipe.stage for name in stage.text)
        self.texts = {name: _read_text(folder / name) for name in texts}
        # Of the lines and not their tokens, so that a run outlasts a change in how text is cut.
        self._text_digests = "".join(_digest_lines(folder / name) for name in texts)

    def graphs(self, names: Iterable[str]) -> list[Graph]:
        """The graphs at some of the recipe's paths."""
        return [graph for name in names for graph in self.parts[name]]

    def sample(self, count: int, seed: int) -> list[Graph]:
        """Some of the training graphs, always the same for one seed."""
        return random.Random(seed).sample(self.training, min(len(self.training), count))

    def fingerprint(self) -> str:
        """A digest that changes whenever the data does."""
        return self._digest.hexdigest() + self._text_digests + (self.stores.embedder.digest if self.stores else "")

    def upgrade_fingerprint(self, old: str) -> str:
        """Format 4 digested raw text as it was then cut, which cannot be redone, so that part is taken on trust."""
        start = len(self._digest.hexdigest())
        return old[:start] + self._text_digests + old[start + len(self._text_digests) :]

    def _read(self, path: Path) -> list[Graph]:
        graphs = [graph for passage in read_graphs([path]) if passage.tokens for graph in self._sentences(passage)]
        if not graphs:
            raise TupaError(f"{path}: no graphs")
        return graphs

    def _sentences(self, passage: Graph) -> Iterator[Graph]:
        """A passage's sentences, with only what training needs, since silver data runs to millions of tokens."""
        sentence = dataclasses.replace(_bare(passage.sentence), paragraphs=passage.sentence.paragraphs)
        if self.stores and self._vectors:
            sentence = self.stores.locate(sentence)
            if self._vectors.heads or self._vectors.tags:
                sentence = with_syntax(sentence)
        passage = Graph(sentence, passage.edges, passage.unit_kinds, passage.labels, passage.unit_ids)
        self._digest.update(_described(passage))
        sentences = split_graph(passage)
        for graph in sentences if len(sentences) > 1 else [passage]:  # a lone sentence keeps its ID, for messages
            if len(graph.tokens) > MAX_SENTENCE_TOKENS:
                raise TupaError(f"graph {graph.id} has a sentence of over {MAX_SENTENCE_TOKENS:,} tokens, the limit")
            yield dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, remarks=None))


def _read_text(path: Path) -> list[Sentence]:
    sentences = []
    for record in sentence_records(find_sources([path], ["lines"], "lines"), lang=None):
        try:
            passage = ready_to_parse(record.read())
        except TupaError as error:
            raise TupaError(record.blame(error)) from None
        sentences += [_bare(sentence) for sentence in split_passage(passage) if sentence.tokens]
    if not sentences:
        raise TupaError(f"{path}: no text")
    return sentences


def _digest_lines(path: Path) -> str:
    digest = hashlib.sha256()
    for source in find_sources([path], ["lines"], "lines"):
        for line in source.lines():
            digest.update(ascii(line.text).encode())
    return digest.hexdigest()


def _bare(sentence: Sentence) -> Sentence:
    return Sentence(sentence.id, list(map(sys.intern, sentence.tokens)), sentence.punctuation)


def digest_sentences(sentences: Iterable[Sentence]) -> str:
    """A SHA-256 of the tokens."""
    digest = hashlib.sha256()
    for sentence in sentences:
        digest.update(repr((sentence.tokens, sentence.punctuation)).encode())
    return digest.hexdigest()


def digest_graphs(graphs: Iterable[Graph]) -> str:
    """A SHA-256 of the tokens and their annotation."""
    digest = hashlib.sha256()
    for graph in graphs:
        digest.update(_described(graph))
    return digest.hexdigest()


def _described(graph: Graph) -> bytes:
    syntax = [graph.sentence.syntax] if graph.sentence.syntax else []
    return repr((graph.tokens, graph.sentence.punctuation, graph.labels, *syntax)).encode() + graph.edges.tobytes()
