"""Each input is read once, as what it is, and none is overwritten or left out in silence."""

import shlex
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, graph_of

from tupa_fast import read_graphs

GRAPH = graph_of("[H [P Go]] !", "g")


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("Go home.\n")


def shell(arguments):
    """Redirections need a process of their own."""
    return subprocess.run(f"{shlex.join(COMMAND)} {arguments}", shell=True, capture_output=True, text=True)


@pytest.mark.parametrize(
    "names", [["g/**/*"], ["g/**"], ["g", "g/a.txt", "link.txt", "g/s", "g/s/t", "./g/s/t/b.txt"]], ids=str
)
def test_a_file_is_read_once_however_often_it_is_named(names, cli):
    make("g/a.txt", "g/s/t/b.txt")
    Path("link.txt").symlink_to("g/a.txt")
    assert cli("parse", *names, "-o", "out.mrp", "-q") == (0, "", "")
    assert [graph.id for graph in read_graphs("out.mrp")] == ["a_0000", "b_0000"]


def test_what_a_folder_holds_besides_is_counted(cli):
    make("in/a.txt", "in/b.text", "in/c.md", "in/d.pdf", "in/more/e.txt")
    status, out, err = cli("parse", "in", "-q")
    assert (status, out.count("\n")) == (0, 2)
    assert err.splitlines() == [
        "tupa-fast: left out 2 files, such as in/c.md",
        "tupa-fast: left out 1 sub-folder, such as in/more",
    ]


def test_redirected_output_is_never_input(cli):
    make("in/a.txt")
    expected = cli("parse", "in").out
    assert shell("parse in > in/out.txt 2> in/log.txt").returncode == 0
    assert Path("in/out.txt").read_text() == expected
    for options in ([], ["--from", "lines"]):
        assert "in/out.txt: this is the bracket view" in cli("parse", "in", *options).refusal()
    assert "both an input and the output" in shell("parse in/a.txt >> in/a.txt").stderr
    assert Path("in/a.txt").read_text() == "Go home.\n"


@pytest.mark.parametrize("output", ["in/out.mrp", "in"])
def test_output_among_the_input_is_not_parsed_again(output, cli):
    make("in/a.txt")
    for option in ("--resume", "--resume", "--force"):
        assert cli("parse", "in", "-o", output, option).err.startswith("1 graph, ")
    for name in ("in", "in/*"):
        assert "choose with --from text" in cli("parse", name).refusal()
    assert "also has the ID a_0000" in cli("parse", *Path("in").iterdir()).refusal()
    assert cli("parse", "in", "--from", "text").out.count("\n") == 1


def test_a_run_into_its_own_input_folder_resumes(cli):
    Path("in").mkdir()
    Path("in/a.mrp").write_text(GRAPH.to_mrp() + "\n{\n")
    assert "line 2" in cli("convert", "in", "-o", "in").refusal()
    assert cli("convert", "in", "-o", "in", "--resume", "--skip-bad").status == 0
    assert sorted(path.name for path in Path("in").iterdir()) == ["a.mrp", "g.xml"]


def test_redirected_input_is_never_overwritten(cli):
    make("z.txt")
    assert "never overwritten" in shell("parse -o z.txt --force < z.txt").stderr
    assert Path("z.txt").read_text() == "Go home.\n"


@pytest.mark.parametrize("command", ["parse --skip-bad", "convert --skip-bad"])
def test_xml_on_standard_input_is_refused_by_name(command, cli):
    Path("g.xml").write_text(GRAPH.to_xml())
    result = shell(f"{command} < g.xml")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("use --from xml\n") and result.stderr.count("\n") == 1


def test_closed_streams_get_one_line_or_do_no_harm(cli):
    Path("g.xml").write_text(GRAPH.to_xml())
    for command in ("convert g.xml", "evaluate g.xml g.xml"):
        assert shell(f"{command} >&-").stderr == "tupa-fast: standard output is closed\n"
    assert shell("convert <&-").stderr == "tupa-fast: standard input: it is closed\n"
    assert shell("convert g.xml 2>&-").stdout == f"{GRAPH}\n"
    assert shell("convert g.xml -o g.mrp >&-").returncode == 0


@pytest.mark.parametrize("name", ["out", "out/*.xml", "out/*", "out/in_0.xml"])
def test_an_unfinished_folder_is_refused_under_any_name(name, cli):
    Path("in.txt").write_bytes(b"Go.\n\xe9\n")
    cli("parse", "in.txt", "--from", "lines", "-o", "out")
    assert "did not finish" in cli("validate", name).refusal()
