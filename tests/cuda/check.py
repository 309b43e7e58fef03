"""The GPU's engine on ONNX Runtime's real CUDA provider, over a stand-in for the card. tests/cuda/run runs these.

They show where nodes are placed, and what is launched, copied and allocated. They see no arithmetic and no speed.
"""

from pathlib import Path

import numpy as np
import pytest
from stand_in import Card

from tupa_fast import Parser, TupaError
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.cuda import start_cuda
from tupa_fast.runtime.gpu import GpuEngine, GpuSteps
from tupa_fast.runtime.model import BUNDLED, BUNDLED_MODEL, Model
from tupa_fast.runtime.session import Device, Session
from tupa_fast.text.segment import from_tokens

CUDA = Device("cuda")
MODELS = [*BUNDLED.values(), *sorted(Path(__file__).parents[1].glob("released/*/*.tupa"))]


def sentences(count):
    return [from_tokens(str(number), ["word"] * (5 + number % 41)) for number in range(count)]


@pytest.fixture(scope="session", autouse=True)
def card(tmp_path_factory):
    card = Card(tmp_path_factory.mktemp("libraries"))
    start_cuda()
    return card


@pytest.fixture(autouse=True)
def step_counts(card, monkeypatch):
    """What each step asked of the card. Since the card computes nothing, the scores are made up."""
    counts, step, generator = [], GpuSteps.__call__, np.random.default_rng(0)

    def counted(policy, states):
        card.take_counts()
        step(policy, states)
        counts.append(card.take_counts())
        return generator.random(states.valid.shape, np.float32)

    monkeypatch.setattr(GpuSteps, "__call__", counted)
    return counts


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_every_node_has_a_kernel_and_launches(path, step_counts):
    archive, batch = Archive.read(path), sentences(50)
    reader = archive.manifest.reader(archive.tokenizer)
    inputs = reader.read(batch) if archive.encoder else reader.trial_input(sum(len(each.tokens) for each in batch))
    for scheme, spec in archive.manifest.classifiers.items():
        system = spec.system()
        system.decode(batch, GpuEngine(archive, scheme, CUDA).policy(inputs, system.most_joins(batch)))
    assert min(counts["launches"] for counts in step_counts) > 0


def test_a_node_without_a_kernel_would_be_noticed():
    with pytest.raises(Exception, match="assigned to the default CPU EP"):
        Session(Archive.read(BUNDLED_MODEL).classifiers["v1"].step, CUDA)  # its 8-bit products


def test_a_step_transfers_only_its_three_inputs_and_its_choices(step_counts):
    Model(BUNDLED_MODEL, CUDA).parse(sentences(200))
    # ONNX Runtime ends every run with two synchronisations, which find the card idle after the download.
    expected = {"uploads": 3, "downloads": 1, "callbacks": 0, "synchronisations": 2}
    assert [counts for counts in step_counts if not expected.items() <= counts.items()] == []


def test_a_batch_that_does_not_fit_is_halved_only_until_it_does(card):
    model, free, batch = Model(BUNDLED_MODEL, CUDA), card.variable("free_bytes"), sentences(2000)
    tokens = sum(len(sentence.tokens) for sentence in batch)
    before = free.value
    model.parse(batch[:1000])
    room, model = (before - free.value) * 5 // 4, Model(BUNDLED_MODEL, CUDA)
    hidden = free.value - room
    free.value = room
    try:
        assert len(model.parse(batch)) == len(batch)
    finally:
        free.value += hidden
    assert model.most_tokens == tokens // 2


def test_a_card_that_is_not_there_is_refused_in_plain_words():
    with pytest.raises(TupaError, match=r"^cannot run on cuda:3: [^/]*device id"):
        Parser(device="cuda:3")
