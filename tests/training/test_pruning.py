import pytest
import torch
from support import shape

from tupa_fast import Parser, TupaError
from tupa_fast.exporting.export import export
from tupa_fast.neural.checkpoint import BEST, LATEST, load_checkpoint
from tupa_fast.training import trainer
from tupa_fast.training.pruning import Pruner
from tupa_fast.training.recipe import Pruning, read_recipe
from tupa_fast.training.restoring import restore

CPU = torch.device("cpu")
RECIPE = """
start = 'start.tupa'
dev = ['{gold}']
[[stage]]
train = ['{gold}']
teachers = ['start.tupa']
vector_loss = 0.5
epochs = {epochs}
epoch_batches = 45
batch_size = 60
encoder_rate = 3e-3
head_rate = 1e-2
train_embeddings = true
dropout = 0.0
word_dropout = 0.0
[stage.prune]
width = 24
attention_heads = 3
neurons = 96
classifier_width = 32
classifier_neurons = 32
relu = true
until = 0.6
"""


@pytest.fixture
def write_pruning_recipe(tiny, tiny_run, tmp_path):
    def write(epochs):
        export(tiny_run, tmp_path / "start.tupa")
        (tmp_path / "recipe.toml").write_text(RECIPE.format(gold=tiny / "gold", epochs=epochs))
        return tmp_path / "recipe.toml"

    return write


def test_a_pruned_model_meets_its_budget_and_exports_and_restores(cli, write_pruning_recipe, tiny_graphs, tmp_path):
    assert cli("train", write_pruning_recipe(epochs=3), "-o", "run").status == 0
    assert cli("export", "run", "-o", "pruned").status == 0
    network = restore(tmp_path / "pruned").eval()
    size, classifier = network.encoder.size, network.classifiers["v1"]
    assert (size.width, sorted(size.heads), sorted(size.neurons), size.activation) == (24, [1, 2], [32, 64], "relu")
    assert (classifier.size.width, classifier.size.neurons, classifier.size.activation) == (32, 32, "relu")
    sentences, shapes = [graph.sentence for graph in tiny_graphs], list(map(shape, tiny_graphs))
    assert list(map(shape, Parser("pruned").parse_many(sentences))) == shapes
    assert list(map(shape, classifier.parse(sentences, network.encode(sentences)))) == shapes


def test_the_units_that_do_nothing_are_cut_and_the_scores_stay(tiny_run, tiny_graphs):
    network = load_checkpoint(tiny_run / BEST)[0].eval()
    (first, second), classifier = network.encoder.stack, network.classifiers["v1"]
    with torch.no_grad():
        first.contract.weight[:, ::2] = second.mix.weight[:, :16] = classifier.contract.weight[:, 20:52] = 0
    trace, pruner = (
        classifier.system.trace(tiny_graphs),
        Pruner(network, Pruning(attention_heads=3, neurons=96, classifier_neurons=64)),
    )

    def scores():
        found = classifier.log_probabilities(network.encode([graph.sentence for graph in tiny_graphs]), trace)
        return found[torch.arange(len(found)), trace.actions]

    before = scores()
    before.sum().backward()
    pruner.observe()
    pruner.advance(elapsed=1.0, batch=1, optimizers=[])
    assert (network.encoder.size.heads, network.encoder.size.neurons, classifier.size.neurons) == ((2, 1), (32, 64), 64)
    with torch.no_grad():
        torch.testing.assert_close(scores(), before, atol=1e-5, rtol=0)


def test_a_run_that_stops_while_pruning_resumes_to_the_same_weights(write_pruning_recipe, tmp_path):
    recipe = read_recipe(write_pruning_recipe(epochs=2))
    list(trainer.Trainer(recipe, tmp_path, tmp_path / "whole", CPU).train())
    next(trainer.Trainer(recipe, tmp_path, tmp_path / "broken", CPU).train())
    list(trainer.Trainer(recipe, tmp_path, tmp_path / "broken", CPU, resume=True).train())
    weights = [load_checkpoint(tmp_path / name / LATEST)[0].state_dict() for name in ("whole", "broken")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_budget_that_would_empty_a_layer_is_refused(tiny_run):
    with pytest.raises(TupaError, match="budget of 1 is below the 2"):
        Pruner(load_checkpoint(tiny_run / BEST)[0], Pruning(attention_heads=1))
