"""Standard UCCA XML. The compiled reader takes it in a plain form, which expat makes of any other."""

from __future__ import annotations

import re
from typing import NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from tupa_fast._xml_reader import Reader
from tupa_fast._xml_writer import escape, write_xml
from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Graph, Sentence

__all__ = ["moved_token_remark", "parse_xml", "read_graph", "read_sentence", "write_xml"]

_DECLARATION = re.compile(r"""<\?xml version=(["'])1\.0\1( encoding=(["'])(utf|UTF)-8\3)? ?\?>""")


def parse_xml(document: str | bytes) -> Reader:
    """A reader for a document. One that is given as bytes may declare its own encoding."""
    if isinstance(document, str):
        # Characters beyond ASCII become references. Anywhere but in a value, those leave the document to expat.
        declaration = _DECLARATION.match(document)
        body = document[declaration.end() :] if declaration else document
        reader = Reader(body.encode("ascii", "xmlcharrefreplace"), vouched=False)
        if reader.is_plain:
            return reader
    return Reader(plain_xml(document), vouched=True)


def plain_xml(document: str | bytes) -> bytes:
    """A document in the plain form. Text between elements is dropped, since UCCA XML has none."""
    parts = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        parts.append(f"<{tag}{_written(attributes)}>")

    def refuse_doctype(*_: object) -> NoReturn:
        raise TupaError("UCCA XML has no DOCTYPE, and entities are never expanded")

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: parts.append(f"</{tag}>")
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(document, True)
    except expat.ExpatError as error:
        raise TupaError(f"not well-formed XML, or cut off: {error}") from None
    except TupaError:
        raise
    except (LookupError, ValueError):
        raise TupaError("the encoding that it declares cannot be used; name it with --encoding") from None
    return "".join(parts).encode()


def read_sentence(reader: Reader) -> Sentence:
    """The tokens of a document. The annotation is not looked at."""
    name, tokens, punctuation, paragraphs, remarks = reader.sentence()
    return Sentence(
        name, tokens, punctuation, paragraphs=None if set(paragraphs) <= {1} else paragraphs, remarks=remarks or None
    )


def read_graph(reader: Reader) -> Graph:
    """The graph in a document, which must be a tree."""
    sentence = read_sentence(reader)
    edges, unit_kinds, labels, unit_ids, remarks = reader.graph()
    graph = Graph(sentence, edges, unit_kinds, labels, unit_ids, remarks or None)
    graph.check_tree()
    return graph


def moved_token_remark(token: str, position: int, old_paragraph: int | None, old_remark: str | None) -> str:
    """The remark of a token that has moved to `position` in paragraph 1. As in ucca, it names the old paragraph."""
    elements: dict[str, dict[str, str]] = {"attributes": {}}
    if old_remark:
        elements |= {element.tag: element.attrib for element in ElementTree.fromstring(f"<node>{old_remark}</node>")}
    elements["attributes"] |= {"text": token, "paragraph": "1", "paragraph_position": str(position)}
    if old_paragraph is not None:
        elements.setdefault("extra", {}).setdefault("orig_paragraph", str(old_paragraph))
    return "".join(f"      <{tag}{_written(attributes)} />\n" for tag, attributes in elements.items())


def _written(attributes: dict[str, str]) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
