"""The spaCy component "ucca", which gives a document its graphs, its scenes as spans, and each token's category.

A graph is stored as a line of MRP on its sentence's first token, since spaCy moves a token's data
along when it slices, joins or saves documents.
"""

# Annotations are not postponed here, because many releases of spaCy cannot check a factory's settings if they are.
import bisect
import dataclasses
import functools
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from tupa_fast.formats.mrp import read_graph
from tupa_fast.graph import Graph, Sentence
from tupa_fast.graph.units import Unit
from tupa_fast.parser import Parser
from tupa_fast.parsing.passages import split_passage
from tupa_fast.text.segment import from_tokens, ready_to_parse

_KEY_UP_TO_0_3 = "tupa_fast"
_SPANS = "ucca_scenes"
# The tokens' extensions. `token._` is slow, so they are read and written where spaCy keeps them, under `_key`.
_MRP, _CONFIDENCES, _CATEGORY = _STORED = "ucca_mrp", "ucca_confidences", "ucca_category"

_Confidences = tuple[float, bytes]
"""A graph's confidence, and those of its edges as 32-bit floats in the order of `_edge_order`."""


class _Found(NamedTuple):
    """A sentence of a document, with the index of each of its tokens there."""

    sentence: Sentence
    indices: Sequence[int]


@Language.factory(
    "ucca",
    default_config=dict.fromkeys(("model", "scheme", "implicit", "threads")),
    assigns=["doc._.ucca", "doc.spans", "token._.ucca_category"],
)
class UccaComponent:
    """Parses spaCy's own tokens, in its sentences if an earlier component has set them."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: str | None,
        scheme: str | None,
        implicit: bool | None,
        threads: int | None,
    ) -> None:
        self._parser = Parser(model, scheme=scheme, implicit=implicit, threads=threads)

    def __call__(self, doc: Doc) -> Doc:
        """Parse one document."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Parse documents, `batch_size` of them together."""
        for batch in itertools.batched(docs, batch_size):
            sentences = [self._sentences(doc) for doc in batch]
            graphs = self._parser.parse_many(found.sentence for of_doc in sentences for found in of_doc)
            for doc, of_doc in zip(batch, sentences, strict=True):
                _annotate(doc, [(next(graphs), found.indices) for found in of_doc])
                yield doc

    def _sentences(self, doc: Doc) -> list[_Found]:
        text = doc.text
        columns = doc.to_array(["IDX", "LENGTH", "IS_SPACE", "SENT_START"])
        offsets, lengths, is_space, starts_sentence = columns.T.tolist()
        indices = [index for index, flag in enumerate(is_space) if not flag]
        spans = [(offsets[index], offsets[index] + lengths[index]) for index in indices]
        if doc.has_annotation("SENT_START"):
            cuts = [bisect.bisect_left(indices, index) for index, flag in enumerate(starts_sentence) if flag == 1]
            bounds = [0, *cuts, len(indices)]
        else:
            passage = ready_to_parse(from_tokens("", [text[start:end] for start, end in spans]))
            bounds = [0, *itertools.accumulate(len(part.tokens) for part in split_passage(passage))]
        filled = [(start, end) for start, end in itertools.pairwise(bounds) if start < end]
        return [
            _Found(_sentence(number, text, spans[start:end]), indices[start:end])
            for number, (start, end) in enumerate(filled)
        ]


@dataclasses.dataclass(eq=False, repr=False)
class DocGraph(Graph, dict[str, Any]):
    """A `Graph` in a spaCy document. It is also a dict, since `Doc.to_json` takes only JSON's own types.

    The dict is the graph's MRP record, with its confidences. Its "start" is the offset of the sentence in the document.
    """

    def __post_init__(self) -> None:
        self.update(json.loads(self.to_mrp()), start=self.sentence.origin)
        if self.confidence is not None and self.edge_confidences is not None:
            self.update(confidence=self.confidence, edge_confidences=self.edge_confidences[_edge_order(self)].tolist())

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.sentence.origin, self.text))


def _key(extension: str, offset: int) -> Any:
    """Where `Doc.user_data` has an extension of the token at this character."""
    return "._.", extension, offset, None


def _sentence(number: int, text: str, spans: Sequence[Sequence[int]]) -> Sentence:
    """The sentence whose tokens have these offsets in a document's text."""
    origin = spans[0][0]
    offsets = [(start - origin, end - origin) for start, end in spans]
    tokens = [text[start:end] for start, end in spans]
    return dataclasses.replace(from_tokens(str(number), tokens, text[origin : spans[-1][1]], offsets), origin=origin)


def _edge_order(graph: Graph) -> NDArray[np.intp]:
    """The rows of the edges by parent, child and kind. Unlike the rows themselves, that order survives MRP."""
    return np.lexsort(graph.edges.T[[3, 1, 0]])


