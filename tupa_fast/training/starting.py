"""The network that a recipe starts from: a new one, an earlier run's, or an exported model's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tupa_fast.batching import by_tokens
from tupa_fast.errors import TupaError
from tupa_fast.graph import Graph, Label
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED, Model
from tupa_fast.runtime.rewrite import dequantised
from tupa_fast.training.checkpoint import BEST, load_checkpoint
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.encoder import Encoder, EncoderSize
from tupa_fast.training.network import Network, NetworkSize, Standardiser
from tupa_fast.training.pretrained import load_pretrained
from tupa_fast.training.recipe import Recipe
from tupa_fast.transitions import UNLABELLED_ACTIONS, TransitionSystem, collect_labels
from tupa_fast.vectors.pieces import Speller
from tupa_fast.vectors.stored import StoredInput, collect_tags

_STARTS = {"bundled": BUNDLED["default"], "bundled-accurate": BUNDLED["accurate"]}
_SENTENCES_TO_FIT_ON = 400
_RIDGE = 0.05  # as a share of a typical channel's spread


def first_network(recipe: Recipe, corpus: Corpus, data: Path) -> Network:
    torch.manual_seed(recipe.seed)
    labels = collect_labels(corpus.training)
    tokens = (token for graph in corpus.training for token in graph.tokens)
    sample = corpus.sample(_SENTENCES_TO_FIT_ON, recipe.seed)
    if recipe.start:
        path = _STARTS.get(recipe.start, data / recipe.start)
        network = load_checkpoint(path / BEST)[0] if path.is_dir() else restore(path)
        if not isinstance(network.reader, Speller):
            raise TupaError(f"{path}: only a model with an encoder of its own can be a start")
        if recipe.encoder:
            speller, encoder = load_pretrained(recipe.encoder, tokens, network.reader.tokenizer.get_vocab())
            network = _with_encoder(network, speller, encoder, sample)
        return _with_labels(network, labels)

    system = TransitionSystem(labels, *recipe.network.layout())
    size = NetworkSize(recipe.network.width, recipe.network.child_width, recipe.network.residual)
    if recipe.encoder:
        return Network(system, *load_pretrained(recipe.encoder, tokens), size)
    assert recipe.vectors and corpus.stores
    sentences = [graph.sentence for graph in corpus.training]
    heads, tags = recipe.vectors.heads, collect_tags(sentences if recipe.vectors.tags else ())
    reader = StoredInput(corpus.stores.embedder, heads, tags, corpus.stores.syntax if heads or tags else ())
    standardiser = Standardiser(reader.width)
    standardiser.fit(reader.read([graph.sentence for graph in sample], corpus.stores))
    return Network(system, reader, standardiser, size)


def restore(path: Path) -> Network:
    """Export names each constant after its parameter, so the weights can be read back, as rounded."""
    model, archive = Model(path), Archive.read(path)
    if "encoder" not in archive.manifest:
        raise TupaError(
            f"{path}: only a model with an encoder, in format 2 or later, can be a start; name its run instead"
        )
    try:
        encoder = Encoder(EncoderSize(**archive.manifest["encoder"]))
        network = Network(model.system, model.reader, encoder, NetworkSize(**archive.manifest["network"]))
        constants: dict[str, NDArray[Any]] = {}
        for graph in (archive.encoder, archive.table, archive.step):
            constants |= dequantised(graph)[1]
        weights = {}
        for name in network.state_dict():
            parts = [array for key, array in constants.items() if re.fullmatch(rf"{re.escape(name)}(/\d)?", key)]
            weights[name] = torch.tensor(np.concatenate(parts, -1), dtype=torch.float32)
            if isinstance(network.get_submodule(name.rpartition(".")[0]), torch.nn.Linear):
                weights[name] = weights[name].t()
        weights["encoder.pieces.weight"] *= torch.tensor(constants.get("piece_scales", np.ones(1, np.float32)))[:, None]
        weights["flags.weight"] /= network.flag_scales
        network.load_state_dict(weights)
    except (LookupError, ValueError, TypeError, RuntimeError):
        raise TupaError(f"{path}: its weights don't fit its manifest") from None
    return network


@torch.no_grad()
def _with_encoder(old: Network, speller: Speller, encoder: Encoder, sample: Sequence[Graph]) -> Network:
    """The same classifier, which reads the new vectors through the linear map that best turns them into the old."""
    new = Network(old.system, speller, encoder, old.size)
    batches = [[graph.sentence for graph in batch] for batch in by_tokens(sample, 2000)]
    ours, theirs = (
        torch.cat([network.encoder(network.reader.read(batch, None)) for batch in batches]).double()
        for network in (new, old)
    )
    products = ours.T @ ours
    products += _RIDGE * products.diagonal().median() * torch.eye(encoder.width)
    mapping = torch.linalg.solve(products, ours.T @ theirs).float()  # [new width, old width]
    weights = new.state_dict()  # shares the new network's memory
    for name, weight in old.state_dict().items():
        if not name.startswith("encoder."):
            weights[name][:] = weight @ mapping.T if name in ("slots.weight", "child.tokens.weight") else weight
    return new


def _with_labels(old: Network, labels: Sequence[Label]) -> Network:
    """The same network, with untrained weights for the labels that it lacks."""
    known = old.system.labels
    system = TransitionSystem(
        list(dict.fromkeys([*known, *labels])), old.system.slots, old.system.flags, old.system.nodes
    )
    new = Network(system, old.reader, old.encoder, old.size)
    numbers = torch.arange(system.core.action_count)
    actions = torch.cat(
        [
            numbers[:UNLABELLED_ACTIONS],
            numbers[UNLABELLED_ACTIONS:].view(-1, len(system.labels))[:, : len(known)].flatten(),
        ]
    )
    # New categories come last, and so do their columns within each feature.
    blocks = torch.arange(system.core.flag_count).split(system.core.flag_widths)
    flags = torch.cat(
        [
            block[actions] if name == "action_counts" else block[:width]
            for name, block, width in zip(system.flags, blocks, old.system.core.flag_widths, strict=True)
        ]
    )
    places: dict[str, tuple[slice | Tensor, ...]] = {
        "actions.weight": (actions,),
        "actions.bias": (actions,),
        "flags.weight": (slice(None), flags),
        "child.labels.weight": (slice(len(known)),),
    }
    weights = new.state_dict()  # shares the new network's memory
    for name, weight in old.state_dict().items():
        weights[name][places.get(name, ...)] = weight
    return new
