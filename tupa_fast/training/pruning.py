"""Structured pruning: cutting attention heads, neurons and channels out of a network while it trains.

A unit's importance is the first-order change in the loss if it were removed, |sum of weight x gradient|
(Molchanov et al. 2019), as a running mean. The tensors are really sliced, so training speeds up as it goes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from tupa_fast.base.errors import TupaError
from tupa_fast.neural.activation import Nonlinearity
from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import Encoder
from tupa_fast.neural.network import Network
from tupa_fast.training.recipe import Pruning

BATCHES_BETWEEN_CUTS = 20
_MOMENTUM = 0.97
_PACE = 2.5  # the excess over the budget falls as (1 - progress) ** _PACE
_FINAL_SHARPNESS = 9.0  # where GELU is near enough to ReLU to be swapped for it
# Integer matrix products are fastest on sizes that are multiples of these.
_NEURONS_AT_A_TIME, _CHANNELS_AT_A_TIME = 32, 8


class Axis(NamedTuple):
    """One dimension of a tensor, laid out as [repeats, units, entries per unit]."""

    weight: Tensor
    dimension: int
    repeats: int = 1

    def by_unit(self, tensor: Tensor, units: int) -> Tensor:
        """View a tensor of the weight's shape with that dimension spelt out as its three."""
        return torch.unflatten(tensor, self.dimension, (self.repeats, units, -1))


class Units:
    """The heads or the neurons of one layer, or the channels that run through several."""

    def __init__(self, count: int, measured: Sequence[Axis], others: Sequence[Axis]) -> None:
        self._measured = measured
        self._axes = [*measured, *others]
        self.importance = torch.zeros(count, device=measured[0].weight.device)

    def __len__(self) -> int:
        return len(self.importance)

    def observe(self) -> None:
        """Update the importance from the present gradients."""
        change = torch.zeros_like(self.importance)
        for axis in self._measured:
            if axis.weight.grad is None:  # a batch without this classifier's scheme
                return
            products = axis.by_unit(axis.weight * axis.weight.grad, len(self))
            change += products.sum([dimension for dimension in range(products.ndim) if dimension != axis.dimension + 1])
        self.importance.lerp_(change.abs(), 1 - _MOMENTUM)

    def drop(self, count: int, optimizers: Iterable[torch.optim.Optimizer]) -> None:
        """Slice the least important units out of the weights, and out of the optimisers' moments."""
        kept = self.importance.argsort(stable=True)[count:].sort().values
        for axis in self._axes:
            moments = (value for optimizer in optimizers for value in optimizer.state.get(axis.weight, {}).values())
            for tensor in (axis.weight, *(moment for moment in moments if moment.ndim)):
                sliced = axis.by_unit(tensor.data, len(self)).index_select(axis.dimension + 1, kept)
                tensor.data = sliced.flatten(axis.dimension, axis.dimension + 2)
        self.importance = self.importance[kept]


class Contest(NamedTuple):
    """Units that compete for one budget, and are cut in blocks of `block`."""

    parts: Sequence[Units]
    budget: int
    block: int

    def total(self) -> int:
        """How many units there are now."""
        return sum(map(len, self.parts))

    def cuts(self, target: float) -> list[int]:
        """How many units each part must lose for the total to reach the target. Each keeps at least one block."""
        blocks = [
            (float(block.sum()), number)
            for number, part in enumerate(self.parts)
            for block in part.importance.cpu().sort().values.split(self.block)[:-1]
        ]
        cuts = [0] * len(self.parts)
        for _, number in sorted(blocks):
            if self.total() - sum(cuts) > target:
                cuts[number] += self.block
        return cuts


