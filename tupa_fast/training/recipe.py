"""Recipes: the TOML files that say what to train, on what, and how. docs/training.md lists the keys."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from tupa_fast.errors import TupaError

Share = Annotated[float, Field(ge=0, lt=1)]
Paths = Annotated[tuple[str, ...], Field(min_length=1)]

DEFAULT_SLOTS = (
    *(f"{node}.{token}" for node in ("s0", "s1") for token in ("first", "last", "head", "child")),
    *("s2.first", "s2.head", "b0.first", "b0.head", "b1.first", "t-1.token", "t0.token", "t1.token"),
)
DEFAULT_FLAGS = (
    *(
        f"{node}.{attribute}"
        for node in ("s0", "s1", "s2", "b0")
        for attribute in ("kind", "incoming", "outgoing", "latest_label", "remotes", "children", "lag")
    ),
    *(f"{node}.{attribute}" for node in ("s0", "s1") for attribute in ("first_label", "size", "gap")),
    *("s3.kind", "b1.kind", "a0.action", "a1.action", "a2.action", "link", "stack", "buffer", "returned"),
)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class EncoderRecipe(_Table):
    pretrained: str
    layers: PositiveInt | None = None
    pooled: bool = False
    window: int = 256
    vocabulary: PositiveInt | None = None


class NetworkRecipe(_Table):
    width: PositiveInt = 256
    slots: tuple[str, ...] = DEFAULT_SLOTS
    flags: tuple[str, ...] = DEFAULT_FLAGS


class Stage(_Table):
    train: Paths
    epochs: PositiveInt
    batch_size: PositiveInt = 1000
    encoder_rate: PositiveFloat = 2e-4
    head_rate: PositiveFloat = 2e-3
    train_embeddings: bool = False
    frozen_layers: NonNegativeInt = 0
    warmup: Share = 0.06
    dropout: Share = 0.1
    word_dropout: Share = 0.05
    label_smoothing: Share = 0.02
    altered: Share = 0.0


class Recipe(_Table):
    seed: NonNegativeInt = 1
    dev: Paths
    encoder: EncoderRecipe
    network: NetworkRecipe = NetworkRecipe()
    stage: Annotated[tuple[Stage, ...], Field(min_length=1)]


def read_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TupaError(f"{path}: not TOML in UTF-8: {error}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one go missing; the misspelling is the better clue.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        reason = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].lower()
        raise TupaError(f"{path}: {'.'.join(map(str, fault['loc']))}: {reason}") from None
