"""Recipes: the TOML files that say what to train, on what, and how. docs/training.md lists the keys."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from tupa_fast.base.errors import TupaError
from tupa_fast.transitions.layouts import DEFAULT, Features, Layout, NonTerminals, named_layout

Share = Annotated[float, Field(ge=0, lt=1)]
Paths = Annotated[tuple[str, ...], Field(min_length=1)]
Scheme = Literal["v1", "v2"]
Data = Paths | Annotated[dict[Scheme, Paths], Field(min_length=1)]
"""Paths of the recipe's own scheme, or a table of paths by scheme."""


def by_scheme(data: Data, default: str) -> dict[str, tuple[str, ...]]:
    """The paths of each scheme. Those that name none belong to the default."""
    return {str(scheme): paths for scheme, paths in data.items()} if isinstance(data, dict) else {default: data}


def all_paths(data: Data) -> list[str]:
    """The paths, whatever their schemes."""
    return [path for paths in by_scheme(data, "").values() for path in paths]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class EncoderRecipe(_Table):
    """The `[encoder]` table: which pretrained encoder to start from, and how much of it to keep."""

    pretrained: str
    layers: PositiveInt | None = None
    pooled: bool = False
    window: int = 256
    vocabulary: PositiveInt | None = None


class VectorsRecipe(_Table):
    """The `[vectors]` table: stored vectors in place of an encoder."""

    stores: Paths
    heads: bool = True
    tags: bool = False


class NetworkRecipe(_Table):
    """The `[network]` table: the size and the features of a new classifier."""

    width: PositiveInt = 256
    child_width: PositiveInt = 256
    residual: bool = True
    features: Features = "default"
    non_terminals: NonTerminals = "aggregated"
    slots: tuple[str, ...] = DEFAULT.slots
    flags: tuple[str, ...] = DEFAULT.flags
    nodes: tuple[str, ...] = DEFAULT.nodes

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, table: Any) -> Any:
        """A named set fills in the lists that the recipe leaves out."""
        if not isinstance(table, dict):
            return table
        return (
            named_layout(table.get("features", "default"), table.get("non_terminals", "aggregated"))._asdict() | table
        )

    def layout(self) -> Layout:
        """The three lists of features."""
        return Layout(self.slots, self.flags, self.nodes)


class Pruning(_Table):
    """A `[stage.prune]` table: the most that the network may keep. What is not given is not pruned."""

    width: PositiveInt | None = None
    attention_heads: PositiveInt | None = None
    neurons: PositiveInt | None = None
    classifier_width: PositiveInt | None = None
    classifier_neurons: PositiveInt | None = None
    relu: bool = False
    until: Annotated[float, Field(gt=0, le=1)] = 0.35


class Stage(_Table):
    """A `[[stage]]` table: some epochs on the same data, under one schedule."""

    train: Data
    text: tuple[str, ...] = ()
    epochs: PositiveInt
    epoch_batches: PositiveInt | None = None
    batch_size: PositiveInt = 1000
    schedule: Literal["linear", "plateau"] = "linear"
    halve_after: PositiveInt = 2
    stop_after: PositiveInt = 5
    encoder_rate: PositiveFloat = 2e-4
    head_rate: PositiveFloat = 2e-3
    train_embeddings: bool = False
    frozen_layers: NonNegativeInt = 0
    warmup: Share = 0.06
    dropout: Share = 0.1
    word_dropout: Share = 0.05
    label_smoothing: Share = 0.02
    altered: Share = 0.0
    teachers: tuple[str, ...] | dict[str, tuple[str, ...]] = ()
    teacher_share: Annotated[float, Field(gt=0, le=1)] = 0.8
    vector_loss: NonNegativeFloat = 0.0
    prune: Pruning | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        teachers = self.teachers_by_path()
        if strays := teachers.keys() - {*all_paths(self.train), *self.text}:
            raise ValueError(f"teachers are given for {min(strays)}, which is not in train or text")
        if untaught := set(self.text) - teachers.keys():
            raise ValueError(f"{min(untaught)} is raw text, so it needs teachers")
        if self.vector_loss and len({names[0] for names in teachers.values()}) != 1:
            raise ValueError("vector_loss needs teachers, with the same one first for every path")
        if self.prune and (self.frozen_layers or self.schedule != "linear"):
            raise ValueError("pruning needs the linear schedule, and no frozen layers")
        return self

    def teachers_by_path(self) -> dict[str, tuple[str, ...]]:
        """The teachers of each path that has any."""
        paths = [*all_paths(self.train), *self.text]
        by_path = self.teachers if isinstance(self.teachers, dict) else dict.fromkeys(paths, self.teachers)
        return {path: names for path, names in by_path.items() if names}


class Recipe(_Table):
    """A whole recipe."""

    seed: NonNegativeInt = 1
    scheme: Scheme | None = None
    dev: Data
    implicit: bool = True
    min_label_count: PositiveInt = 1
    choose_by: Literal["f1", "accuracy"] = "f1"
    ensemble: PositiveInt = 1
    optimizer: Literal["adamw", "adam"] = "adamw"
    start: str | None = None
    encoder: EncoderRecipe | None = None
    vectors: VectorsRecipe | None = None
    network: NetworkRecipe = NetworkRecipe()
    stage: Annotated[tuple[Stage, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.start or self.encoder) == bool(self.vectors):
            raise ValueError("give start, [encoder] or both, or else [vectors]")
        if self.start and self.network.model_dump() != NetworkRecipe().model_dump():
            raise ValueError("a start brings its own network, so leave out [network]")
        if self.ensemble > 1 and not self.vectors:
            raise ValueError("an ensemble's members share their vectors, so it needs [vectors]")
        if self.vectors and any(stage.altered for stage in self.stage):
            raise ValueError("altered sentences have no stored vectors")
        if self.vectors and any(stage.text or stage.prune for stage in self.stage):
            raise ValueError("raw text and pruning need a model with an encoder of its own")
        return self

    def training_paths(self, default: str) -> dict[str, list[str]]:
        """The distinct paths of each scheme that any stage trains on."""
        found: dict[str, list[str]] = {}
        for stage in self.stage:
            for scheme, paths in by_scheme(stage.train, default).items():
                found[scheme] = list(dict.fromkeys([*found.get(scheme, ()), *paths]))
        return found


def read_recipe(path: Path) -> Recipe:
    """Read and check a recipe. A fault is reported in one line that names its key."""
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TupaError(f"{path}: not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the better clue.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"][0].lower() + fault["msg"][1:]
        parts = (str(path), ".".join(map(str, fault["loc"])), reason.removeprefix("value error, "))
        raise TupaError(": ".join(filter(None, parts))) from None
