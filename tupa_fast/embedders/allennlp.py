"""Loading the options and weights that bilm-tf writes and AllenNLP reads."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from tupa_fast.base.errors import TupaError
from tupa_fast.embedders.elmo import Elmo, ElmoSize, TokenIds, Vocabulary
from tupa_fast.inputs.store import open_hdf5, own_dataset

OPTIONS_FILES = "*options.json"

_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)
_BOUNDARIES = {"<S>": [_SENTENCE_START], "</S>": [_SENTENCE_END]}


def load_allennlp(folder: Path) -> Elmo:
    """The ELMo model in a folder with one options file and one HDF5 file of weights."""
    options_files = list(folder.glob(OPTIONS_FILES))
    weight_files = [*folder.glob("*weights.hdf5"), *folder.glob("model.hdf5")]
    if len(options_files) != 1 or len(weight_files) != 1:
        raise TupaError(f"{folder}: expected one options.json and one weights.hdf5 or model.hdf5")
    options = json.loads(options_files[0].read_bytes())
    if "char_cnn" not in options:
        raise TupaError(f"{folder}: a model without a character CNN cannot be read")
    cnn, lstm = options["char_cnn"], options["lstm"]
    size = ElmoSize(
        characters=_PADDING + 1,
        character_width=cnn["embedding"]["dim"],
        words=0,
        word_width=0,
        filters=cnn["filters"],
        activation=cnn["activation"],
        highways=cnn.get("n_highway", 0),
        width=lstm["projection_dim"],
        cell_width=lstm["dim"],
        layers=lstm.get("n_layers", 1),
        cell_clip=lstm.get("cell_clip"),
        projection_clip=lstm.get("proj_clip"),
        residual=lstm.get("use_skip_connections", False),
    )
    slots = cnn["max_characters_per_token"]
    elmo = Elmo(size, Vocabulary("<S>", "</S>", functools.partial(_token_ids, slots=slots), slots))
    with open_hdf5(weight_files[0]) as file:
        elmo.load_state_dict(_weights(lambda name: torch.from_numpy(own_dataset(file, name)[...]), size))
    return elmo


def _token_ids(token: str, slots: int) -> TokenIds:
    inside = _BOUNDARIES.get(token) or token.encode(errors="ignore")[: slots - 2]
    return TokenIds(0, [_WORD_START, *inside, _WORD_END, *[_PADDING] * (slots - 2 - len(inside))])


def _weights(read: Callable[[str], Tensor], size: ElmoSize) -> dict[str, Tensor]:
    weights = {
        "tokens.characters.weight": read("char_embed"),
        "tokens.projection.weight": read("CNN_proj/W_proj").T,
        "tokens.projection.bias": read("CNN_proj/b_proj"),
    }
    for index in range(len(size.filters)):
        weights[f"tokens.convolutions.{index}.weight"] = read(f"CNN/W_cnn_{index}")[0].permute(2, 1, 0)
        weights[f"tokens.convolutions.{index}.bias"] = read(f"CNN/b_cnn_{index}")
    for index in range(size.highways):
        # The stored "carry" gate weights the new value, not the carried one.
        for ours, theirs in (("weight", f"CNN_high_{index}/W"), ("bias", f"CNN_high_{index}/b")):
            weights[f"tokens.highways.{index}.{ours}"] = torch.cat(
                [read(f"{theirs}_transform"), -read(f"{theirs}_carry")], -1
            ).t()
    for direction, stack in enumerate(("forwards", "backwards")):
        for layer in range(size.layers):
            cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
            from_input, from_output = _reorder_gates(read(f"{cell}/W_0").T).chunk(2, 1)
            bias = _reorder_gates(read(f"{cell}/B"))
            bias[size.cell_width : 2 * size.cell_width] += 1  # TensorFlow adds this to the forget gate as it runs
            weights[f"{stack}.{layer}.input.weight"] = from_input
            weights[f"{stack}.{layer}.recurrent.weight"] = from_output
            weights[f"{stack}.{layer}.recurrent.bias"] = bias
            weights[f"{stack}.{layer}.projection.weight"] = read(f"{cell}/W_P_0").T
    return weights


def _reorder_gates(rows: Tensor) -> Tensor:
    enter, new, keep, leave = rows.chunk(4)
    return torch.cat([enter, keep, new, leave])
