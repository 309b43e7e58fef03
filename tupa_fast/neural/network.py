"""The whole network: a source of token vectors, and a classifier for each scheme."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tupa_fast.graph import Sentence
from tupa_fast.inputs.reader import Reader
from tupa_fast.inputs.store import Stores
from tupa_fast.neural.classifier import Classifier
from tupa_fast.neural.encoder import Encoder
from tupa_fast.neural.torch_setup import to_device
from tupa_fast.runtime.manifest import Manifest
from tupa_fast.transitions.confidence import Calibration


class Standardiser(nn.Module):
    """Gives each channel of frozen vectors a mean of 0 and a spread near 1, since a few are far louder than the rest.

    It stands in the encoder's place when vectors are stored.
    """

    size = None

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.mean = nn.Buffer(torch.zeros(width))
        self.gain = nn.Buffer(torch.ones(width))

    def fit(self, vectors: NDArray[np.floating]) -> None:
        """Take the means and spreads of a sample."""
        spread, self.mean[:] = torch.std_mean(torch.as_tensor(vectors).float(), 0, correction=0)
        self.gain[:] = 1 / spread.clamp(min=max(float(spread.median()), 1e-3))

    def freeze(self, layers: int, pieces: bool) -> None:
        """It has nothing that learns."""

    def forward(self, vectors: NDArray[np.floating]) -> Tensor:
        """[tokens, width] -> [tokens, width]"""
        return (to_device(vectors, self.mean.device) - self.mean) * self.gain


class Network(nn.Module):
    """A model in the form that can be trained."""

    def __init__(self, reader: Reader, encoder: Encoder | Standardiser, classifiers: Mapping[str, Classifier]) -> None:
        super().__init__()
        self.reader = reader
        self.encoder = encoder
        self.classifiers = dict(sorted(classifiers.items()))
        for scheme, classifier in self.classifiers.items():
            self.add_module(scheme, classifier)

    @classmethod
    def from_manifest(cls, manifest: Manifest, tokenizer: bytes) -> Network:
        """A network of that shape, with random weights."""
        classifiers = {}
        for scheme, spec in manifest.classifiers.items():
            if spec.size is None:
                raise ValueError("the manifest records no sizes")
            classifiers[scheme] = Classifier(spec.system(), manifest.vector_width, spec.size)
        encoder = Encoder(manifest.encoder) if manifest.encoder else Standardiser(manifest.vector_width)
        return cls(manifest.reader(tokenizer), encoder, classifiers)

    def manifest(self) -> Manifest:
        """The description from which `from_manifest` makes a network of the same shape."""
        specs = {scheme: classifier.spec() for scheme, classifier in self.classifiers.items()}
        return Manifest(specs, self.encoder.width, encoder=self.encoder.size, **self.reader.manifest_entry())

    @property
    def default_scheme(self) -> str:
        """The scheme that it parses unless another is asked for."""
        return next(iter(self.classifiers))

    def encode(self, sentences: Sequence[Sentence], stores: Stores | None = None) -> Tensor:
        """A vector for each of the sentences' tokens: [tokens, width]"""
        vectors: Tensor = self.encoder(self.reader.read(sentences, stores))
        return vectors

    def calibrate(self, calibrations: Mapping[str, Calibration]) -> None:
        """Give each scheme's classifier its calibration, and the rest none."""
        for scheme, classifier in self.classifiers.items():
            classifier.system = dataclasses.replace(classifier.spec(), calibration=calibrations.get(scheme)).system()

    def set_dropout(self, share: float) -> None:
        """Set the rate of every dropout layer."""
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = share
