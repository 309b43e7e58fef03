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
from tupa_fast.training.network import Network, NetworkSize, Standardiser
from tupa_fast.transitions import TransitionSystem
from tupa_fast.vectors.pieces import Speller, Spelling
from tupa_fast.vectors.stored import StoredInput

FORMAT_VERSION = 3
LATEST = "latest.pt"  # with the optimiser's state, to resume from
BEST = "best.pt"  # on dev, to export
FINISHED = "finished"  # an empty file, made when training ends
ADVICE = "advice"  # a folder of teachers' scores


def start_run(run: Path) -> None:
    run.mkdir(parents=True, exist_ok=True)
    for path in (run / FINISHED, run / LATEST, run / BEST, *_members(run).values()):
        path.unlink(missing_ok=True)


def member_path(run: Path, epoch: int) -> Path:
    return run / f"epoch-{epoch}.pt"


def ensemble_paths(run: Path, best: int, size: int) -> list[Path]:
    """The best epoch and those after it, or as many before it as the run ended too soon for."""
    last = max(_members(run), default=best)
    first = max(1, min(best, last - size + 1))
    return [member_path(run, epoch) for epoch in range(first, min(first + size, last + 1))]


def drop_members(run: Path, best: int, size: int) -> None:
    """Delete the epochs that can no longer be in the ensemble."""
    members, chosen = _members(run), ensemble_paths(run, best, size)
    for epoch, path in members.items():
        if path not in chosen and epoch <= max(members) - size:
            path.unlink()


def _members(run: Path) -> dict[int, Path]:
    numbered = {path.stem.removeprefix("epoch-"): path for path in run.glob("epoch-*.pt")}
    return {int(number): path for number, path in numbered.items() if number.isdecimal()}


def describe(network: Network) -> dict[str, Any]:
    """The sizes and inputs of a network, as checkpoints and model files both record them."""
    size = {"network": dataclasses.asdict(network.size)}
    if isinstance(network.reader, StoredInput):
        return size | {"stored": network.reader.as_dict()}
    assert isinstance(network.encoder, Encoder)
    return size | {
        "spelling": dataclasses.asdict(network.reader.spelling),
        "encoder": dataclasses.asdict(network.encoder.size),
    }


def save_checkpoint(path: Path, network: Network, **rest: Any) -> None:
    contents = {"version": FORMAT_VERSION, "system": network.system.as_dict(), "weights": network.state_dict()}
    if isinstance(network.reader, Speller):
        contents["tokenizer"] = network.reader.tokenizer.to_str()
    with replacing(path, sync=True) as file:
        try:
            torch.save(contents | describe(network) | rest, file)
        except RuntimeError as error:  # PyTorch's own complaint on closing hides a failed write
            raise error.__context__ or error from None


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, on the CPU, and everything that was saved with it."""
    with path.open("rb") as file:
        try:
            contents = torch.load(file, map_location="cpu", weights_only=True)
            if contents["version"] not in range(1, FORMAT_VERSION + 1):
                raise TupaError(f"{path}: checkpoint format {contents['version']} needs a newer tupa-fast")
            if contents["version"] == 1:
                _upgrade_from_1(contents)
            system, size = TransitionSystem(**contents["system"]), NetworkSize(**contents["network"])
            if "stored" in contents:
                stored = StoredInput.from_dict(contents["stored"])
                network = Network(system, stored, Standardiser(stored.width), size)
            else:
                speller = Speller(Tokenizer.from_str(contents["tokenizer"]), Spelling(**contents["spelling"]))
                network = Network(system, speller, Encoder(EncoderSize(**contents["encoder"])), size)
            network.load_state_dict(contents.pop("weights"))
        except (RuntimeError, OSError, EOFError, LookupError, TypeError, pickle.UnpicklingError):
            raise TupaError(f"{path}: not a tupa-fast checkpoint, or a damaged or cut-off one") from None
    return network, contents


def _upgrade_from_1(contents: dict[str, Any]) -> None:
    contents["network"] = {"width": contents.pop("width")}
    if "progress" in contents:
        contents["progress"]["best"] = contents["progress"].pop("best_f1")
