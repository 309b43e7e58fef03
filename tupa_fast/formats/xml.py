"""Standard UCCA XML."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from tupa_fast.errors import TupaError
from tupa_fast.graph import IMPLICIT, LINK, LINKAGE, ORDINARY, PRIMARY, PUNCTUATION, REMOTE, Graph, Label, Sentence
from tupa_fast.limits import MAX_XML_DEPTH

_UNIT_KINDS = {"FN": ORDINARY, "PNCT": PUNCTUATION, "LKG": LINK}
_UNIT_TYPES = {IMPLICIT: "FN"} | {kind: name for name, kind in _UNIT_KINDS.items()}
_STRUCTURE = ("layer", "node", "edge")
_GRAPH_ATTRIBUTES = frozenset(("text", "paragraph", "paragraph_position", "remote", "implicit"))
_NEEDS_ESCAPE = re.compile(r"[^ !#-%'-;=?-~]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}


def parse_xml(document: str | bytes) -> Element:
    """The document's elements. Text is dropped, since the format keeps none in them."""

    def refuse_doctype(*_: object) -> NoReturn:
        raise TupaError("UCCA XML has no DOCTYPE, and entities are never expanded")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        raise TupaError(f"not well-formed XML, or cut off: {error}") from None
    except TupaError:
        raise
    except (LookupError, ValueError):
        raise TupaError("the encoding that it declares cannot be used; name it with --encoding") from None
    root = builder.close()
    if root.tag != "root" or not _layers(root, "0"):
        raise TupaError("not standard UCCA XML, which has a <root> with a layer of tokens")
    return root


def read_sentence(root: Element) -> Sentence:
    """The tokens alone. The annotation is not looked at."""
    tokens, paragraphs, punctuation = [], [], bytearray()
    remarks: dict[str | int, list[Element]] = {}
    for position, node in enumerate(_nodes(root, "0").values(), 1):
        attributes = _attributes(node)
        if not attributes.get("text") or node.get("type") not in ("Word", "Punctuation"):
            raise TupaError(f"token {node.get('ID')} needs a text, and the type Word or Punctuation")
        tokens.append(attributes["text"])
        paragraphs.append(_integer(attributes.get("paragraph", "1"), node))
        punctuation.append(node.get("type") == "Punctuation")
        _note(remarks, f"0.{position}", node)
    return Sentence(
        _required(root, "passageID"),
        tokens,
        bytes(punctuation),
        paragraphs=None if set(paragraphs) <= {1} else paragraphs,
        remarks=remarks or None,
    )


def read_graph(root: Element) -> Graph:
    sentence = read_sentence(root)
    units = _nodes(root, "1") or {1: Element("node", ID="1.1", type="FN")}
    if next(iter(units)) != 1:
        raise TupaError("the root unit, 1.1, is missing")
    numbers = {node.get("ID"): number for number, node in enumerate([*_nodes(root, "0").values(), *units.values()])}
    remarks: dict[str | int, list[Element]] = {}
    _note(remarks, "root", root)
    for layer in root.findall("layer"):
        _note(remarks, layer.get("layerID", ""), layer)

    kinds: list[int] = []
    edges: list[tuple[int, int, Label, int]] = []
    for number, node in units.items():
        kind = _UNIT_KINDS.get(node.get("type", ""))
        if kind is None:
            raise TupaError(f"unit {node.get('ID')} needs the type FN, PNCT or LKG")
        kinds.append(IMPLICIT if _attributes(node).get("implicit") == "True" else kind)
        _note(remarks, f"1.{number}", node)
        for edge in node.findall("edge"):
            child = numbers.get(_required(edge, "toID"))
            if child is None:
                raise TupaError(f"unit {node.get('ID')} has an edge to {edge.get('toID')}, which does not exist")
            label = tuple(_required(category, "tag") for category in edge.findall("category"))
            edge_kind = LINKAGE if kind == LINK else REMOTE if _attributes(edge).get("remote") == "True" else PRIMARY
            _note(remarks, len(edges), edge)
            edges.append((numbers[node.get("ID")], child, label or (_required(edge, "type"),), edge_kind))
    return Graph.build(sentence, edges, kinds, list(units), remarks or None)


def _layers(root: Element, name: str) -> list[Element]:
    return [layer for layer in root.findall("layer") if layer.get("layerID") == name]


def _nodes(root: Element, layer: str) -> dict[int, Element]:
    """A layer's nodes by the number in their ID, in that order."""
    nodes = [node for element in _layers(root, layer) for node in element.findall("node")]
    numbered = {_integer(_required(node, "ID").removeprefix(f"{layer}."), node): node for node in nodes}
    if len(numbered) < len(nodes):
        raise TupaError(f"two nodes of layer {layer} have the same ID")
    return dict(sorted(numbered.items()))


