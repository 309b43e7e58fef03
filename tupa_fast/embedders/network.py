"""Running a frozen network, ELMo or a Hugging Face encoder, as an embedder."""

from __future__ import annotations

import hashlib
import itertools
import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from tupa_fast.base.batching import by_tokens
from tupa_fast.base.errors import TupaError
from tupa_fast.embedders import allennlp, manylangs
from tupa_fast.embedders.elmo import Elmo
from tupa_fast.embedders.embedder import Embedder
from tupa_fast.embedders.huggingface import FrozenEncoder
from tupa_fast.graph import Sentence
from tupa_fast.inputs.provenance import EmbedderId
from tupa_fast.neural.torch_setup import has_bfloat16, mixed_precision
from tupa_fast.parsing.passages import split_passage

_BATCH_SIZES = {"cpu": 2000, "cuda": 20_000}
_BATCHES_SORTED_TOGETHER = 10


class NetworkEmbedder(Embedder[Sentence]):
    """An ELMo folder or a Hugging Face encoder, which computes its vectors in batches."""

    def __init__(self, name: str, device: torch.device, batch_size: int | None = None) -> None:
        folder = Path(name)
        self._device = device
        self._batch_size = batch_size or _BATCH_SIZES[device.type]
        self.chunk_size = _BATCHES_SORTED_TOGETHER * self._batch_size
        self._network = _load_elmo(folder) or FrozenEncoder(name)
        # On the CPU, ELMo stays in float32, to match upstream's vectors.
        self._is_mixed = has_bfloat16(device) and (device.type == "cuda" or not isinstance(self._network, Elmo))
        self.rounding = (device.type, self._is_mixed, self._batch_size)
        self.files = ()
        digest = hashlib.sha256(self._network.definition.encode())
        for _, weight in sorted(self._network.named_parameters()):
            digest.update(weight.detach().contiguous().numpy().data)
        # Only the folder's own name is kept, since it goes into model files that may be shared.
        self.id = EmbedderId(
            folder.resolve().name if folder.is_dir() else name, digest.hexdigest(), self._network.width
        )
        self._network.to(device).eval()

    def prepare(self, sentence: Sentence, index: int) -> Sentence:
        """A network takes any sentence."""
        return sentence

    def check_count(self, records: int) -> None:
        """A network takes any number of sentences."""

    @torch.no_grad()
    def embed(self, chunk: Sequence[Sentence]) -> list[NDArray[np.float32]]:
        """A vector per token. Passages are cut into sentences just as they are for parsing."""
        parts = [split_passage(passage) if passage.tokens else [] for passage in chunk]
        found: dict[int, torch.Tensor] = {}
        with mixed_precision(self._device, self._is_mixed):
            for batch in by_tokens(itertools.chain.from_iterable(parts), self._batch_size):
                vectors = self._network([sentence.tokens for sentence in batch]).float().cpu()
                found.update(zip(map(id, batch), vectors.split([len(each.tokens) for each in batch]), strict=True))
        nothing = torch.empty(0, self.id.width)
        return [torch.cat([nothing, *(found[id(sentence)] for sentence in sentences)]).numpy() for sentences in parts]


def _load_elmo(folder: Path) -> Elmo | None:
    try:
        if (folder / manylangs.MARKER_FILE).exists():
            elmo = manylangs.load_manylangs(folder)
        elif any(folder.glob(allennlp.OPTIONS_FILES)):
            elmo = allennlp.load_allennlp(folder)
        else:
            return None
        elmo.vocabulary.token_ids("")  # fails if a vocabulary lacks its special symbols
    except TupaError:
        raise
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
        EOFError,
        pickle.UnpicklingError,
    ) as error:
        cause = (
            f"it lacks {error}" if isinstance(error, KeyError) else "a file is damaged, or they don't fit each other"
        )
        raise TupaError(f"{folder}: cannot load this ELMo model: {cause}") from None
    return elmo
