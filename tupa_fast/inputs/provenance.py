"""Where stored vectors and their syntax came from, which a store and a model must agree on."""

from __future__ import annotations

from dataclasses import dataclass, field

FROM_INPUT = "CoNLL-U"
"""Stands in place of a spaCy pipeline's name, for syntax that came with the input."""


@dataclass(frozen=True)
class EmbedderId:
    """Identifies the model that made some vectors."""

    name: str = field(compare=False)
    digest: str
    """Of its weights and vocabulary, so that a moved or renamed embedder is still the same one."""
    width: int

    def __str__(self) -> str:
        return f"{self.name} ({self.digest[:8]})"
