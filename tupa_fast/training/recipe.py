"""Recipes: the TOML files that say what to train, on what, and how. docs/training.md lists the keys."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from tupa_fast.errors import TupaError
from tupa_fast.training.layouts import DEFAULT, Features, Layout, NonTerminals, named_layout

Share = Annotated[float, Field(ge=0, lt=1)]
Paths = Annotated[tuple[str, ...], Field(min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class EncoderRecipe(_Table):
    pretrained: str
    layers: PositiveInt | None = None
    pooled: bool = False
    window: int = 256
    vocabulary: PositiveInt | None = None


class VectorsRecipe(_Table):
    stores: Paths
    heads: bool = True
    tags: bool = False


class NetworkRecipe(_Table):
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
        return Layout(self.slots, self.flags, self.nodes)


class Stage(_Table):
    train: Paths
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

    @model_validator(mode="after")
    def _check(self) -> Self:
        if strays := self.teachers_by_path().keys() - self.train:
            raise ValueError(f"teachers are given for {min(strays)}, which is not in train")
        return self

    def teachers_by_path(self) -> dict[str, tuple[str, ...]]:
        by_path = self.teachers if isinstance(self.teachers, dict) else dict.fromkeys(self.train, self.teachers)
        return {path: names for path, names in by_path.items() if names}


class Recipe(_Table):
    seed: NonNegativeInt = 1
    dev: Paths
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
        return self


def read_recipe(path: Path) -> Recipe:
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
