"""Dependency heads and tags from a spaCy pipeline, over our own tokens."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import spacy
from spacy.tokens import Doc

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence, Syntax


class SyntaxParser:
    """A spaCy pipeline with a dependency parser, by name or folder."""

    def __init__(self, pipeline: str) -> None:
        try:
            self._nlp = spacy.load(pipeline, exclude=["lemmatizer"])
        except (OSError, ValueError, ImportError):
            raise TupaError(
                f"cannot load the spaCy pipeline {pipeline}; try: python -m spacy download {pipeline}"
            ) from None
        if not any("token.head" in self._nlp.get_pipe_meta(name).assigns for name in self._nlp.pipe_names):
            raise TupaError(f"the spaCy pipeline {pipeline} has no dependency parser")
        self.name = "{lang}_{name}".format_map(self._nlp.meta)
        self.version = self._nlp.meta["version"]

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """The sentences, each with its `syntax`."""
        docs = (
            # spaCy hashes each word's UTF-8, which a lone surrogate lacks.
            Doc(self._nlp.vocab, [token.encode(errors="replace").decode() for token in sentence.tokens])
            for sentence in sentences
        )
        return [
            dataclasses.replace(
                sentence,
                syntax=Syntax(
                    [token.head.i - token.i for token in doc],
                    [(token.pos_, token.dep_, token.ent_type_) for token in doc],
                ),
            )
            for sentence, doc in zip(sentences, self._nlp.pipe(docs), strict=True)
        ]
