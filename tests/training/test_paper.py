"""The system of Pütz and Glocker (2019), from stored vectors to an exported ensemble."""

import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from support import V1_SYSTEM, random_parses, shape

from tupa_fast import Parser, TupaError, broken_rules, read_graphs
from tupa_fast.exporting.export import export
from tupa_fast.inputs.store import Stores
from tupa_fast.neural.checkpoint import BEST, drop_members, ensemble_paths, load_checkpoint, member_path
from tupa_fast.neural.children import ChildModule
from tupa_fast.runtime.model import Model
from tupa_fast.transitions.system import TransitionSystem


def test_the_child_module_equals_its_definition():
    system = TransitionSystem(V1_SYSTEM.labels, ["s0.form"], ["link"], ["s0.yield"])
    graphs = [graph for seed in range(8) for graph in random_parses(seed, [1, 4, 9, 25])]
    states = system.trace(graphs).states
    torch.manual_seed(0)
    module, vectors = ChildModule(5, len(system.labels), 7), torch.randn(sum(len(graph.tokens) for graph in graphs), 5)
    state = module.start(vectors, len(states.joins))
    module.join(state, states.joins)

    below = {0: []} | {1 + token: [(token, None)] for token in range(len(vectors))}
    for row, parent, child, label, _ in states.joins.tolist():
        below[row] = below[parent] + [(token, label) for token, _ in below[child]]
        tokens, labels = map(torch.tensor, zip(*below[row], strict=True))
        defined = (module.tokens(vectors[tokens]) + module.labels(labels)).relu().amax(0)
        torch.testing.assert_close(state.units[row].relu(), defined)
    # At the last step the root is on top, over all its sentence's tokens.
    roots = states.nodes[system.trace(graphs).ends() - 1, 0]
    assert [token for row in roots for token, _ in sorted(below[row])] == list(range(len(vectors)))


def test_the_ensemble_overfits_through_embed_train_export_and_parse(cli, tiny, tiny_store, paper_run, tiny_graphs):
    assert (
        cli(
            "parse", "--batch", tiny / "gold", "-m", paper_run / "paper.tupa", "--vectors", tiny_store, "-o", "out"
        ).status
        == 0
    )
    assert list(map(shape, read_graphs("out"))) == list(map(shape, tiny_graphs))


@pytest.mark.parametrize(("features", "non_terminals"), [("submission", "discrete"), ("forms", "aggregated")])
def test_the_ablations_train_and_parse(features, non_terminals, train_paper, tmp_path, tiny_store, tiny_graphs):
    parser = Parser(train_paper(tmp_path, features, non_terminals) / "paper.tupa", vectors=tiny_store)
    assert shape(parser.parse(tiny_graphs[1].tokens)) == shape(tiny_graphs[1])


@pytest.mark.parametrize("single", [False, True])
def test_the_exported_step_is_the_mean_of_its_members(single, paper_run, tiny_store, tiny_graphs, tmp_path):
    export(paper_run, tmp_path / "model", quantised=False, single=single)
    model, stores = Model(tmp_path / "model"), Stores([tiny_store])
    paths = (
        [paper_run / BEST] if single else ensemble_paths(paper_run, load_checkpoint(paper_run / BEST)[1]["epoch"], 3)
    )
    members = [load_checkpoint(path)[0].eval() for path in paths]
    assert len(members) == (1 if single else 3)
    sentences = [stores.locate(graph.sentence) for graph in tiny_graphs]
    inputs, joins = model.reader.read(sentences, stores), model.system.most_joins(sentences)
    onnx_scores = model.engine.scorer(inputs, joins)
    with torch.no_grad():
        classifiers = [member.classifiers["v1"] for member in members]
        memories = [classifier.start(members[0].encoder(inputs), joins) for classifier in classifiers]

        def both(states):
            scores = onnx_scores(states)
            theirs = [member.score(memory, states) for member, memory in zip(classifiers, memories, strict=True)]
            np.testing.assert_allclose(scores, torch.stack(theirs).mean(0), atol=2e-3)
            return scores

        model.system.decode(sentences, both)


@pytest.mark.parametrize(
    ("best", "last", "members"), [(3, 9, [3, 4, 5, 6, 7]), (8, 9, [5, 6, 7, 8, 9]), (2, 3, [1, 2, 3])]
)
def test_the_ensemble_is_the_best_epoch_and_those_after_it(best, last, members, tmp_path):
    for epoch in range(1, last + 1):
        member_path(tmp_path, epoch).touch()
        drop_members(tmp_path, min(best, epoch), 5)
    paths = ensemble_paths(tmp_path, best, 5)
    assert paths == [member_path(tmp_path, epoch) for epoch in members] and all(map(Path.exists, paths))


