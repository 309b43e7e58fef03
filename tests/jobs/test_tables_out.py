import codecs
import csv
import dataclasses
import io
from pathlib import Path

import numpy as np
import pandas
import pytest
from support import graph_of

from tupa_fast import convert_files, scene_rows, unit_rows
from tupa_fast.formats.tables import write_table
from tupa_fast.jobs.outputs import FileOutput
from tupa_fast.text.segment import from_tokens

GRAPH = graph_of(
    "[H [A Kim] [P#1 did] [D not] [P#1 say] [A [A* Kim] [S why]] [T today]] . [L But] [H [G wow]] ! [L So] .", "a,1"
)


def write_mrp(graphs):
    Path("in.mrp").write_text("".join(f"{graph if isinstance(graph, str) else graph.to_mrp()}\n" for graph in graphs))


def test_a_row_for_each_scene_and_none_of_a_sentence_is_lost():
    rows = [list(row.values()) for row in scene_rows(GRAPH)]
    assert [row[1:11] for row in rows] == [
        [1, 2, None, "parallel", "process", "", "Kim | why", "did … say", "not", "today"],
        [1, 6, 2, "participant", "state", "", "Kim", "why", "", ""],
        [2, 11, None, "parallel", None, "But", "", "", "", ""],
        [3, None, None, "parallel", None, "", "", "", "", ""],
    ]
    assert [row[11:14] for row in rows] == [
        ["did not say today", "Kim did not say why today", "Kim did not say why today ."],
        ["why", "Kim why", "Kim did not say why today ."],
        ["wow", "wow", "But wow !"],
        ["So .", "So .", "So ."],
    ]


def test_a_row_for_each_unit():
    assert [list(row.values())[2:-2] for row in unit_rows(graph_of("[H [A I] [P go]] [H [A* I] [P+A eat] [A ∅]]"))] == [
        [1, None, None, None, "", False, 0, 2, "I go eat"],
        [2, 1, None, "H", "", False, 0, 1, "I go"],
        [3, 2, 2, "A", "A in 5", False, 0, 0, "I"],
        [4, 2, 2, "P", "", False, 1, 1, "go"],
        [5, 1, None, "H", "", False, 2, 2, "eat"],
        [6, 5, 5, "P+A", "", False, 2, 2, "eat"],
        [7, 5, 5, "A", "", True, None, None, ""],
    ]


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
@pytest.mark.parametrize(("rows", "from_api"), [("scenes", scene_rows), ("units", unit_rows)])
def test_a_file_holds_the_rows_of_the_api(name, delimiter, rows, from_api, cli):
    graphs = [GRAPH, graph_of('[H [A "é;"] [P go]]', "b")]
    write_mrp(graphs)
    assert cli("convert", "in.mrp", "-o", name, "--rows", rows).status == 0
    assert (
        Path(name).read_bytes()
        == codecs.BOM_UTF8 + cli("convert", "in.mrp", "--to", name[-3:], "--rows", rows).out.encode()
    )
    read, made = pandas.read_csv(name, sep=delimiter), pandas.DataFrame(from_api(graphs))
    assert read.to_json() == made.mask(made == "").astype(read.dtypes).to_json()


def test_confidences_are_written_with_three_decimals():
    graph = dataclasses.replace(GRAPH, confidence=1.0, edge_confidences=np.full(len(GRAPH.edges), 0.0456, np.float32))
    assert write_table("csv", "scenes", graph).splitlines()[0].endswith(b",0.046,1.000")


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "＝1", '=HYPERLINK("a","b")']),
        ("-5", "-5"),
        ("a;=1", "a;=1"),
        ("\t=1\r\n\x1b", "\\t=1\\r\\n\\x1b"),
        ("\ud83d", "\\ud83d"),
    ],
)
def test_users_text_stays_text_on_one_line(text, cell):
    graph = dataclasses.replace(graph_of("[H [P x]]"), sentence=from_tokens(text, [text]))
    for format, delimiter in [("csv", ","), ("tsv", "\t")]:
        written = write_table(format, "units", graph).decode()
        assert [(row[0], row[10]) for row in csv.reader(io.StringIO(written), delimiter=delimiter)] == [
            (cell, cell)
        ] * 3
        assert written.startswith('"') == (";" in text or "," in text)  # a spreadsheet may split at either


@pytest.mark.parametrize(("extension", "rows"), [("csv", "scenes"), ("tsv", "units")])
def test_shards_merge_into_the_table_of_one_run(extension, rows, cli):
    write_mrp([GRAPH, "bad", *(graph_of("[H [P go]] [H [P stay]]", name) for name in '"cd'), "bad"])
    command = ["convert", "in.mrp", "--skip-bad", "--rows", rows]
    cli(*command, "-o", f"whole.{extension}")
    for shards in (2, 7):
        for shard in range(1, shards + 1):
            cli(*command, "--shard", f"{shard}/{shards}", "-o", f"of{shards}/part{shard}.{extension}")
        assert cli("merge", f"of{shards}/*", "-o", f"merged.{extension}", "--force").err == "4 graphs\n"
        assert Path(f"merged.{extension}").read_bytes() == Path(f"whole.{extension}").read_bytes()
    assert f"named *.{extension}" in cli("merge", "of2/*", "-o", "merged.mrp").refusal()
    assert "also has the ID" in cli("merge", f"whole.{extension}", f"merged.{extension}").refusal()
    assert "the same header" in cli("merge", f"whole.{extension}", "in.mrp").refusal()
    assert "the same header" in cli("merge", "[wi]*").refusal()


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_resumed_table_has_its_header_once(writes, cli, monkeypatch):
    write_mrp(graph_of("[H [P go]]", name) for name in "abc")
    convert_files("in.mrp", "whole.csv")
    write, left = FileOutput.write, iter(range(writes - 1))

    def write_and_stop(*arguments):
        write(*arguments)
        if next(left, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(FileOutput, "write", write_and_stop)
        assert cli("convert", "in.mrp", "-o", "out.csv").status == 130
    if writes == 3:
        assert (
            "options have changed" in cli("convert", "in.mrp", "-o", "out.csv", "--resume", "--rows", "units").refusal()
        )
    assert cli("convert", "in.mrp", "-o", "out.csv", "--resume").status == 0
    assert Path("out.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rows", "units", "-o", "out.mrp"], "--rows is for tables"),
        (["--to", "csv", "-o", "out/"], "a table is one file"),
        (["-o", "out.xlsx"], "no output format"),
    ],
)
def test_a_table_needs_a_place_that_fits(flags, message, cli):
    write_mrp([GRAPH])
    assert message in cli("convert", "in.mrp", *flags).refusal()