def _annotate(doc: Doc, parsed: Sequence[tuple[Graph, Sequence[int]]]) -> None:
    """Store the graphs, the scenes and the categories. Each graph comes with the indices of its tokens."""
    _set_graphs(doc, [graph for graph, _ in parsed])
    user_data, spans = doc.user_data, []
    for graph, indices in parsed:
        origin = graph.sentence.origin
        for (start, _), category in zip(graph.sentence.anchored()[1], graph.reading.token_categories(), strict=True):
            user_data[_key(_CATEGORY, origin + start)] = category
        for unit, role, first, last in graph.reading.scene_bounds():
            # The unit's ID is the span's `kb_id`, since `Doc.to_json` leaves out a span's own ID.
            spans.append(Span(doc, indices[first], indices[last] + 1, role, kb_id=f"1.{unit + 1}"))
    doc.spans[_SPANS] = spans


def _set_graphs(doc: Doc, graphs: Iterable[Graph | Mapping[str, Any]]) -> None:
    """Replace a document's graphs. `Doc.from_json` gives them as the dicts that `Doc.to_json` wrote."""
    stored = list(map(_as_stored, graphs))
    user_data = doc.user_data
    user_data.pop(_KEY_UP_TO_0_3, None)
    for key in [
        key for key in user_data if isinstance(key, tuple) and key[:2] in (("._.", _MRP), ("._.", _CONFIDENCES))
    ]:
        del user_data[key]
    for origin, line, confidences in stored:
        user_data[_key(_MRP, origin)] = line
        user_data[_key(_CONFIDENCES, origin)] = confidences


def _as_stored(graph: Graph | Mapping[str, Any]) -> tuple[int, str, _Confidences | None]:
    if not isinstance(graph, Graph):
        of_edges = np.array(graph.get("edge_confidences", ()), np.float32).tobytes()
        return graph["start"], json.dumps(graph), (graph["confidence"], of_edges) if "confidence" in graph else None
    if graph.confidence is None or graph.edge_confidences is None:
        return graph.sentence.origin, graph.to_mrp(), None
    of_edges = graph.edge_confidences[_edge_order(graph)].astype(np.float32).tobytes()
    return graph.sentence.origin, graph.to_mrp(), (float(graph.confidence), of_edges)


@functools.lru_cache(8)  # the scenes of one sentence ask for it in turn
def _stored_graph(line: str, confidences: _Confidences | None, origin: int) -> Graph:
    graph = read_graph(line)
    graph = dataclasses.replace(graph, sentence=dataclasses.replace(graph.sentence, origin=origin))
    if confidences is None:
        return graph
    of_edges = np.frombuffer(confidences[1], np.float32)[np.argsort(_edge_order(graph))]
    return dataclasses.replace(graph, confidence=confidences[0], edge_confidences=of_edges)


def _graph_at(doc: Doc, offset: int) -> Graph | None:
    """The graph of the sentence that starts at a character, if one does."""
    if not (line := doc.user_data.get(_key(_MRP, offset))):
        return None
    confidences = doc.user_data.get(_key(_CONFIDENCES, offset))
    return _stored_graph(line, confidences and tuple(confidences), offset)  # saving makes a list of the tuple


def _get_graphs(doc: Doc) -> list[Graph]:
    """The graphs of the sentences that the document holds in full."""
    text = doc.text
    graphs: list[Graph] = []
    for offset in doc.to_array("IDX").tolist():
        if (graph := _graph_at(doc, offset)) and text.startswith(graph.text, offset):
            sentence = dataclasses.replace(graph.sentence, id=str(len(graphs)))
            graphs.append(
                DocGraph(
                    sentence,
                    graph.edges,
                    graph.unit_kinds,
                    graph.labels,
                    confidence=graph.confidence,
                    edge_confidences=graph.edge_confidences,
                )
            )
    return graphs or [
        DocGraph(_sentence(number, text, spans), edges, unit_kinds, tuple(map(tuple, labels)))
        for number, (spans, edges, unit_kinds, labels) in enumerate(doc.user_data.get(_KEY_UP_TO_0_3, ()))
    ]


def _get_scene(span: Span) -> Unit | None:
    """The scene that a span of `doc.spans["ucca_scenes"]` stands for. Any other span has none."""
    for index in range(span.start, -1, -1) if span.kb_id and len(span) else ():
        if graph := _graph_at(span.doc, span.doc[index].idx):
            return next((scene for scene in graph.scenes if scene.id == span.kb_id_), None)
    return None


for _extension in _STORED:
    Token.set_extension(_extension, default=None, force=True)
Span.set_extension("ucca_scene", getter=_get_scene, force=True)
Doc.set_extension("ucca", getter=_get_graphs, setter=_set_graphs, force=True)
