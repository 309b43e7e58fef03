"""The spaCy component "ucca", which puts a graph per sentence in `doc._.ucca`.

A graph is stored as a line of MRP on its sentence's first token, since spaCy moves a token's data
along when it slices, joins or saves documents.
"""

# Annotations are not postponed here, because many releases of spaCy cannot check a factory's settings if they are.
import dataclasses
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Token

from tupa_fast.formats.mrp import read_graph
from tupa_fast.graph import Graph, Sentence
from tupa_fast.parser import Parser
from tupa_fast.passages import split_passage
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_tokens, ready_to_parse

_KEY_UP_TO_0_3 = "tupa_fast"


@Language.factory("ucca", default_config={"model": None, "threads": None}, assigns=["doc._.ucca"])
class UccaComponent:
    """Parses spaCy's own tokens, in its sentences if an earlier component has set them."""

    def __init__(self, nlp: Language, name: str, model: str | None, threads: int | None) -> None:
        self._lang = nlp.lang if nlp.lang in LANGUAGES else None
        self._parser = Parser(model, lang=self._lang, threads=threads)

    def __call__(self, doc: Doc) -> Doc:
        """Parse one document."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Parse documents, `batch_size` of them together."""
        rest = iter(docs)
        while batch := list(itertools.islice(rest, batch_size)):
            sentences = [self._sentences(doc) for doc in batch]
            graphs = self._parser.parse_many(itertools.chain.from_iterable(sentences))
            for doc, found in zip(batch, sentences, strict=True):
                _set_graphs(doc, itertools.islice(graphs, len(found)))
                yield doc

    def _sentences(self, doc: Doc) -> list[Sentence]:
        if doc.has_annotation("SENT_START"):
            sentences = [[token for token in span if not token.is_space] for span in doc.sents]
        else:
            words = [token for token in doc if not token.is_space]
            passage = ready_to_parse(from_tokens("", [token.text for token in words]), self._lang)
            rest = iter(words)
            sentences = [list(itertools.islice(rest, len(part.tokens))) for part in split_passage(passage)]
        text = doc.text
        return [
            _sentence(number, text, [(token.idx, token.idx + len(token)) for token in tokens])
            for number, tokens in enumerate(filter(None, sentences))
        ]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DocGraph(Graph, dict[str, Any]):
    """A `Graph` in a spaCy document. It is also a dict, since `Doc.to_json` takes only JSON's own types.

    The dict is the graph's MRP record, and its "start" is the offset of the sentence in the document.
    """

    def __post_init__(self) -> None:
        self.update(json.loads(self.to_mrp()), start=self.sentence.origin)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.sentence.origin, self.text))


def _sentence(number: int, text: str, spans: Sequence[Sequence[int]]) -> Sentence:
    """The sentence whose tokens have these offsets in a document's text."""
    origin = spans[0][0]
    offsets = [(start - origin, end - origin) for start, end in spans]
    tokens = [text[start:end] for start, end in spans]
    return dataclasses.replace(from_tokens(str(number), tokens, text[origin : spans[-1][1]], offsets), origin=origin)


def _get_graphs(doc: Doc) -> list[Graph]:
    """The graphs of the sentences that the document holds in full."""
    text = doc.text
    graphs: list[Graph] = []
    for token in doc:
        if token._.ucca_mrp and text.startswith((graph := read_graph(token._.ucca_mrp)).text, token.idx):
            sentence = dataclasses.replace(graph.sentence, id=str(len(graphs)), origin=token.idx)
            graphs.append(DocGraph(sentence, graph.edges, graph.unit_kinds, graph.labels))
    return graphs or [
        DocGraph(_sentence(number, text, spans), edges, unit_kinds, tuple(map(tuple, labels)))
        for number, (spans, edges, unit_kinds, labels) in enumerate(doc.user_data.get(_KEY_UP_TO_0_3, ()))
    ]


def _set_graphs(doc: Doc, graphs: Iterable[Graph | Mapping[str, Any]]) -> None:
    """Replace a document's graphs. `Doc.from_json` gives them as the dicts that `Doc.to_json` wrote."""
    lines = dict(
        (graph.sentence.origin, graph.to_mrp()) if isinstance(graph, Graph) else (graph["start"], json.dumps(graph))
        for graph in graphs
    )
    doc.user_data.pop(_KEY_UP_TO_0_3, None)
    may_have_older = bool(doc.user_data)
    for token in doc:
        if token.idx in lines or (may_have_older and token._.ucca_mrp):
            token._.ucca_mrp = lines.get(token.idx)


Token.set_extension("ucca_mrp", default=None, force=True)
Doc.set_extension("ucca", getter=_get_graphs, setter=_set_graphs, force=True)
