import shutil

import numpy as np
import pytest
import torch
from support import shape

from tupa_fast import read_graphs
from tupa_fast.exporting.export import export
from tupa_fast.neural.checkpoint import BEST, load_checkpoint
from tupa_fast.runtime.model import Model
from tupa_fast.text.segment import from_tokens


def test_a_tiny_model_overfits_through_train_export_and_parse(cli, tiny, tiny_run, tiny_graphs):
    assert cli("export", tiny_run, "-o", "tiny.tupa").status == 0
    shutil.move("tiny.tupa", "moved")
    assert cli("parse", tiny / "gold", "-m", "moved", "-o", "out").status == 0
    assert list(map(shape, read_graphs("out"))) == list(map(shape, tiny_graphs))


@pytest.mark.parametrize("quantised", [False, True])
def test_onnx_and_pytorch_choose_the_same_actions(quantised, tiny_run, tiny_graphs, tmp_path):
    export(tiny_run, tmp_path / "model", quantised)
    model, network = Model(tmp_path / "model"), load_checkpoint(tiny_run / BEST)[0].eval()
    sentences = [graph.sentence for graph in tiny_graphs]
    if not quantised:  # rounding may tip the near-ties of unseen sentences
        words = [token for sentence in sentences for token in sentence.tokens] + ["Ωmega", "antidisestablishment"]
        generator = np.random.default_rng(0)
        sentences += [from_tokens("new", generator.choice(words, length).tolist()) for length in (1, 3, 22, 23, 90)]
    classifier = network.classifiers["v1"]
    onnx_scores = model.engine.scorer(model.engine.encode(model.reader.read(sentences)), 0)
    with torch.no_grad():
        vectors = network.encode(sentences)
        memory = classifier.start(vectors, 0)

        def both(states):
            scores = onnx_scores(states)
            np.testing.assert_allclose(scores, classifier.score(memory, states), atol=1.5 if quantised else 2e-3)
            return scores

        graphs = model.system.decode(sentences, both)
    assert list(map(shape, graphs)) == list(map(shape, classifier.parse(sentences, vectors)))


def test_fewer_bits_make_a_smaller_file_that_parses_the_same(cli, tiny, tiny_run, tiny_graphs, tmp_path):
    assert (
        cli("export", tiny_run, "-o", "fine").status == cli("export", tiny_run, "-o", "coarse", "--bits", 4).status == 0
    )
    assert (tmp_path / "coarse").stat().st_size < 0.9 * (tmp_path / "fine").stat().st_size
    assert cli("parse", tiny / "gold", "-m", "coarse", "-o", "out").status == 0
    assert list(map(shape, read_graphs("out"))) == list(map(shape, tiny_graphs))


def test_export_refuses_what_it_should(cli, tiny_run, tmp_path):
    for bits in ("2", "nan"):
        assert "from 3 to 6" in cli("export", tiny_run, "-o", "m", "--bits", bits).refusal()
    assert "best.pt: No such file" in cli("export", "nowhere", "-o", "m").refusal()
    (tmp_path / BEST).write_bytes((tiny_run / BEST).read_bytes())
    assert "training has not ended" in cli("export", ".", "-o", "m").refusal()
    assert "never overwritten" in cli("export", ".", "-o", BEST, "--force").refusal()
    for contents in ((tiny_run / BEST).read_bytes()[:5000], b"text", b""):
        (tmp_path / BEST).write_bytes(contents)
        assert "best.pt: not a tupa-fast checkpoint" in cli("export", ".", "-o", "m").refusal()


def test_loading_a_checkpoint_runs_no_code(cli, tmp_path):
    class MakesFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    torch.save({"version": 1, "weights": MakesFile()}, tmp_path / BEST)
    assert "not a tupa-fast checkpoint" in cli("export", ".", "-o", "m").refusal()
    assert not (tmp_path / "made").exists()
