import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import COMMAND, ROOT, graph_of, shape, write_folder

from tupa_fast import read_graphs

STORY = ROOT / "examples/story.txt"
GRAPHS = [graph_of("[H [A Kim] [P came]] [L and] [H [A* Kim] [P left]] .", "7"), graph_of("[H [P Go]] !", "12")]


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def test_text_becomes_a_line_of_brackets_per_sentence(cli, parser):
    status, out, err = cli("parse", "--batch", STORY)
    assert (status, out.splitlines()) == (0, list(map(str, parser.parse_text(STORY.read_text()))))
    assert err.startswith("6 graphs, 82 tokens in ") and err.count("\n") == 1
    assert cli("parse", "--no-batch", STORY).out == out


def test_a_folder_gets_files_named_as_tupa_names_them(cli):
    assert cli("parse", STORY, "-o", "out", "-p", "x_", "--lang", "en").status == 0
    assert names("out") == [f"x_story_{passage}00{index}.xml" for passage in range(2) for index in range(3)]
    assert cli("validate", "out") == (0, "", "6 of 6 graphs are valid\n")


@pytest.mark.parametrize("format", ["lines", "tokens"])
@pytest.mark.parametrize("output", ["out.mrp", "out"])
def test_each_line_gets_exactly_one_graph(format, output, cli):
    Path("in.txt").write_text("\nHe left . She stayed .\n \nOK")
    assert cli("parse", "in.txt", "--from", format, "-o", output).status == 0
    assert [(graph.id, len(graph.tokens)) for graph in read_graphs(output)] == [
        ("in_0", 0), ("in_1", 6), ("in_2", 0), ("in_3", 1)
    ]  # fmt: skip


def test_whole_passages_keep_their_ids_tokens_and_paragraphs(cli, corpora):
    folders = [corpora / "samples/passages-v1/*2?.xml", corpora / "samples/passages-v2/fr"]
    assert cli("parse", *folders, "-o", "out").status == 0

    def tokens(graphs):
        return {g.id: (g.tokens, g.sentence.punctuation, g.sentence.paragraphs) for g in graphs}

    assert tokens(read_graphs("out")) == tokens(read_graphs(folders))
    assert cli("validate", "out").status == 0


def test_input_annotation_does_not_influence_the_parse(cli, tmp_path):
    write_folder(tmp_path / "a", GRAPHS[:1])
    write_folder(tmp_path / "b", [graph_of("[H [S Kim came and] [U left] .]", "7")])
    for folder in "ab":
        cli("convert", folder, "-o", f"{folder}.mrp")
    assert len({cli("parse", name).out for name in ("a", "b", "a.mrp", "b.mrp")}) == 1


def test_convert_goes_both_ways_and_evaluate_takes_either(cli, tmp_path):
    write_folder(tmp_path / "gold", GRAPHS)
    assert cli("convert", "gold", "-o", "gold.mrp").status == cli("convert", "gold.mrp", "-o", "back").status == 0
    assert list(map(shape, read_graphs("back"))) == list(map(shape, GRAPHS))
    scores = json.loads(cli("evaluate", "gold.mrp", "gold", "--json").out)
    assert scores["labeled"]["average"] == {"f1": 1, "precision": 1, "recall": 1, "matched": 7, "guessed": 7, "gold": 7}
    assert ["A", "100.0", "100.0", "100.0", "2", "2", "2"] in map(
        str.split, cli("evaluate", "back", "gold").out.split("\n")
    )
    assert "no guessed graph for the ID 12" in cli("evaluate", "gold/7.xml", "gold").refusal()


def test_validate_names_the_file_the_graph_and_the_rule(cli, tmp_path):
    write_folder(tmp_path / "in", [GRAPHS[0], graph_of("[L and]", "bad")])
    assert cli("validate", "in") == (1, "in/bad.xml: graph bad: unit 1.1 has L but no H\n", "1 of 2 graphs are valid\n")


