"""Getting a network back from a run, or from an exported model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tupa_fast.base.errors import TupaError
from tupa_fast.neural.checkpoint import BEST, load_checkpoint
from tupa_fast.neural.network import Network
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.dequantise import dequantised


def load_network(path: Path) -> Network:
    """The best checkpoint in a run's folder, or a model file's network."""
    return load_checkpoint(path / BEST)[0] if path.is_dir() else restore(path)


def restore(path: Path) -> Network:
    """A model file's network, with its weights as they were rounded. Export names each after its parameter."""
    archive = Archive.read(path)
    if not archive.manifest.encoder:
        raise TupaError(
            f"{path}: only a model with an encoder, in format 2 or later, can be a start or teach on a GPU; "
            "name its run instead"
        )
    try:
        network = Network.from_manifest(archive.manifest, archive.tokenizer)
        constants = _load_constants(network.encoder, "encoder.", [archive.encoder])
        with torch.no_grad():
            if "piece_scales" in constants:
                network.get_parameter("encoder.pieces.weight").mul_(constants["piece_scales"][:, None])
            for scheme, classifier in network.classifiers.items():
                _load_constants(classifier, "", archive.classifiers[scheme])
                classifier.flags.weight /= classifier.flag_scales
    except Exception:  # onnx, tokenizers and PyTorch each have errors of their own
        raise TupaError(f"{path}: its weights don't fit its manifest") from None
    return network


def _load_constants(module: torch.nn.Module, prefix: str, graphs: Sequence[bytes]) -> dict[str, Tensor]:
    constants = {
        name: torch.tensor(array.astype(np.float32))
        for graph in graphs
        for name, array in dequantised(graph)[1].items()
    }
    weights = {}
    for name in module.state_dict():
        parts = [part for key, part in constants.items() if re.fullmatch(rf"{re.escape(prefix + name)}(/\d)?", key)]
        is_linear = isinstance(module.get_submodule(name.rpartition(".")[0]), torch.nn.Linear)
        weights[name] = torch.cat(parts, -1).t() if is_linear else torch.cat(parts, -1)
    module.load_state_dict(weights)
    return constants
