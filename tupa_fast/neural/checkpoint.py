"""A run's folder, and the checkpoints in it. They hold tensors and plain data, never code."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from tupa_fast.base.errors import TupaError
from tupa_fast.base.files import replacing
from tupa_fast.neural.network import Network
from tupa_fast.runtime.manifest import FORMAT_VERSION, SCHEMES, Manifest
from tupa_fast.transitions.confidence import Calibration

LATEST = "latest.pt"  # with the optimiser's state, to resume from
BEST = "best.pt"  # on dev, to export
FINISHED = "finished"  # an empty file, made when training ends
TEACHER_OUTPUTS = "teachers"  # a folder, which is only a cache
ENSEMBLE_CALIBRATION = "ensemble_calibration"  # a key of the best checkpoint, whose manifest has only its own


def start_run(run: Path) -> None:
    """Make the folder, and clear it of an earlier run's checkpoints."""
    run.mkdir(parents=True, exist_ok=True)
    for path in (run / FINISHED, run / LATEST, run / BEST, *_members(run).values()):
        path.unlink(missing_ok=True)


def member_path(run: Path, epoch: int) -> Path:
    """Where an epoch is kept that may join the ensemble."""
    return run / f"epoch-{epoch}.pt"


def ensemble_paths(run: Path, best: int, size: int) -> list[Path]:
    """The best epoch and those after it, or as many before it as the run ended too soon for."""
    last = max(_members(run), default=best)
    first = max(1, min(best, last - size + 1))
    return [member_path(run, epoch) for epoch in range(first, min(first + size, last + 1))]


def load_ensemble(run: Path, best: Mapping[str, Any]) -> list[Network]:
    """The networks of a run's ensemble, each with the ensemble's calibration. `best` was saved with its best one."""
    members = [load_checkpoint(path)[0] for path in ensemble_paths(run, best["epoch"], best["recipe"]["ensemble"])]
    for member in members:
        member.calibrate({scheme: Calibration(**saved) for scheme, saved in best.get(ENSEMBLE_CALIBRATION, {}).items()})
    return members


def drop_members(run: Path, best: int, size: int) -> None:
    """Delete the epochs that can no longer be in the ensemble."""
    members, chosen = _members(run), ensemble_paths(run, best, size)
    for epoch, path in members.items():
        if path not in chosen and epoch <= max(members) - size:
            path.unlink()


def _members(run: Path) -> dict[int, Path]:
    numbered = {path.stem.removeprefix("epoch-"): path for path in run.glob("epoch-*.pt")}
    return {int(number): path for number, path in numbered.items() if number.isdecimal()}


def save_checkpoint(path: Path, network: Network, **rest: Any) -> None:
    """Write the network, and with it any other tensors and plain data."""
    contents = {
        "version": FORMAT_VERSION,
        "manifest": network.manifest().as_dict(),
        "tokenizer": network.reader.definition().decode(),
        "weights": network.state_dict(),
    }
    with replacing(path, sync=True) as file:
        try:
            torch.save(rest | contents, file)
        except RuntimeError as error:  # PyTorch's own complaint on closing hides a failed write
            raise error.__context__ or error from None


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """The network, on the CPU, and everything that was saved with it."""
    with path.open("rb") as file:
        try:
            contents = torch.load(file, map_location="cpu", weights_only=True)
            if contents["version"] not in range(1, FORMAT_VERSION + 1):
                raise TupaError(f"{path}: checkpoint format {contents['version']} needs a newer tupa-fast")
            if contents["version"] < 4:
                _upgrade(contents)
            network = Network.from_manifest(Manifest.from_dict(contents["manifest"]), contents["tokenizer"].encode())
            network.load_state_dict(contents.pop("weights"))
        except (RuntimeError, OSError, EOFError, LookupError, TypeError, pickle.UnpicklingError):
            raise TupaError(f"{path}: not a tupa-fast checkpoint, or a damaged or cut-off one") from None
    return network, contents


def _upgrade(contents: dict[str, Any]) -> None:
    """Up to version 3, the manifest's keys lay among the checkpoint's, and there was one classifier."""
    if contents["version"] == 1:
        contents["network"] = {"width": contents.pop("width")}
        if "progress" in contents:
            contents["progress"]["best"] = contents["progress"].pop("best_f1")
    weights = contents["weights"]
    contents["manifest"] = contents | contents["system"] | {"vector_width": weights["slots.weight"].shape[1]}
    contents["weights"] = {
        name if name.startswith("encoder.") else f"{SCHEMES[0]}.{name}": weight for name, weight in weights.items()
    }
    contents.setdefault("tokenizer", "")
