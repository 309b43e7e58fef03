"""The one interface of all that gives token vectors to a store: networks, and dumps of their output."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Sentence
from tupa_fast.inputs.provenance import EmbedderId


class Embedder[Prepared](Protocol):
    """A source of a vector for each token. Sentences are prepared one by one, and then embedded in chunks."""

    id: EmbedderId
    chunk_size: int
    """How many tokens `embed` should be given at once."""
    files: Sequence[Path]
    """The files that the vectors depend on, as far as `id` does not cover them."""
    rounding: object
    """The settings that the vectors' last bits depend on."""

    def prepare(self, sentence: Sentence, index: int) -> Prepared:
        """All that may refuse a sentence. `index` counts the input's records from 0."""

    def embed(self, chunk: Sequence[Prepared]) -> Sequence[NDArray[np.float32]]:
        """For each sentence, an array of shape [tokens, width]."""

    def check_count(self, records: int) -> None:
        """Refuse an input that turns out to have the wrong number of records."""


def open_embedder(
    name: str, dump_of: str | None, device: str, threads: int | None, batch_size: int | None
) -> Embedder[Any]:
    """A file is opened as a dump, and any other name as a network. Only a network needs PyTorch."""
    if Path(name).is_file():
        if not dump_of:
            raise TupaError(f"{name} is a file, and so read as a dump; name its model with --dump-of")
        from tupa_fast.embedders.dumps import DumpEmbedder

        return DumpEmbedder(Path(name), dump_of)
    if dump_of:
        raise TupaError(f"--dump-of is for an HDF5 dump, and {name} is not a file")
    from tupa_fast.embedders.network import NetworkEmbedder
    from tupa_fast.neural.torch_setup import choose_device

    return NetworkEmbedder(name, choose_device(device, threads), batch_size)
