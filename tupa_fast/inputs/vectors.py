"""Stored vectors as a network's input, in training and in parsing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.inputs.provenance import FROM_INPUT, EmbedderId

if TYPE_CHECKING:  # h5py is imported only when a store is opened
    from tupa_fast.inputs.store import Stores


@dataclass(frozen=True)
class VectorReader:
    """The `Reader` of stored vectors. It gives a token's vector, perhaps its head's, and a 1 for each of its tags."""

    embedder: EmbedderId
    heads: bool
    tags: tuple[tuple[int, str], ...]
    """Each is a place in a token's `Syntax.tags`, and a value there."""
    syntax: tuple[str, ...]
    """Where the heads and tags came from in training, if it reads either."""

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> VectorReader:
        """Read its part of a manifest."""
        return cls(
            EmbedderId(**saved["embedder"]), saved["heads"], tuple(map(tuple, saved["tags"])), tuple(saved["syntax"])
        )

    def definition(self) -> bytes:
        """It has no tokeniser to store."""
        return b""

    def manifest_entry(self) -> dict[str, Any]:
        """Its part of the manifest."""
        return {"stored": self}

    def drop_words(self, vectors: object, share: float, seed: int) -> None:
        """Stored vectors have no unknown word to stand in for a token, so they stay as they are."""

    def trial_input(self, tokens: int) -> NDArray[np.float32]:
        """An input for so many tokens."""
        return np.zeros((tokens, self.width), np.float32)

    @property
    def width(self) -> int:
        """The size of a token's input."""
        return self.embedder.width * (1 + self.heads) + len(self.tags)

    def open_stores(self, model: Path, paths: Sequence[Path]) -> Stores:
        """Open the stores, and check that the model's own embedder and source of syntax made them."""
        if not paths:
            syntax = "".join([f" --syntax {name}" for name in self.syntax if name != FROM_INPUT][-1:])
            raise TupaError(
                f"{model} reads stored vectors; make them with `tupa-fast embed INPUT --embedder {self.embedder.name}"
                f"{syntax} -o STORE.h5`, and name the store with --vectors"
            )
        from tupa_fast.inputs.store import Stores  # h5py is too slow to import on every run

        stores = Stores(paths)
        stores.check(self.embedder, self.syntax)
        return stores

    def prepare(self, sentence: Sentence, stores: Stores | None) -> Sentence:
        """Find the sentence in the stores, with its dependency parse if the model needs one."""
        assert stores
        sentence = stores.locate(sentence)
        return with_syntax(sentence) if self.syntax else sentence

    def in_vocabulary(self, token: str) -> bool:
        """Every word has a vector."""
        return True

    def read(self, sentences: Sequence[Sentence], stores: Stores | None = None) -> NDArray[np.float32]:
        """The input of each of the sentences' tokens: [tokens, width]"""
        assert stores
        width = self.embedder.width
        inputs = np.zeros((sum(len(sentence.tokens) for sentence in sentences), self.width), np.float32)
        columns = {tag: column for column, tag in enumerate(self.tags, self.width - len(self.tags))}
        start = 0
        for sentence in sentences:
            vectors = stores.read(sentence)
            rows = inputs[start : start + len(vectors)]
            start += len(vectors)
            rows[:, :width] = vectors
            if sentence.syntax and self.heads:
                # A token whose head lies outside this part of its passage stands for it, as a root does.
                tokens = np.arange(len(vectors))
                heads = tokens + np.array(sentence.syntax.heads, np.int64)
                rows[:, width : 2 * width] = vectors[np.where((heads >= 0) & (heads < len(vectors)), heads, tokens)]
            if sentence.syntax and self.tags:
                for row, tags in zip(rows, sentence.syntax.tags, strict=True):
                    row[[columns[tag] for tag in enumerate(tags) if tag in columns]] = 1
        return inputs


def with_syntax(sentence: Sentence) -> Sentence:
    """The same sentence, which is refused if it has no dependency parse."""
    if sentence.syntax is None:
        raise TupaError(
            f"{sentence.id} has no dependency parse, which the model needs; "
            "give CoNLL-U with heads, or name a spaCy pipeline with `embed --syntax`"
        )
    return sentence


def collect_tags(sentences: Iterable[Sentence]) -> tuple[tuple[int, str], ...]:
    """The distinct tags of some sentences, as `VectorReader.tags` lists them."""
    rows = {tags for sentence in sentences if sentence.syntax for tags in sentence.syntax.tags}
    return tuple(sorted({(place, tag) for tags in rows for place, tag in enumerate(tags) if tag}))
