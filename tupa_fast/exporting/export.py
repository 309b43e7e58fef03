"""From a run's best checkpoint, or its ensemble, to a model file."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from tupa_fast.base.batching import by_tokens
from tupa_fast.base.errors import TupaError
from tupa_fast.exporting.graphs import encoder_graph, step_graph, table_graph
from tupa_fast.exporting.onnx_builder import Builder
from tupa_fast.exporting.quantise import sample_inputs
from tupa_fast.graph import Sentence
from tupa_fast.inputs.reader import Inputs
from tupa_fast.neural.checkpoint import BEST, FINISHED, load_checkpoint, load_ensemble
from tupa_fast.neural.encoder import Encoder
from tupa_fast.neural.network import Network
from tupa_fast.runtime.archive import Archive, ClassifierGraphs


@torch.no_grad()
def export(
    run: Path,
    output: Path,
    quantised: bool = True,
    unfinished: bool = False,
    single: bool = False,
    bits: float | None = None,
) -> None:
    """Write a model file. With `single`, only the best checkpoint is taken even where the recipe asks for an ensemble.

    With `bits`, the weights of the encoder and the slots take about that many bits each in the file.
    """
    network, saved = load_checkpoint(run / BEST)
    if not (unfinished or (run / FINISHED).exists()):
        raise TupaError(f"{run}: training has not ended; resume it, or use --unfinished to export the best so far")
    size = 1 if single else saved["recipe"].get("ensemble", 1)
    members = load_ensemble(run, saved) if size > 1 else [network]
    nn.ModuleList(members).eval()
    samples = None
    if quantised:
        batches = _sample_batches(network, saved)
        samples = {layer: rows for member in members for layer, rows in sample_inputs(member, batches).items()}
    manifest = dataclasses.replace(members[0].manifest(), members=len(members), recipe=saved["recipe"])

    encoder, standardiser = b"", None
    if isinstance(network.encoder, Encoder):
        assert manifest.spelling
        encoder = encoder_graph(Builder(network, samples, bits), network.encoder, manifest.spelling.markers)
    else:
        standardiser = network.encoder
    classifiers = {}
    for scheme in network.classifiers:
        ensemble = [member.classifiers[scheme] for member in members]
        owner = nn.ModuleList(ensemble) if size > 1 else ensemble[0]
        classifiers[scheme] = ClassifierGraphs(
            table_graph(Builder(owner, samples, bits), ensemble, standardiser),
            step_graph(Builder(owner, samples), ensemble),
        )
    Archive(manifest, network.reader.definition(), encoder, classifiers).write(output)


def _sample_batches(network: Network, saved: Mapping[str, Any]) -> list[tuple[Sequence[Sentence], Inputs]]:
    sentences = [Sentence("", tokens, bytes(punctuation)) for tokens, punctuation in saved["sample"]]
    if "sample_vectors" in saved:
        return [(sentences, saved["sample_vectors"].float().numpy())]
    return [(batch, network.reader.read(batch)) for batch in by_tokens(sentences, 2000)]