def test_an_ensemble_can_have_coarse_weights(cli, tiny, tiny_store, paper_run, tiny_graphs):
    assert cli("export", paper_run, "-o", "coarse", "--bits", 4).status == 0
    assert cli("parse", tiny / "gold", "-m", "coarse", "--vectors", tiny_store, "-o", "out").status == 0
    assert list(map(shape, read_graphs("out"))) == list(map(shape, tiny_graphs))


def test_the_wrong_vectors_are_refused(cli, tiny, tiny_store, paper_run):
    parse = ["parse", tiny / "gold", "-m", paper_run / "paper.tupa"]
    assert "tupa-fast embed INPUT --embedder encoder -o" in cli(*parse).refusal()
    assert "reads no stored vectors" in cli(*parse[:2], "--vectors", tiny_store).refusal()
    assert (
        "never overwritten"
        in cli(*parse, "--vectors", tiny_store, "-o", tiny_store, "--to", "mrp", "--force").refusal()
    )

    Path("other.txt").write_text("Kim gave it away .\n")
    other = ["parse", "other.txt", "--from", "tokens", *parse[2:], "--vectors", tiny_store]
    assert "other.txt: line 1: the tokens of other_0 are not in" in cli(*other).refusal()
    assert cli(*other, "--skip-bad").out == "\n"

    cli("embed", tiny / "gold", "--embedder", tiny / "encoder", "-o", "plain.h5")
    assert "no dependency parse" in cli(*parse, "--vectors", "plain.h5").refusal()
    assert cli("parse", tiny / "gold.conllu", *parse[2:], "--vectors", "plain.h5").status == 0
    for name, value, message in [
        ("digest", "0" * 64, "made by the embedder"),
        ("syntax", "en_other", "needs a dependency parse from CoNLL-U"),
        ("version", 9, "newer"),
        ("format", "", "not a vector store"),
    ]:
        with h5py.File("changed.h5", "w") as changed, h5py.File("plain.h5") as plain:
            changed.update({key: dataset[...] for key, dataset in plain.items()})
            changed.attrs.update({**plain.attrs, name: value})
        assert message in cli(*parse, "--vectors", "changed.h5").refusal()
    Path("cut.h5").write_bytes(tiny_store.read_bytes()[:-100])
    assert "cut-off" in cli(*parse, "--vectors", "cut.h5").refusal()


def test_a_passage_reads_its_sentences_own_rows(cli, tiny, paper_run, tiny_graphs):
    tokens = [*tiny_graphs[1].tokens, *tiny_graphs[0].tokens]
    heads = [*range(5), 0, *range(6, 10)]
    lines = (f"{n}\t{token}\t_\tT{len(token)}\t_\t_\t{heads[n - 1]}\tdep\t_\t_\n" for n, token in enumerate(tokens, 1))
    Path("in.conllu").write_text("".join(lines))
    cli("embed", "in.conllu", "--embedder", tiny / "encoder", "-o", "in.h5")
    parser = pickle.loads(pickle.dumps(Parser(paper_run / "paper.tupa", vectors="in.h5")))
    assert str(parser.parse(tokens)) == f"{tiny_graphs[1]} {tiny_graphs[0]}"


def test_parsing_from_a_store_needs_no_pytorch(tiny, tiny_store, paper_run):
    code = "import sys; sys.modules.update(torch=None, onnx=None); from tupa_fast.cli import main; sys.exit(main())"
    arguments = ["parse", tiny / "gold", "-m", paper_run / "paper.tupa", "--vectors", tiny_store]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments]).count(b"\n") == 5


def test_a_store_with_a_mangled_dataset_is_refused_or_still_gives_valid_graphs(
    paper_run, tiny_store, tiny_graphs, tmp_path, fuzz_rounds
):
    generator = np.random.default_rng(0)
    changes = [
        lambda array: array[:-1],
        lambda array: array[..., None],
        lambda array: array.ravel()[0],
        lambda array: array[::-1],
        lambda array: array.astype("S4"),
        lambda array: array * np.nan,
        lambda array: np.where(
            generator.random(array.shape) < 0.2, generator.integers(-(2**62), 2**62), array.astype(np.int64)
        ),
    ]
    outcomes = set()
    for number in range(fuzz_rounds // 4):
        path = tmp_path / f"{number}.h5"
        path.write_bytes(tiny_store.read_bytes())
        with h5py.File(path, "r+") as store:
            name = generator.choice(list(store))
            store[name] = generator.choice(changes)(store.pop(name)[...])
        try:
            graphs = Parser(paper_run / "paper.tupa", vectors=path).parse_many(graph.tokens for graph in tiny_graphs)
            assert not any(map(broken_rules, graphs))
            outcomes.add("used")
        except TupaError:
            outcomes.add("refused")
    assert outcomes == {"used", "refused"}
