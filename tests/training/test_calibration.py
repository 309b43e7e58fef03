import shutil
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, V1_SYSTEM, graph_of, random_sentence, write_folder

from tupa_fast import Parser, evaluate
from tupa_fast.neural.checkpoint import BEST, load_checkpoint
from tupa_fast.runtime.archive import Archive
from tupa_fast.scoring.verdicts import right_edges
from tupa_fast.training.calibration import fit_calibration
from tupa_fast.transitions.confidence import DEFAULT_CALIBRATION
from tupa_fast.transitions.system import TransitionSystem

FEATURES = V1_SYSTEM.confidence_features


def calibration_of(model):
    return Archive.read(Path(model)).manifest.classifiers["v1"].calibration


def noisy_parses(system, sentences, noise):
    """The parses of a scorer that is sure of its own tastes, but for some noise."""
    generator = np.random.default_rng(1)
    taste = np.random.default_rng(0).normal(0, 20, system.core.action_count)
    taste[:2] = 30

    def score(states):
        return (taste + noise * generator.normal(size=states.valid.shape)).astype(np.float32)

    return system.explain(sentences, score)


def test_a_fit_brings_confidence_to_accuracy_from_far_off():
    generator = np.random.default_rng(0)
    sentences = [random_sentence(generator, 8) for _ in range(400)]
    gold = [parse.graph for parse in noisy_parses(V1_SYSTEM, sentences, 0)]
    before = noisy_parses(V1_SYSTEM, sentences, 30)
    calibration = fit_calibration(zip(before, gold, strict=True), FEATURES)
    system = TransitionSystem(V1_SYSTEM.labels, V1_SYSTEM.slots, V1_SYSTEM.flags, (), True, calibration)

    def gaps(parses):
        pairs = [(parse.graph, graph) for parse, graph in zip(parses, gold, strict=True)]
        by_edge = np.concatenate([guess.edge_confidences - right_edges(guess, graph) for guess, graph in pairs])
        by_graph = [guess.confidence - evaluate([guess], [graph]).labeled.average.f1 for guess, graph in pairs]
        return abs(by_edge.mean()), abs(np.mean(by_graph))

    assert min(gaps(before)) > 0.1
    assert max(gaps(noisy_parses(system, sentences, 30))) < 0.02


@pytest.mark.parametrize("texts", [[], ["."]])
def test_with_nothing_to_score_a_fit_keeps_the_defaults(texts):
    gold = list(map(graph_of, texts))
    parses = V1_SYSTEM.explain([graph.sentence for graph in gold], lambda states: prefer_punctuation(states.valid))
    assert fit_calibration(zip(parses, gold, strict=True), FEATURES).rows(FEATURES) == DEFAULT_CALIBRATION.rows(
        FEATURES
    )


def prefer_punctuation(valid):
    scores = np.zeros(valid.shape, np.float32)
    scores[:, V1_SYSTEM.trace([graph_of(".")]).actions] = 9
    return scores


def test_training_calibrates_and_a_tiny_perfect_dev_set_gives_no_certainty(cli, tiny_run, tiny_graphs):
    assert cli("export", tiny_run, "-o", "model").status == 0
    calibration = calibration_of("model")
    assert calibration == load_checkpoint(tiny_run / BEST)[0].manifest().classifiers["v1"].calibration
    assert calibration.graph["bias"] > DEFAULT_CALIBRATION.graph["bias"]
    graphs = Parser("model").parse_many(graph.sentence for graph in tiny_graphs)
    assert all(0.9 < graph.confidence < 0.999 for graph in graphs)


def test_an_ensemble_and_its_best_member_are_calibrated_apart(cli, paper_run):
    assert cli("export", paper_run, "-o", "single", "--single").status == 0
    single, ensemble = calibration_of("single"), calibration_of(paper_run / "paper.tupa")
    assert single and ensemble and single != ensemble


def test_an_older_run_is_calibrated_once_by_resuming_it(cli, tiny, tmp_path):
    shutil.copytree(RELEASED / "4/run", "run")
    assert cli("export", "run", "-o", "before", "--unfinished").status == 0
    resume = ["train", RELEASED / "4/recipe.toml", "--data", tiny, "-o", "run", "--resume"]
    assert cli(*resume).status == cli("export", "run", "-o", "after").status == 0
    assert calibration_of(tmp_path / "before") is None
    assert calibration_of(tmp_path / "after")
    written = (tmp_path / "run" / BEST).stat().st_mtime_ns
    assert cli(*resume).status == 0
    assert (tmp_path / "run" / BEST).stat().st_mtime_ns == written


def test_a_scheme_without_dev_data_does_not_keep_its_starts_calibration(cli, tiny_run, tiny_graphs, tmp_path):
    write_folder(tmp_path / "gold", tiny_graphs)
    (tmp_path / "recipe.toml").write_text(
        f"start = '{tiny_run}'\ndev = {{ v2 = ['gold'] }}\n"
        "[[stage]]\ntrain = { v1 = ['gold'], v2 = ['gold'] }\nepochs = 1\n"
    )
    assert cli("train", "recipe.toml", "-o", "run").status == 0
    specs = load_checkpoint(tmp_path / "run" / BEST)[0].manifest().classifiers
    assert specs["v1"].calibration is None
    assert specs["v2"].calibration
