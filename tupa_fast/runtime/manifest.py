"""The description of a model, which model files and checkpoints both store, and its older versions."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tupa_fast.graph import Label
from tupa_fast.inputs.pieces import PieceReader, PieceSettings
from tupa_fast.inputs.reader import Reader
from tupa_fast.inputs.vectors import VectorReader
from tupa_fast.transitions.confidence import Calibration
from tupa_fast.transitions.system import TransitionSystem

FORMAT_VERSION = 5
"""Of model files and of checkpoints."""

SCHEMES = ("v1", "v2")
"""The editions of the UCCA guidelines. A model's default is the first of these that it has."""

Activation = Literal["gelu", "relu"]


@dataclass(frozen=True)
class EncoderSize:
    """The shape of a transformer encoder. Pruning leaves its layers of different sizes."""

    vocabulary: int
    pieces_per_position: int
    positions: int
    width: int
    head_width: int
    heads: tuple[int, ...]
    """The attention heads of each layer."""
    neurons: tuple[int, ...]
    """The width of each layer's feed-forward block."""
    norm_epsilon: float
    activation: Activation = "gelu"

    @property
    def multiply_adds(self) -> int:
        """The cost of its layers' weights for one position."""
        return self.width * (4 * self.head_width * sum(self.heads) + 2 * sum(self.neurons))


@dataclass(frozen=True)
class ClassifierSize:
    """The shape of the network that scores actions."""

    width: int
    neurons: int
    """The inner width of the residual layer."""
    child_width: int = 256
    residual: bool = True
    """Whether LayerNorm, the activation and a residual layer follow the first layer, or only ReLU."""
    activation: Activation = "gelu"


@dataclass(frozen=True)
class ClassifierSpec:
    """What a model predicts for one scheme, and from which features. docs/model-format.md names the features."""

    labels: tuple[Label, ...]
    slots: tuple[str, ...]
    flags: tuple[str, ...]
    nodes: tuple[str, ...]
    implicit: bool
    """Whether it predicts implicit units."""
    size: ClassifierSize | None
    """Version 1 of the model file does not record it."""
    calibration: Calibration | None = None
    """The weights behind its confidences, if they were fitted on dev data. Versions before 5 have none."""

    def system(self) -> TransitionSystem:
        """The transition system whose actions the classifier scores."""
        return TransitionSystem(self.labels, self.slots, self.flags, self.nodes, self.implicit, self.calibration)


@dataclass(frozen=True)
class Manifest:
    """All of a model but its weights and its tokeniser. It has `spelling` and `encoder`, or else `stored`."""

    classifiers: Mapping[str, ClassifierSpec]
    """By scheme, the default first. They share the token vectors."""
    vector_width: int
    spelling: PieceSettings | None = None
    encoder: EncoderSize | None = None
    """Version 1 of the model file does not record it."""
    stored: VectorReader | None = None
    members: int = 1
    """How many networks have their scores averaged."""
    recipe: Mapping[str, Any] | None = None
    """How the model was trained. It is only a record."""

    def reader(self, tokenizer: bytes) -> Reader:
        """What turns sentences into the network's input."""
        if self.spelling:
            return PieceReader(tokenizer, self.spelling)
        if self.stored:
            return self.stored
        raise ValueError("the manifest names no input")

    def as_dict(self) -> dict[str, Any]:
        """Plain data, in the current version."""
        return {"version": FORMAT_VERSION} | dataclasses.asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Manifest:
        """Read plain data of any released version."""
        if saved["version"] < 4:
            saved = _upgrade(saved)
        if not saved["classifiers"] or not set(saved["classifiers"]) <= set(SCHEMES):
            raise KeyError("classifiers")
        return cls(
            {scheme: _classifier(spec) for scheme, spec in saved["classifiers"].items()},
            saved["vector_width"],
            saved["spelling"] and PieceSettings(**saved["spelling"]),
            saved["encoder"] and EncoderSize(**_with_tuples(saved["encoder"])),
            saved["stored"] and VectorReader.from_dict(saved["stored"]),
            saved["members"],
            saved["recipe"],
        )


def _classifier(saved: Mapping[str, Any]) -> ClassifierSpec:
    fields = _with_tuples(saved)
    fields["size"] = saved["size"] and ClassifierSize(**saved["size"])
    fields["calibration"] = saved.get("calibration") and Calibration(**saved["calibration"])
    return ClassifierSpec(**fields)


def _with_tuples(saved: Mapping[str, Any]) -> dict[str, Any]:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {key: frozen(value) for key, value in saved.items()}


def _upgrade(old: Mapping[str, Any]) -> dict[str, Any]:
    """Up to version 3, a model had one classifier, no implicit units, and layers of one size.

    Version 2 also lacks `spelling.recased`, which is then false. Version 1 lacks node slots, stored
    vectors and ensembles, and as a model file the sizes too.
    """
    size = old.get("network")
    classifier = {
        "labels": old["labels"],
        "slots": old["slots"],
        "flags": old["flags"],
        "nodes": old.get("nodes", []),
        "implicit": False,
        "size": size and {"neurons": 2 * size["width"]} | size,
    }
    encoder = dict(old.get("encoder", {}))
    if encoder:
        layers, heads, neurons = encoder.pop("layers"), encoder["heads"], encoder.pop("inner_width")
        encoder.update(head_width=encoder["width"] // heads, heads=[heads] * layers, neurons=[neurons] * layers)
    return {
        "classifiers": {SCHEMES[0]: classifier},
        "vector_width": old["vector_width"],
        "spelling": old.get("spelling"),
        "encoder": encoder or None,
        "stored": old.get("stored"),
        "members": old.get("members", 1),
        "recipe": old.get("recipe"),
    }
