"""The spaCy component "ucca", which puts a graph per sentence in `doc._.ucca`."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc, Token

from tupa_fast.graph import Graph
from tupa_fast.parser import Parser
from tupa_fast.passages import split_passage
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_tokens, ready_to_parse

_KEY = "tupa_fast"


@Language.factory("ucca", default_config={"model": None, "threads": None}, assigns=["doc._.ucca"])
class UccaComponent:
    """Parses spaCy's own tokens, in its sentences if an earlier component has set them."""

    def __init__(self, nlp: Language, name: str, model: str | None, threads: int | None) -> None:
        self._lang = nlp.lang if nlp.lang in LANGUAGES else None
        self._parser = Parser(model, lang=self._lang, threads=threads)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        rest = iter(docs)
        while batch := list(itertools.islice(rest, batch_size)):
            sentences = [self._sentences(doc) for doc in batch]
            graphs = self._parser.parse_many(
                [token.text for token in tokens] for found in sentences for tokens in found
            )
            for doc, found in zip(batch, sentences, strict=True):
                # Plain data, so that a Doc can still be serialised and sent between processes.
                doc.user_data[_KEY] = [
                    (
                        [(token.idx, token.idx + len(token)) for token in tokens],
                        graph.edges,
                        graph.unit_kinds,
                        graph.labels,
                    )
                    for tokens, graph in zip(found, graphs, strict=False)
                ]
                yield doc

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        if doc.has_annotation("SENT_START"):
            sentences = [[token for token in span if not token.is_space] for span in doc.sents]
        else:
            words = [token for token in doc if not token.is_space]
            passage = ready_to_parse(from_tokens("", [token.text for token in words]), self._lang)
            rest = iter(words)
            sentences = [list(itertools.islice(rest, len(part.tokens))) for part in split_passage(passage)]
        return [tokens for tokens in sentences if tokens]


def _graphs(doc: Doc) -> list[Graph] | None:
    if _KEY not in doc.user_data:
        return None
    text = doc.text
    graphs = []
    for number, (spans, edges, unit_kinds, labels) in enumerate(doc.user_data[_KEY]):
        origin = spans[0][0]
        offsets = [(start - origin, end - origin) for start, end in spans]
        sentence = from_tokens(
            str(number), [text[start:end] for start, end in spans], text[origin : spans[-1][1]], offsets
        )
        graphs.append(Graph(dataclasses.replace(sentence, origin=origin), edges, unit_kinds, tuple(map(tuple, labels))))
    return graphs


Doc.set_extension("ucca", getter=_graphs, force=True)
