"""The one interface of the two kinds of input that a network can have: word pieces and stored vectors."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tupa_fast.graph import Sentence

if TYPE_CHECKING:  # h5py is imported only when a store is opened
    from tupa_fast.inputs.store import Stores

Inputs = Any
"""What a reader makes of some sentences. Only the encoder of the same model looks inside it."""


class Reader(Protocol):
    """Turns sentences into a network's input, in training and in parsing."""

    def open_stores(self, model: Path, paths: Sequence[Path]) -> Stores | None:
        """Open the stores that a user names, or refuse them if they are not what the model needs."""

    def prepare(self, sentence: Sentence, stores: Stores | None) -> Sentence:
        """Make a sentence ready for `read`, or refuse it."""

    def read(self, sentences: Sequence[Sentence], stores: Stores | None = None) -> Inputs:
        """The input for a batch."""

    def in_vocabulary(self, token: str) -> bool:
        """Whether the model can tell this word from an unknown one."""

    def drop_words(self, inputs: Inputs, share: float, seed: int) -> None:
        """Word dropout: make a share of the tokens unknown, in place."""

    def trial_input(self, tokens: int) -> Inputs:
        """An input for so many tokens, which fails if the network does not fit the reader."""

    def definition(self) -> bytes:
        """The tokeniser, as model files and checkpoints store it. It is empty if there is none."""

    def manifest_entry(self) -> dict[str, Any]:
        """The reader's part of the manifest."""
