"""The network that a recipe starts from: a new one, an earlier run's, or an exported model's."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor

from tupa_fast.base.batching import by_tokens
from tupa_fast.base.errors import TupaError
from tupa_fast.graph import Graph, Label
from tupa_fast.inputs.reader import Reader
from tupa_fast.inputs.vectors import VectorReader, collect_tags
from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import Encoder
from tupa_fast.neural.least_squares import fit_linear_map
from tupa_fast.neural.network import Network, Standardiser
from tupa_fast.runtime.manifest import SCHEMES, ClassifierSize
from tupa_fast.runtime.model import BUNDLED, find_model
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.pretrained import load_pretrained
from tupa_fast.training.recipe import Recipe
from tupa_fast.training.restoring import load_network
from tupa_fast.training.teacher import Teacher
from tupa_fast.transitions.system import UNLABELLED_ACTIONS, TransitionSystem, collect_labels

SENTENCES_TO_FIT_ON = 400
_ALIASES = {"bundled": BUNDLED["default"], "bundled-accurate": BUNDLED["accurate"]}


def find_start(name: str, data: Path) -> Path:
    """A start or a teacher: a run's folder, or else a model as `parse -m` finds it."""
    return _ALIASES.get(name) or (data / name if (data / name).is_dir() else find_model(name, data))


def first_network(
    recipe: Recipe, corpus: Corpus, data: Path, teachers: Sequence[Teacher], device: torch.device
) -> Network:
    """The network before training, with a classifier for each scheme that the recipe trains on."""
    torch.manual_seed(recipe.seed)
    sample = corpus.sample(SENTENCES_TO_FIT_ON, recipe.seed)
    tokens = (token for graph in corpus.training for token in graph.tokens)
    start = None
    reader: Reader
    encoder: Encoder | Standardiser
    if recipe.start:
        path = find_start(recipe.start, data)
        start = load_network(path)
        if not start.encoder.size:
            raise TupaError(f"{path}: only a model with an encoder of its own can be a start")
        if recipe.encoder:
            spare_pieces = Tokenizer.from_buffer(start.reader.definition()).get_vocab()
            reader, encoder = load_pretrained(recipe.encoder, tokens, spare_pieces)
            start = with_encoder(start.to(device), reader, encoder.to(device), sample)
        reader, encoder = start.reader, start.encoder
    else:
        reader, encoder = load_pretrained(recipe.encoder, tokens) if recipe.encoder else _stored(recipe, corpus, sample)

    classifiers = {}
    for scheme, paths in recipe.training_paths(
        recipe.scheme or (start.default_scheme if start else SCHEMES[0])
    ).items():
        labels = collect_labels(corpus.graphs(paths), recipe.min_label_count)
        implicit = recipe.implicit and all(
            teacher.systems[scheme].implicit for teacher in teachers if scheme in teacher.systems
        )
        if start:
            old = start.classifiers.get(scheme, start.classifiers[start.default_scheme])
            classifiers[scheme] = with_actions(old, labels, implicit)
        else:
            shape = recipe.network
            size = ClassifierSize(shape.width, 2 * shape.width, shape.child_width, shape.residual)
            classifiers[scheme] = Classifier(TransitionSystem(labels, *shape.layout(), implicit), encoder.width, size)
    return Network(reader, encoder, classifiers)


def _stored(recipe: Recipe, corpus: Corpus, sample: Sequence[Graph]) -> tuple[VectorReader, Standardiser]:
    assert recipe.vectors and corpus.stores
    sentences = [graph.sentence for graph in corpus.training]
    heads, tags = recipe.vectors.heads, collect_tags(sentences if recipe.vectors.tags else ())
    reader = VectorReader(corpus.stores.embedder, heads, tags, corpus.stores.syntax if heads or tags else ())
    standardiser = Standardiser(reader.width)
    standardiser.fit(reader.read([graph.sentence for graph in sample], corpus.stores))
    return reader, standardiser


@torch.no_grad()
def with_encoder(old: Network, reader: Reader, encoder: Encoder, sample: Sequence[Graph]) -> Network:
    """The same classifiers, which read the new vectors through the linear map that best turns them into the old."""
    new = Network(reader, encoder, {})
    batches = [[graph.sentence for graph in batch] for batch in by_tokens(sample, 2000)]
    mapping = fit_linear_map(*(torch.cat(list(map(network.encode, batches))) for network in (new, old)))
    classifiers = {}
    for scheme, classifier in old.classifiers.items():
        classifiers[scheme] = Classifier(classifier.system, encoder.width, classifier.size)
        classifiers[scheme].load_state_dict(
            {
                name: weight @ mapping.T if name in ("slots.weight", "child.tokens.weight") else weight
                for name, weight in classifier.state_dict().items()
            }
        )
    return Network(reader, encoder, classifiers)


@torch.no_grad()
def with_actions(old: Classifier, labels: Sequence[Label], implicit: bool) -> Classifier:
    """A copy with untrained weights for the labels that it lacks, and with or without implicit units."""
    known = old.system.labels
    layout = old.system.slots, old.system.flags, old.system.nodes
    system = TransitionSystem(list(dict.fromkeys([*known, *labels])), *layout, implicit)
    new = Classifier(system, old.slots.in_features, old.size)

    # The actions that both have are the old one's first. New labels come last within each move.
    numbers = torch.arange(system.core.action_count)
    labelled = numbers[UNLABELLED_ACTIONS:].view(-1, len(system.labels))[:, : len(known)]
    actions = torch.cat([numbers[:UNLABELLED_ACTIONS], labelled.flatten()])[: old.system.core.action_count]
    # New categories come last too, and so do their columns within each feature.
    old_flags, new_flags = [], []
    for name, before, after in zip(system.flags, _flag_columns(old.system), _flag_columns(system), strict=True):
        new_flags.append(after[actions] if name == "action_counts" else after[: len(before)])
        old_flags.append(before[: len(new_flags[-1])])

    weights = new.state_dict()  # shares the new classifier's memory
    for name, weight in old.state_dict().items():
        if name.startswith("actions."):
            weights[name][actions] = weight[: len(actions)]
        elif name == "flags.weight":
            weights[name][:, torch.cat(new_flags)] = weight[:, torch.cat(old_flags)]
        else:
            weights[name][: len(weight)] = weight  # only the child module's labels can have grown
    return new


def _flag_columns(system: TransitionSystem) -> Sequence[Tensor]:
    return torch.split(torch.arange(system.core.flag_count), system.core.flag_widths)
