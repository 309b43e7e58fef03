"""The bridge to the ucca package, which stays optional."""

from __future__ import annotations

from typing import Any

from tupa_fast.graph import Graph, Sentence


def is_passage(item: object) -> bool:
    """Whether this is a `ucca.core.Passage`, found out without importing ucca."""
    return any((kind.__module__, kind.__name__) == ("ucca.core", "Passage") for kind in type(item).__mro__)


def from_passage(passage: Any) -> Sentence:
    """The tokens of a `ucca.core.Passage`, without its annotation."""
    terminals = passage.layer("0").all
    return Sentence(
        str(passage.ID),
        [terminal.text for terminal in terminals],
        bytes(terminal.punct for terminal in terminals),
        paragraphs=[int(terminal.paragraph) for terminal in terminals],
    )


def to_passage(graph: Graph) -> Any:
    """A graph as a `ucca.core.Passage`."""
    from xml.etree.ElementTree import fromstring  # too slow to import on every run

    try:
        from ucca.convert import from_standard
    except ImportError as error:
        raise ImportError("this needs the ucca package: pip install --no-deps ucca==1.3.11") from error
    return from_standard(fromstring(graph.to_xml()))