def test_validate_says_why_a_graph_that_others_refuse_is_no_tree(cli):
    graph = json.loads(GRAPHS[1].to_mrp())
    graph["edges"].append({"source": 0, "target": 2, "label": "H"})
    Path("in.mrp").write_text(json.dumps(graph))
    assert "graph 12: its primary edges are not a tree" in cli("convert", "in.mrp").refusal()
    assert "has 2 primary parents" in cli("validate", "in.mrp").out


def test_draw_writes_svg_or_a_page(cli, tmp_path):
    write_folder(tmp_path / "gold", GRAPHS)
    write_folder(tmp_path / "guess", [graph_of("[H [S Go]] !", "12")])
    assert cli("draw", "gold/7.xml").out == GRAPHS[0].to_svg()
    assert cli("draw", "gold").out.count("<svg") == 2
    assert cli("draw", "guess", "--gold", "gold", "-o", "page.html").status == 0
    assert Path("page.html").read_text().count('class="different"') == 2
    assert "--force" in cli("draw", "gold", "-o", "page.html").refusal()
    assert "holds one graph" in cli("draw", "gold", "-o", "all.svg").refusal()


@pytest.mark.parametrize("command", [["parse"], ["convert"], ["draw"], ["evaluate", "gold"]])
def test_a_missing_cut_off_or_wrong_file_gets_one_line(command, cli, tmp_path):
    write_folder(tmp_path / "gold", GRAPHS)
    Path("cut.xml").write_text(GRAPHS[0].to_xml()[:400])
    Path("cut.mrp").write_text(GRAPHS[0].to_mrp()[:99])
    Path("picture.xml").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    Path("paper.pdf").write_text("%PDF")
    for name, cause in {
        "missing.xml": "No such file",
        "cut.xml": "cut off",
        "cut.mrp": "line 1: not a line of JSON, or cut off",
        "picture.xml": "not UTF-8",
        "paper.pdf": "use --from",
    }.items():
        message = cli(*command, name).refusal()
        assert name in message and cause in message


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["parse", "--shard", "0/2"],
        ["parse", "--threads", "0"],
        ["parse", "--encoding", "rot13"],
        ["parse", "--to", "x"],
    ],
)
def test_bad_options_get_one_line(arguments, cli):
    assert "--help" in cli(*arguments).refusal()


def test_help_has_examples_and_version_a_number(cli):
    for command in ("parse", "evaluate", "convert", "merge", "validate", "draw", "embed", "train", "export"):
        assert f"  tupa-fast {command} " in cli(command, "--help").out
    assert cli("--version").out.startswith("tupa-fast 0.")


@pytest.mark.parametrize(
    ("missing", "extra", "arguments"),
    [
        ("torch", "train", ["train", "recipe.toml"]),
        ("torch", "train", ["embed", "--embedder", "name"]),
        ("spacy", "spacy", ["embed", "--embedder", "name", "--syntax", "name"]),
    ],
)
def test_a_command_that_needs_an_extra_names_it(missing, extra, arguments, tmp_path):
    code = f"import sys; sys.modules.update({missing}=None); from tupa_fast.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments, "-o", tmp_path / "out"], capture_output=True, text=True
    )
    assert f"pip install '.[{extra}]'" in result.stderr and result.stderr.count("\n") == 1


def start(*arguments):
    return subprocess.Popen(
        [*COMMAND, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )


def test_no_batch_answers_each_line_and_ctrl_c_is_quiet(parser):
    with start("parse", "--no-batch") as process:
        for line in ("Kim left.", "and then"):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{parser.parse(line)}\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, "")


def test_a_closed_pipe_is_quiet(tmp_path):
    (tmp_path / "in.txt").write_text("Kim came and left.\n" * 2000)
    with start("parse", str(tmp_path / "in.txt"), "--to", "mrp") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, "")
