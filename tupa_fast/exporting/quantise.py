"""Eight-bit matrix products with scales that are fixed at export.

Scales taken from each batch would be easier, but then a sentence's graph would depend on its
neighbours.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tupa_fast.exporting.rounding import Rounded, round_rows, round_to_entropy, round_with_feedback
from tupa_fast.graph import Sentence
from tupa_fast.inputs.reader import Inputs
from tupa_fast.neural.network import Network

# Without VNNI, x86 adds two byte products in 16 bits: 2 * 255 * 63 fits, 2 * 255 * 127 saturates.
WEIGHT_LIMIT = 63
_ACTIVATION_STEPS = 255
_SAMPLE_ROWS = 20_000
_ROWS_FOR_RANGES, _ROWS_FOR_ERRORS = 3000, 500
_CLIPPINGS = (1.0, 0.8, 0.6, 0.45, 0.3)
_BALANCES = (0.35, 0.5, 0.65)
_SCALING_PASS = 1.5  # the `scaling_cost` of an operator of its own
_OUTPUT_CLIPPINGS = (1.0, 0.8, 0.6, 0.5, 0.4, 0.3)
OUTPUT_ZERO = 128
"""The byte that stands for 0 in a product whose output is rounded."""


class QuantisedLinear(NamedTuple):
    """x @ W.T + b  ~  (bytes(x * channel_scales / input_scale + zero) - zero) @ weights * scales + bias"""

    channel_scales: NDArray[np.float32]
    input_scale: float
    input_zero: int
    weights: NDArray[np.int8]  # [inputs, outputs]
    weight_scales: NDArray[np.float32]
    bias: NDArray[np.float32]

    def scaled(self, outputs: NDArray[np.float32]) -> QuantisedLinear:
        """The same product, with each output multiplied by a number."""
        return self._replace(weight_scales=self.weight_scales * outputs, bias=self.bias * outputs)


def sample_inputs(network: Network, batches: Iterable[tuple[Sequence[Sentence], Inputs]]) -> dict[nn.Module, Tensor]:
    """A sample of the rows that each linear layer meets while the sentences are parsed."""
    seen: dict[nn.Module, list[Tensor]] = {module: [] for module in network.modules() if isinstance(module, nn.Linear)}
    hooks = [module.register_forward_pre_hook(lambda layer, inputs: seen[layer].append(inputs[0])) for module in seen]
    for sentences, inputs in batches:
        vectors = network.encoder(inputs)
        for classifier in network.classifiers.values():
            classifier.parse(sentences, vectors)
    for hook in hooks:
        hook.remove()
    generator = torch.Generator().manual_seed(0)
    rows = ((layer, torch.cat(seen.pop(layer))) for layer in list(seen))
    return {layer: part[torch.randperm(len(part), generator=generator)[:_SAMPLE_ROWS]] for layer, part in rows}


def quantise_linear(
    layer: nn.Linear, sample: Tensor, bits: float | None = None, scaling_cost: float = _SCALING_PASS
) -> QuantisedLinear:
    """Choose, among a few settings, the one with the least error on the sampled inputs.

    The input's channels are scaled only if that divides the squared error by more than `scaling_cost`.
    """
    weight, inputs = layer.weight.detach(), sample[:_ROWS_FOR_RANGES]
    exact = inputs[:_ROWS_FOR_ERRORS] @ weight.T

    @functools.cache
    def round_weights(channels: Tensor) -> Rounded:
        if bits is None:
            return round_rows(weight / channels, WEIGHT_LIMIT)
        return round_to_entropy(weight / channels, WEIGHT_LIMIT, bits)

    def error(channels: Tensor, clipping: float = 1.0) -> float:
        rounded = _round_inputs(inputs * channels, clipping)[2][:_ROWS_FOR_ERRORS]
        return float((rounded @ round_weights(channels).values().T - exact).square().mean())

    # A few channels of a transformer are far louder than the rest. SmoothQuant (Xiao et al. 2023)
    # turns them down in the input and up in the weights.
    loudness = inputs.abs().amax(0)
    loudness = loudness.clamp(min=float(loudness.mean()) / 4 + 1e-8)
    gain = weight.abs().amax(0).clamp(min=1e-8)
    candidates = (gain ** (1 - balance) / loudness**balance for balance in _BALANCES)
    channels = min((scales / scales.median() for scales in candidates), key=error)
    unscaled = torch.ones_like(channels)
    if error(unscaled) / scaling_cost <= error(channels):
        channels = unscaled
    clipping = min(_CLIPPINGS, key=functools.partial(error, channels))

    input_scale, input_zero, rounded = _round_inputs(inputs * channels, clipping)
    weights = round_weights(channels)
    if bits is not None:
        unexplained = sample if layer.bias is None else sample - sample.mean(0)  # the bias will see to the mean
        weights = round_with_feedback(weight / channels, weights.steps, WEIGHT_LIMIT, unexplained * channels)
    drift = inputs.mean(0) @ weight.T - rounded.mean(0) @ weights.values().T
    bias = torch.zeros_like(drift) if layer.bias is None else drift + layer.bias.detach()  # an absent token stays 0
    return QuantisedLinear(
        channels.numpy(), input_scale, input_zero, weights.integers.numpy().T, weights.steps.numpy(), bias.numpy()
    )


def output_scale(outputs: Tensor) -> float:
    """The step between bytes that rounds a sample of a product's outputs with the least error."""

    def error(scale: float) -> float:
        rounded = (outputs / scale).round().clamp(-OUTPUT_ZERO, _ACTIVATION_STEPS - OUTPUT_ZERO) * scale
        return float((rounded - outputs).square().mean())

    widest = max(float(outputs.abs().max()), 1e-8) / (OUTPUT_ZERO - 1)
    return min((clipping * widest for clipping in _OUTPUT_CLIPPINGS), key=error)


def _round_inputs(inputs: Tensor, clipping: float) -> tuple[float, int, Tensor]:
    low, high = min(float(inputs.min()), 0.0), max(float(inputs.max()), 1e-8)
    bound = clipping * max(high, -low)
    low, high = max(low, -bound), min(high, bound)
    scale = (high - low) / _ACTIVATION_STEPS
    zero = round(-low / scale)
    return scale, zero, (inputs / scale).round().clamp(-zero, _ACTIVATION_STEPS - zero) * scale