def _attributes(element: Element) -> Mapping[str, str]:
    attributes = element.find("attributes")
    return {} if attributes is None else attributes.attrib


def _required(element: Element, name: str) -> str:
    value = element.get(name)
    if not value:
        raise TupaError(f"a <{element.tag}> lacks its {name}")
    return value


def _integer(text: str, node: Element) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise TupaError(f"node {node.get('ID')}: expected a number, found {text[:20]!r}")
    return int(text)


def _note(remarks: dict[str | int, list[Element]], key: str | int, element: Element) -> None:
    """Keep an element's own children if they say more than the graph does, to write them back."""
    for child in element:
        if child.tag == "attributes":
            plain = _GRAPH_ATTRIBUTES.issuperset(child.attrib)
        else:
            plain = child.tag in _STRUCTURE or (child.tag == "category" and len(child.attrib) == 1 and not len(child))
        if not plain:
            own = [child for child in element if child.tag not in _STRUCTURE]
            remarks[key] = own if element.find("attributes") is not None else [Element("attributes"), *own]
            if any(map(len, own)):
                _check_depth(own)
            return


def _check_depth(level: list[Element]) -> None:
    """Kept elements are written back by recursion."""
    for _ in range(MAX_XML_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise TupaError(f"elements are nested more deeply than the limit of {MAX_XML_DEPTH}")


def write_xml(graph: Graph) -> str:
    """The text is ASCII, laid out as ucca writes it."""
    sentence = graph.sentence
    remarks = {**(sentence.remarks or {}), **(graph.remarks or {})}
    ids = graph.node_ids()
    length = len(graph.tokens)

    def inside(key: str | int, depth: int, usual: str) -> str:
        return "".join(_elements(remarks[key], depth)) if key in remarks else usual

    parts = [
        f'<root passageID="{_escape(graph.id)}" annotationID="0">\n',
        inside("root", 1, "  <attributes />\n"),
        '  <layer layerID="0">\n',
        inside("0", 2, "    <attributes />\n"),
    ]
    seen: Counter[int] = Counter()
    for name, token, is_punctuation, paragraph in zip(
        ids, sentence.tokens, sentence.punctuation, sentence.paragraphs or [1] * length, strict=False
    ):
        seen[paragraph] += 1
        attributes = (
            f'      <attributes text="{_escape(token)}" paragraph="{paragraph}" '
            f'paragraph_position="{seen[paragraph]}" />\n'
        )
        kind = "Punctuation" if is_punctuation else "Word"
        parts.append(f'    <node ID="{name}" type="{kind}">\n{inside(name, 3, attributes)}    </node>\n')
    parts += '  </layer>\n  <layer layerID="1">\n', inside("1", 2, "    <attributes />\n")

    outgoing = [""] * len(graph.unit_kinds)
    for number, (parent, child, label, edge_kind) in enumerate(graph.labelled_edges()):
        first, usual = _edge_parts(label, edge_kind == REMOTE)
        outgoing[parent - length] += (
            f'      <edge toID="{ids[child]}" type="{first}">\n{inside(number, 4, usual)}      </edge>\n'
        )
    for name, unit_kind, edges in zip(ids[length:], graph.unit_kinds, outgoing, strict=True):
        attributes = '      <attributes implicit="True" />\n' if unit_kind == IMPLICIT else "      <attributes />\n"
        parts.append(
            f'    <node ID="{name}" type="{_UNIT_TYPES[unit_kind]}">\n{inside(name, 3, attributes)}{edges}    </node>\n'
        )
    parts.append("  </layer>\n</root>\n")
    return "".join(parts)


@functools.lru_cache(256)
def _edge_parts(label: Label, remote: bool) -> tuple[str, str]:
    attributes = '        <attributes remote="True" />\n' if remote else "        <attributes />\n"
    return _escape(label[0]), attributes + "".join(f'        <category tag="{_escape(tag)}" />\n' for tag in label)


def _elements(elements: Iterable[Element], depth: int) -> Iterator[str]:
    indent = "  " * depth
    for element in elements:
        attributes = "".join(f' {name}="{_escape(value)}"' for name, value in element.items())
        if len(element):
            yield f"{indent}<{element.tag}{attributes}>\n"
            yield from _elements(element, depth + 1)
            yield f"{indent}</{element.tag}>\n"
        else:
            yield f"{indent}<{element.tag}{attributes} />\n"


def _escape(text: str) -> str:
    if text.isascii() and text.isalnum():
        return text
    if unfit := _NOT_XML.search(text):
        raise TupaError(f"XML cannot hold the character U+{ord(unfit[0]):04X} of {text[:40]!r}")
    return _NEEDS_ESCAPE.sub(lambda match: _ENTITIES.get(match[0]) or f"&#{ord(match[0])};", text)
