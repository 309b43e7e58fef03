import csv
import gzip
import io
import json
import random
from pathlib import Path
from types import SimpleNamespace

import pandas
import pytest
from support import graph_of

from tupa_fast import TupaError, read_graphs, read_sentences
from tupa_fast.formats import json_lines
from tupa_fast.formats.sources import Fields
from tupa_fast.text.segment import numbered_lines

ROWS = [("7", 'Très "gut"; café, thé'), ("8", "One line.\nAnother."), ("a,b", ""), ("10", "Go")]
FIELDS = {"text_field": "Text", "id_field": "Nr"}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(rows=ROWS, header=("Nr", "Text"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def read(contents, name="in.csv", **options):
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return [(sentence.id, sentence.text) for sentence in read_sentences(name, **options)]


@pytest.mark.parametrize(
    ("name", "contents"),
    {
        "plain": ("in.csv", saved()),
        "semicolons and a mark": ("in.csv", saved(delimiter=";").encode("utf-8-sig")),
        "declared": ("in.csv", "sep=;\r\n" + saved(delimiter=";")),
        "tabs": ("in.tsv", saved(delimiter="\t", lineterminator="\n")),
        "Unicode text": ("in.txt", saved(delimiter="\t").encode("utf-16")),
        "old Mac": ("in.csv", saved(lineterminator="\r", quoting=csv.QUOTE_ALL)),
        "compressed": ("in.csv.gz", gzip.compress(saved().encode())),
        "title": ("in.csv", "Reviews, March 2024\n\n" + saved(delimiter=";")),
        "title like the column": ("in.csv", "Text,\n,\n" + saved()),
        "empty rows": ("in.csv", "\n" + saved([ROWS[0], (), ("", " "), *ROWS[1:], ("", "")])),
        "joined": ("in.csv", saved(ROWS[:2]) + "\ufeff" + saved(ROWS[2:])),
        "ragged": ("in.csv", saved([ROWS[0], (*ROWS[1], "x", "", ""), *ROWS[2:]], ("Nr", "Text", "Note"))),
        "spaced names": ("in.csv", saved(header=(" NR", "text "))),
        "pandas": ("in.csv", pandas.DataFrame(ROWS, columns=["Nr", "Text"]).to_csv()),
        "R": ("in.tsv", saved([(n, *row) for n, row in enumerate(ROWS)], delimiter="\t", quoting=csv.QUOTE_ALL)),
        "fenced": ("in.csv", f"```csv\n{saved()}```\n\n"),
        "fenced JSON": ("in.jsonl", "\n".join(["```", *(json.dumps({"Nr": n, "Text": t}) for n, t in ROWS), "```"])),
        "dashes under the header": ("in.csv", saved([("-", ""), *ROWS])),
        "JSON Lines": ("in.jsonl", "\n\n".join(json.dumps({"Nr": name, "Text": text}) for name, text in ROWS)),
    }.values(),
)
def test_a_table_reads_the_same_however_it_was_saved(name, contents):
    assert read(contents, name, **FIELDS) == ROWS
    assert read(contents, name, id_field="Nr") == ROWS


def test_any_cells_survive_any_dialect(fuzz_rounds):
    generator = random.Random(0)
    for _ in range(fuzz_rounds):
        delimiter = generator.choice(",;\t|")
        pieces = ['"', ",", ";", "|", "\n", "a", "a b", "\\", "é", *"\t" * (delimiter != "\t")]
        rows = [(str(n), "x" + "".join(generator.choices(pieces, k=4))) for n in range(generator.randint(1, 4))]
        assert read(saved(rows, delimiter=delimiter, quoting=generator.choice([0, 1])), **FIELDS) == rows


@pytest.mark.parametrize(
    ("contents", "texts"),
    [
        ('Feedback\nGood, cheap; fast.\n"Slow, ""late"""\n', ["Good, cheap; fast.", 'Slow, "late"']),
        ("Text\nYes, sir\nNo, sir\n", ["Yes, sir", "No, sir"]),
        (",Feedback\n0,Good\n", ["Good"]),
        ("Survey;\nNr;Antwort\n1;Gut, ja\n2;Nein\n", ["Gut, ja", "Nein"]),
        ("Review,Answer\n1,Good\n", ["Good"]),
        ("Author,Comment\nKim,Good\n", ["Good"]),
        ("Author,Text,Comment\nKim,,Good\n", [""]),
        ("Reviews\nNr,Answer\n1,Good\n2,Bad\n", ["Good", "Bad"]),
        ("Comments;\n;\nNr;Answer\n1;Good\n", ["Good"]),
        ("Text,\nGood,seen\nBad,\n", ["Good", "Bad"]),
        ("Nr;Text\n1;Voice, text, video\n2;Good, cheap\n", ["Voice, text, video", "Good, cheap"]),
        ("Text\nGood\nText, more\nBad\n", ["Good", "Text, more", "Bad"]),
        (pandas.DataFrame({"Text": ["-", None, "Go"]}).to_csv(index=False), ["-", "", "Go"]),
        ('```\nText\n"a\n```\n\nb"\n```', ["a\n```\n\nb"]),
        ("| Nr | Text|\n|---|:--|\n| 1 | Go|\n", ["Go"]),
        ("Nr,Text\n", []),
        ("", []),
    ],
)
def test_a_lone_or_obviously_named_column_is_taken_and_rows_are_numbered(contents, texts):
    assert read(contents) == [(f"in_{number}", text) for number, text in enumerate(texts)]


def test_tsv_may_be_unquoted_or_escaped_by_backslashes():
    texts = ['"Great" he said', '"Unclosed', 'a 5" nail"', "last"]
    assert read("Nr\tText\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)), "in.tsv", **FIELDS) == [
        (str(n), text) for n, text in enumerate(texts)
    ]
    assert read('Nr\tText\n1\t"Open\n2\tshut"\n', "in.tsv", **FIELDS) == [("1", '"Open'), ("2", 'shut"')]
    assert read('"Nr"\t"Text"\n"x"\t"Say \\"hi\\""\n', "in.tsv", **FIELDS) == [("x", 'Say "hi"')]


def test_tsv_of_one_column_may_be_unquoted_too():
    assert read('Text\n"Great" he said\nGo\n', "in.tsv") == [("in_0", '"Great" he said'), ("in_1", "Go")]


def test_a_very_long_cell_is_read_whole():
    text = "It rained.\n\n" * 12_000
    assert read(saved([("1", text), ("2", "Go")]), **FIELDS) == [("1", text), ("2", "Go")]


def test_json_numbers_keep_their_spelling_and_nulls_are_empty():
    lines = '{"Nr": 1.10, "Text": 42}\n{"Nr": 2, "Text": null}\n{"Nr": 3}\n{"Nr": 4, "Text": NaN}\n'
    assert read(lines, "in.jsonl", **FIELDS) == [("1.10", "42"), ("2", ""), ("3", ""), ("4", "")]


@pytest.mark.parametrize(
    ("name", "contents", "options", "message"),
    [
        ("in.csv", "Who,What\nKim,Left\n", {}, "--text-field; the columns are 'Who', 'What'"),
        ("in.csv", "Who,Type\nKim,text\nLee,photo\n", {}, "the columns are 'Who', 'Type'"),
        ("in.csv", "Title\nNr;Body\n1;Go\n", FIELDS, "no column is named 'Text'; the columns are 'Nr', 'Body'"),
        ("in.csv", "Nr,Text,Text\n1,a,b\n", FIELDS, "2 columns are named 'Text'"),
        ("in.csv", "Kim left.\nLee came.\n", {}, "line 1: expected a header"),
        ("in.csv", "1,Kim left\n2,Lee came\n", {}, "line 1: expected a header"),
        ("in.csv", "Time,How was the food?\n1 May,Good\n", {}, "'Time', 'How was the food\\?'; .* --text-field"),
        ("in.jsonl", '{"id": "a", "words": ["Go"]}', {}, "the columns are 'id', 'words'"),
        ("in.json", '[\n{"Text": "a"}\n]', {}, "line 1: .* an array"),
        ("in.csv", "My survey\nFeedback\nGood.\n", {}, "'My survey' or 'Feedback'"),
        ("in.csv", 'Nr,Text\n1,"Open\n2,Go\n', FIELDS, "line 2: a quotation mark is unbalanced"),
        ("in.csv", 'Nr,Text\n1,"Open\n2,"Go, now"\n', FIELDS, "line 2: a quotation mark is unbalanced"),
        ("in.csv", "Nr,Text\n1,Good, cheap\n", FIELDS, "line 2: the row has 3 cells and the header 2"),
        ("in.csv", "Nr,Text\n1,Good\nand cheap\n", FIELDS, "line 3: the row has 1 cell"),
        ("in.csv", "Nr,Text\n1,a\n1,b\n", FIELDS, "line 3: the ID 1 is also on line 2"),
        ("in.csv", "Nr,Text\n ,a\n", FIELDS, "line 2: the row has no ID"),
        ("in.csv", saved().encode("cp1252"), FIELDS, "line 2: not UTF-8 text; name its encoding with --encoding"),
        ("in.csv", "Größe;Wörter\n".encode("cp1252"), {"text_field": "Wörter"}, "line 1: .* --encoding"),
        ("in.jsonl", '{"Text": ["a"]}', {}, "line 1: 'Text' must be a string"),
        ("in.jsonl", '{"Text": "a"}\n{"Te', {}, "line 2: .* cut off"),
        ("in.json", '[{"Text": "a"}]', FIELDS, "line 1: JSON Lines has one whole object on each line"),
        ("in.xlsx", "PK", FIELDS, "CSV UTF-8"),
        ("in.xml", "<root/>", FIELDS, "are for tables"),
        ("in.txt", "a", {"format": "lines", **FIELDS}, "are for tables"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(name, contents, options, message):
    with pytest.raises(TupaError, match=message):
        read(contents, name, **options)


def test_json_lines_are_still_mrp_if_they_look_like_it():
    line = graph_of("[H [P Go]]", "g").to_mrp()
    assert read(line, "in.jsonl") == read('{"id": "g", "input": "Go"}', "in.json") == [("g", "Go")]
    assert read(line, "in.jsonl", text_field="framework") == [("in_0", "ucca")]
    assert read('{"id": "g", "text": "Go"}', "in.jsonl") == [("in_0", "Go")]


def test_a_table_beside_other_input_is_left_out_unless_a_column_is_named(caplog):
    Path("in").mkdir()
    Path("in/a.csv").write_text("Text\nGo\n")
    assert [sentence.id for sentence in read_sentences("in")] == ["a_0"]
    Path("in/b.txt").write_text("Stay")
    assert [sentence.id for sentence in read_sentences("in")] == ["b_0000"]
    assert "left out 1 file, such as in/a.csv" in caplog.text
    assert [sentence.id for sentence in read_sentences("in", text_field="Text")] == ["a_0"]


def test_a_run_may_write_into_the_folder_of_its_table(cli):
    Path("in").mkdir()
    Path("in/a.csv").write_text("Text\nGo\n")
    for _ in range(2):
        assert cli("parse", "in", "-o", "in/out.mrp", "--force").status == 0
    assert [graph.id for graph in read_graphs("in/out.mrp")] == ["a_0"]


def test_tables_of_results_in_a_folder_are_not_parsed_again(cli):
    Path("in").mkdir()
    Path("in/a.csv").write_text("Text\nGo\n")
    for output, flags in [("one.csv", []), ("one.csv", []), ("two.tsv", ["--text-field", "Text"])]:
        result = cli("parse", "in", "-o", f"in/{output}", "--force", *flags)
        assert {line[:4].strip(",\t") for line in Path("in", output).read_text().splitlines()[1:]} == {"a_0"}
        assert ("left out 1 file, such as in/one.csv" in result.err) == (output == "two.tsv")
    assert next(read_sentences("in/one.csv", text_field="text")).id == "one_0"


def test_draw_takes_the_columns_of_a_table(cli):
    Path("in.csv").write_text("Nr,Who,What\nfirst,Kim,Go\n")
    command = ["draw", "in.csv", "--text-field", "What", "--id-field", "Nr", "--to", "html"]
    page = cli(*command, "--parse").out
    assert ("first" in page, ">Go<" in page, "Kim" in page) == (True, True, False)
    assert "need --parse" in cli(*command).refusal()


def test_json_lines_with_a_named_column_are_read_no_further_than_needed():
    lines = numbered_lines('{"t": "Go"}\n{"t": "Stay"}\n')
    source = SimpleNamespace(lines=lambda: lines, check=lambda text, _: text, fields=Fields("t"))
    assert next(json_lines.read_rows(source)).text == "Go"
    assert next(lines).number == 2


def test_every_output_names_the_row(cli):
    Path("in.csv").write_text("Nr,Text\n7,Kim left. Lee came.\n7,Go.\n9,\n")
    command = ["parse", "in.csv", "--id-field", "Nr", "--skip-bad"]
    result = cli(*command)
    assert [line.split("\t")[0] for line in result.out.splitlines()] == ["7", "9"]
    assert "skipped in.csv: line 3" in result.err
    for output in ("out.mrp", "out"):
        cli(*command, "-o", output)
        assert [(graph.id, len(graph.tokens)) for graph in read_graphs(output)] == [("7", 6), ("9", 0)]
    cli(*command, "-o", "out.csv")
    assert pandas.read_csv("out.csv")[["id", "sentence_number"]].values.tolist() == [[7, 1], [7, 2], [9, 1]]
    assert "a table that tupa-fast wrote" in cli("parse", "out.csv").refusal()
    Path("brackets.txt").write_text(result.out)
    assert "bracket view" in cli("parse", "brackets.txt").refusal()
