"""A run's folder, and the checkpoints in it. They hold tensors and plain data, never code."""

from __future__ import annotations

import dataclasses
import pickle
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer

from tupa_fast.errors import TupaError
from tupa_fast.files import replacing
from tupa_fast.training.encoder import Encoder, EncoderSize
from tupa_fast.training.network import Network
from tupa_fast.transitions import TransitionSystem
from tupa_fast.vectors.pieces import Speller, Spelling

FORMAT_VERSION = 1
LATEST = "latest.pt"  # with the optimiser's state, to resume from
BEST = "best.pt"  # by dev F1, to export
FINISHED = "finished"  # an empty file, made when training ends


def save_checkpoint(path: Path, network: Network, **rest: Any) -> None:
    contents = {
        "version": FORMAT_VERSION,
        "system": {name: getattr(network.system, name) for name in ("labels", "slots", "flags")},
        "tokenizer": network.speller.tokenizer.to_str(),
        "spelling": dataclasses.asdict(network.speller.spelling),
        "encoder": dataclasses.asdict(network.encoder.size),
        "width": network.width,
        "weights": network.state_dict(),
    }
    with replacing(path) as file:
        torch.save(contents | rest, file)


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, on the CPU, and everything that was saved with it."""
    with path.open("rb") as file:
        try:
            contents = torch.load(file, map_location="cpu", weights_only=True)
            if contents["version"] != FORMAT_VERSION:
                raise TupaError(f"{path}: checkpoint format {contents['version']} needs a newer tupa-fast")
            network = Network(
                TransitionSystem(**contents["system"]),
                Speller(Tokenizer.from_str(contents["tokenizer"]), Spelling(**contents["spelling"])),
                Encoder(EncoderSize(**contents["encoder"])),
                contents["width"],
            )
            network.load_state_dict(contents.pop("weights"))
        except (RuntimeError, OSError, EOFError, LookupError, TypeError, pickle.UnpicklingError):
            raise TupaError(f"{path}: not a tupa-fast checkpoint, or a damaged or cut-off one") from None
    return network, contents
