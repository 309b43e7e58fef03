"""Models with a classifier for each scheme, and implicit units."""

import pickle
from pathlib import Path

import pytest
from support import RELEASED, graph_of, shape, write_folder

from tupa_fast import Parser, TupaError, export_model, train_model
from tupa_fast.training.examples import gold_examples, merge_schemes

V1 = "[H [A ∅] [P gave] [A [E two] [C dogs]] [D Today]] ."
V2 = "[H [A ∅] [P gave] [A [Q two] [C dogs]] [T+D Today]] ."
RECIPE = """
start = '{start}'
{scheme}
dev = {data}
[[stage]]
train = {data}
epochs = 1
epoch_batches = 60
batch_size = 5
head_rate = 1e-2
"""


def fine_tune(folder, name, start, data, scheme=""):
    (folder / "recipe.toml").write_text(RECIPE.format(start=start, data=data, scheme=scheme))
    (report,) = train_model(folder / "recipe.toml", folder / f"{name}-run", data=folder, threads=1)
    export_model(folder / f"{name}-run", folder / name)
    return report


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It holds `both`, a two-scheme model that began as a one-scheme model without implicit units."""
    folder = tmp_path_factory.mktemp("schemes")
    write_folder(folder / "old", [graph_of(V1)])
    write_folder(folder / "new", [graph_of(V2)])
    report = fine_tune(folder, "both", RELEASED / "3/model.tupa", "{ v2 = ['new'], v1 = ['old'] }")
    assert report.dev == {"new": 1, "old": 1}
    return folder


@pytest.mark.parametrize(
    ("flags", "settings", "expected"),
    [
        ([], {}, V1.replace("[A ∅] ", "")),
        (["--implicit"], {"implicit": True}, V1),
        (["--scheme", "v2"], {"scheme": "v2"}, V2),
        (["--scheme", "v2", "--no-implicit"], {"scheme": "v2", "implicit": False}, V2.replace("[A ∅] ", "")),
    ],
)
def test_the_scheme_chooses_the_classifier(flags, settings, expected, folder, cli):
    gold = graph_of(expected)
    parser = pickle.loads(pickle.dumps(Parser(folder / "both", **settings)))
    assert shape(parser.parse(gold.tokens)) == shape(gold)
    assert cli("parse", folder / "old", "-m", folder / "both", *flags).out == f"{gold}\n"


def test_fine_tuning_keeps_only_the_scheme_that_it_trains(folder):
    fine_tune(folder, "v2-only", "both", "['new']", "scheme = 'v2'")
    fine_tune(folder, "again", "v2-only", "['new']")
    assert shape(Parser(folder / "again").parse(graph_of(V2).tokens)) == shape(graph_of(V2))
    with pytest.raises(TupaError, match="has no scheme v1, only v2"):
        Parser(folder / "again", scheme="v1")


def test_what_a_model_lacks_is_refused(cli, folder):
    parse = ["parse", folder / "old", "-m", RELEASED / "3/model.tupa"]
    assert "has no scheme v2, only v1" in cli(*parse, "--scheme", "v2").refusal()
    assert "not trained to predict implicit units" in cli(*parse, "--implicit").refusal()
    with pytest.raises(TupaError, match="scheme must be v1 or v2"):
        Parser(scheme="2")


def test_a_run_does_not_resume_under_another_scheme(cli, folder):
    Path("in.txt").write_bytes(b"gave two dogs .\n\xe9\n")
    parse = ["parse", "in.txt", "--from", "lines", "-m", folder / "both", "-o", "out.mrp", "--resume"]
    assert "line 2" in cli(*parse).refusal()
    assert "changed" in cli(*parse, "--skip-bad", "--scheme", "v2").refusal()


def test_a_sentence_that_both_schemes_annotate_is_one_example():
    shared, other = graph_of(V1), graph_of("[H [P go]]")
    examples = merge_schemes([*gold_examples([shared, shared, other], "v1"), *gold_examples([graph_of(V2)], "v2")])
    assert [list(example.annotations) for example in examples] == [["v1", "v2"], ["v1"], ["v1"]]