class Pruner:
    """Brings a network down to a recipe's budget over the first part of a stage.

    `readers` are the linear layers outside the network that also read the encoder's vectors.
    """

    def __init__(self, network: Network, budget: Pruning, readers: Sequence[nn.Linear] = ()) -> None:
        encoder, classifiers = network.encoder, list(network.classifiers.values())
        if not isinstance(encoder, Encoder) or not all(classifier.size.residual for classifier in classifiers):
            raise TupaError("only a model with an encoder and a residual classifier can be pruned")
        readers = [*readers, *(classifier.slots for classifier in classifiers)]
        readers += [classifier.child.tokens for classifier in classifiers if classifier.system.nodes]
        contests = [
            ([_encoder_channels(encoder, readers)], budget.width, _CHANNELS_AT_A_TIME),
            (_attention_heads(encoder), budget.attention_heads, 1),
            ([_neurons(layer.expand, layer.contract) for layer in encoder.stack], budget.neurons, _NEURONS_AT_A_TIME),
        ]
        for classifier in classifiers:
            contests += [
                ([_classifier_channels(classifier)], budget.classifier_width, _CHANNELS_AT_A_TIME),
                ([_neurons(classifier.expand, classifier.contract)], budget.classifier_neurons, _NEURONS_AT_A_TIME),
            ]
        self._contests = [Contest(parts, limit, block) for parts, limit, block in contests if limit]
        for contest in self._contests:
            if (least := contest.total() - sum(contest.cuts(0))) > contest.budget:
                raise TupaError(f"a pruning budget of {contest.budget} is below the {least} that its layers must keep")
        self._budget = budget
        self._modules = [*network.modules(), *readers]
        self._first_totals = [contest.total() for contest in self._contests]

    @property
    def is_done(self) -> bool:
        """Whether the network has its final shape and activation."""
        return all(contest.total() <= contest.budget for contest in self._contests) and not self._softer_activations()

    @torch.no_grad()
    def observe(self) -> None:
        """Call this after each backward pass."""
        for contest in self._contests:
            if contest.total() > contest.budget:
                for part in contest.parts:
                    part.observe()

    @torch.no_grad()
    def advance(self, elapsed: float, batch: int, optimizers: Sequence[torch.optim.Optimizer]) -> None:
        """Call this after each update, with the share of the stage that is over and the batch's number."""
        progress = min(1.0, elapsed / self._budget.until)
        for activation in self._softer_activations():
            activation.sharpness = _FINAL_SHARPNESS**progress
            if progress == 1:
                activation.name = "relu"
        if batch % BATCHES_BETWEEN_CUTS and progress < 1:
            return
        for contest, first in zip(self._contests, self._first_totals, strict=True):
            target = contest.budget + (first - contest.budget) * (1 - progress) ** _PACE
            for part, count in zip(contest.parts, contest.cuts(target), strict=True):
                if count:
                    part.drop(count, optimizers)
        for module in self._modules:
            _match_weights(module)

    def state_dict(self) -> dict[str, Any]:
        """What a resumed run needs to make the same cuts."""
        return {
            "first_totals": self._first_totals,
            "importance": [part.importance for part in self._parts()],
            "sharpness": [activation.sharpness for activation in self._softer_activations()],
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a `state_dict`."""
        self._first_totals = state["first_totals"]
        for part, importance in zip(self._parts(), state["importance"], strict=True):
            part.importance.copy_(importance)
        for activation, sharpness in zip(self._softer_activations(), state["sharpness"], strict=True):
            activation.sharpness = sharpness

    def _parts(self) -> list[Units]:
        return [part for contest in self._contests for part in contest.parts]

    def _softer_activations(self) -> list[Nonlinearity]:
        """Those that are still to become ReLU."""
        modules = self._modules if self._budget.relu else []
        return [module for module in modules if isinstance(module, Nonlinearity) and module.name == "gelu"]


def _inputs(*layers: nn.Linear) -> list[Axis]:
    return [Axis(layer.weight, 1) for layer in layers]


def _outputs(*layers: nn.Linear | nn.LayerNorm, repeats: int = 1) -> list[Axis]:
    return [Axis(weight, 0, repeats) for layer in layers for weight in layer.parameters()]


def _neurons(expand: nn.Linear, contract: nn.Linear) -> Units:
    return Units(expand.out_features, _inputs(contract), _outputs(expand))


def _attention_heads(encoder: Encoder) -> list[Units]:
    return [
        Units(layer.heads, _inputs(layer.mix), _outputs(layer.query_key_value, repeats=3)) for layer in encoder.stack
    ]


def _encoder_channels(encoder: Encoder, readers: Sequence[nn.Linear]) -> Units:
    norms = _outputs(encoder.input_norm)
    tables = (encoder.pieces.weight, encoder.piece_gates, encoder.shapes.weight, encoder.positions.weight)
    others = [Axis(table, 1) for table in tables] + _inputs(*readers)
    for layer in encoder.stack:
        norms += _outputs(layer.attention_norm, layer.output_norm)
        others += _inputs(layer.query_key_value, layer.expand) + _outputs(layer.mix, layer.contract)
    return Units(encoder.width, norms, others)


def _classifier_channels(classifier: Classifier) -> Units:
    others = _outputs(classifier.slots, repeats=classifier.system.core.slot_count)
    others += _outputs(classifier.flags, classifier.contract) + _inputs(classifier.expand, classifier.actions)
    if classifier.system.nodes:
        others += _outputs(classifier.nodes)
    return Units(classifier.size.width, _outputs(classifier.norm), others)


def _match_weights(module: nn.Module) -> None:
    """Bring the sizes that a layer records into line with its sliced weights."""
    if isinstance(module, nn.Linear):
        module.out_features, module.in_features = module.weight.shape
    elif isinstance(module, nn.LayerNorm):
        module.normalized_shape = tuple(module.weight.shape)
    elif isinstance(module, nn.Embedding):
        module.embedding_dim = module.weight.shape[1]
