"""Loading a folder of ELMoForManyLangs (Che et al. 2018)."""

from __future__ import annotations

import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from tupa_fast.base.errors import TupaError
from tupa_fast.embedders.elmo import Elmo, ElmoSize, TokenIds, Vocabulary
from tupa_fast.embedders.state_dicts import read_state_dict

MARKER_FILE = "token_embedder.pkl"

# The released folders name this architecture file, and most of them lack it.
_RELEASED_NAMES = ("cnn_50_100_512_4096_sample.json", "cnn_0_100_512_4096_sample.json")
RELEASED: dict[str, dict[str, Any]] = {
    "encoder": {"name": "elmo", "projection_dim": 512, "dim": 4096, "n_layers": 2, "cell_clip": 3, "proj_clip": 3},
    "token_embedder": {
        "name": "cnn",
        "activation": "relu",
        "filters": [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]],
        "n_highway": 2,
        "word_dim": 100,
        "char_dim": 50,
        "max_characters_per_token": 50,
    },
}
OUR_NAMES = {
    r"word_emb_layer\.embedding": "tokens.words",
    r"char_emb_layer\.embedding": "tokens.characters",
    r"convolutions": "tokens.convolutions",
    r"highways\._layers": "tokens.highways",
    r"projection": "tokens.projection",
    r"(\w+)_layer_(\d+)\.input_linearity": r"\1s.\2.input",
    r"(\w+)_layer_(\d+)\.state_linearity": r"\1s.\2.recurrent",
    r"(\w+)_layer_(\d+)\.state_projection": r"\1s.\2.projection",
}


def load_manylangs(folder: Path) -> Elmo:
    """The ELMo model in a folder as ELMoForManyLangs releases it."""
    architecture = _architecture(folder)
    embedder, encoder = architecture["token_embedder"], architecture["encoder"]
    if (embedder["name"].lower(), encoder["name"].lower()) != ("cnn", "elmo"):
        raise TupaError(f"{folder}: only the released kind of network can be read: a cnn under an elmo encoder")
    has_characters = embedder["char_dim"] > 0
    words = _read_symbols(folder / "word.dic") if embedder["word_dim"] else {}
    characters = _read_symbols(folder / "char.dic") if has_characters else {}

    weights = {}
    for name in (MARKER_FILE, "encoder.pkl"):
        for key, tensor in read_state_dict(folder / name).items():
            for theirs, ours in OUR_NAMES.items():
                key = re.sub(f"^{theirs}", ours, key)
            weights[key] = tensor
    size = ElmoSize(
        characters=len(weights.get("tokens.characters.weight", ())),
        character_width=embedder["char_dim"],
        words=len(weights.get("tokens.words.weight", ())),
        word_width=embedder["word_dim"],
        filters=embedder["filters"] if has_characters else (),
        activation=embedder["activation"],
        highways=embedder["n_highway"] if has_characters else 0,
        width=encoder["projection_dim"],
        cell_width=encoder["dim"],
        layers=encoder["n_layers"],
        cell_clip=encoder["cell_clip"],
        projection_clip=encoder["proj_clip"],
        residual=True,
    )
    if max(words.values(), default=-1) >= size.words or max(characters.values(), default=-1) >= size.characters:
        raise TupaError(f"{folder}: its vocabularies are larger than its weights")
    elmo = Elmo(size, _vocabulary(words, characters, embedder["max_characters_per_token"]))
    elmo.load_state_dict(weights)
    return elmo


def _architecture(folder: Path) -> Any:
    named = json.loads((folder / "config.json").read_bytes())["config_path"]
    name = PureWindowsPath(named).name  # which takes either slash
    for path in (folder / named, folder / name):
        if path.is_file():
            return json.loads(path.read_bytes())
    if name not in _RELEASED_NAMES:
        raise TupaError(f"{folder}: put its architecture file, {name}, in the folder")
    return RELEASED


def _read_symbols(path: Path) -> dict[str, int]:
    with path.open(encoding="utf-8-sig") as lines:
        entries = [line.strip().rpartition("\t") for line in lines if line.strip()]
    # One symbol is the ideographic space, which stripping the line removes.
    return {symbol or "\u3000": int(row) for symbol, _, row in entries}


def _vocabulary(words: dict[str, int], characters: dict[str, int], slots: int) -> Vocabulary:
    def token_ids(token: str) -> TokenIds:
        token = token[: slots - 2]
        inside = [token] if token in ("<bos>", "<eos>") else token
        # The two word markers really are the reverse of their names.
        symbols = ["<eow>", *inside, "<bow>", *["<pad>"] * (slots - 2 - len(inside))]
        return TokenIds(
            words.get(token, words["<oov>"]) if words else 0,
            [characters.get(symbol, characters["<oov>"]) for symbol in symbols] if characters else [],
        )

    return Vocabulary("<bos>", "<eos>", token_ids, (words, characters, slots))
