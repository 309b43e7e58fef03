import bz2
import gzip
import lzma
import random

import pytest
from support import graph_of

from tupa_fast import TupaError, broken_rules, read_graphs
from tupa_fast.formats.paths import find_sources
from tupa_fast.formats.records import graph_records, sentence_records
from tupa_fast.formats.sources import INPUT_FORMATS, Source
from tupa_fast.scoring.metric import Scores

GRAPH = graph_of("[H [A Zoë] [P came]] [L and] [H [A* Zoë] [P left] [A ∅]] .", "g")
CONLLU = (
    "# newdoc\n\n# sent_id = fr-1\n# text = Zoë vient du sud.\n"
    "1\tZoë\t_\n2\tvient\t_\n2.1\tghost\t_\n3-4\tdu\t_\n3\tde\t_\n4\tle\t_\n5\tsud\t_\n6\t.\t_\n\n1\tOui\t_\n"
)
SAMPLES = {
    "text": "Zoë came. She\nleft.\n\nIt rained.\n",
    "lines": "Zoë came. She left.\n\nIt rained.\n",
    "tokens": "Zoë didn't come .\n\nIt rained\n",
    "xml": GRAPH.to_xml().replace("&#235;", "ë"),
    "mrp": GRAPH.to_mrp().replace("\\u00eb", "ë") + "\n",
    "conllu": CONLLU,
}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


def read(path, format=None, encoding=None):
    records = sentence_records(find_sources([path], INPUT_FORMATS, format, encoding), None)
    return [(sentence.id, " ".join(sentence.tokens)) for sentence in (record.read() for record in records)]


def saved(path, contents):
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("text", [("s_0000", "Zoë came ."), ("s_0001", "She left ."), ("s_1000", "It rained .")]),
        ("lines", [("s_0", "Zoë came . She left ."), ("s_1", ""), ("s_2", "It rained .")]),
        ("tokens", [("s_0", "Zoë didn't come ."), ("s_1", ""), ("s_2", "It rained")]),
        ("xml", [("g", "Zoë came and left .")]),
        ("mrp", [("g", "Zoë came and left .")]),
        ("conllu", [("fr-1", "Zoë vient du sud ."), ("s_1", "Oui")]),
    ],
)
def test_each_format_reads_the_same_however_it_was_saved(format, expected, tmp_path):
    text = SAMPLES[format]
    assert read(saved(tmp_path / "s", text), format) == expected
    for way, save in SAVED_AS.items():
        assert read(saved(tmp_path / "s", save(text)), format) == expected, way
    for extension, module in {"GZ": gzip, "bz2": bz2, "xz": lzma}.items():
        assert read(saved(tmp_path / f"s.TXT.{extension}", module.compress(text.encode())), format) == expected
    assert read(saved(tmp_path / "s", text.encode("cp1252")), format, "cp1252") == expected
    for encoding in ("cp1252", "utf-16-le"):
        with pytest.raises(TupaError, match="--encoding"):
            read(saved(tmp_path / "s", text.encode(encoding)), format)


def test_xml_may_declare_its_encoding(tmp_path):
    declared = '<?xml version="1.0" encoding="ISO-8859-1"?>' + SAMPLES["xml"]
    assert read(saved(tmp_path / "s.xml", declared.encode("latin-1"))) == [("g", "Zoë came and left .")]


def test_a_declared_encoding_that_expat_lacks_must_be_named(tmp_path):
    path = saved(tmp_path / "s.xml", '<?xml version="1.0" encoding="shift_jis"?>' + GRAPH.to_xml())
    with pytest.raises(TupaError, match="--encoding"):
        read(path)
    assert read(path, encoding="shift_jis") == [("g", "Zoë came and left .")]


def test_only_newlines_end_lines(tmp_path):
    assert read(saved(tmp_path / "s", "a\u2028b\x0cc\x85d\u00a0e\n"), "lines") == [("s_0", "a b c d e")]


def test_folders_and_globs_come_in_numeric_order(tmp_path):
    for name in ("10.txt", "2.TXT", ".hidden.txt", "notes.pdf"):
        saved(tmp_path / name, "Go.")
    assert [name for name, _ in read(tmp_path)] == ["2_0000", "10_0000"]
    assert [name for name, _ in read(tmp_path / "1*.txt")] == ["10_0000"]
    with pytest.raises(TupaError, match="use --from"):
        read(tmp_path / "notes.pdf")
    with pytest.raises(TupaError, match="no xml files"):
        read(tmp_path, "xml")


def test_graphs_of_other_frameworks_are_counted_and_not_read(tmp_path, caplog):
    amr = '{"id": "g", "framework": "amr"}\n'
    path = saved(tmp_path / "s.mrp", amr + SAMPLES["mrp"] + amr)
    assert [graph.id for graph in read_graphs(path)] == ["g"]
    assert caplog.messages == [f"{path}: left out 2 graphs of other frameworks than UCCA, such as amr"]
    with pytest.raises(TupaError, match="holds only 1 graph of other frameworks"):
        read(saved(path, amr))


@pytest.mark.parametrize("format", ["xml", "mrp", "conllu"])
def test_a_file_with_a_misleading_name_is_not_read_as_prose(format, tmp_path):
    for save in SAVED_AS.values():
        with pytest.raises(TupaError, match=f"use --from {format}"):
            read(saved(tmp_path / "s.txt", save("\n" + SAMPLES[format])))
    assert read(tmp_path / "s.txt", "lines")


@pytest.mark.parametrize(
    "text", ["<b>Hi</b> there", "{braces} work", "# Heading\n1\tKim left", "[L to R] Kim and Lee", "[H] marks a [hit]"]
)
def test_prose_that_starts_oddly_is_still_prose(text, tmp_path):
    assert read(saved(tmp_path / "s.txt", text))


def test_a_cut_off_archive_is_refused(tmp_path):
    with pytest.raises(TupaError, match=r"s\.txt\.gz: cut off"):
        read(saved(tmp_path / "s.txt.gz", gzip.compress(b"Go home.\n" * 100)[:-10]))


@pytest.mark.parametrize("format", ["lines", "xml"])
def test_a_compressed_giant_is_refused_at_the_limit(format, tmp_path):
    with pytest.raises(TupaError, match="limit of"):
        read(saved(tmp_path / "s.gz", gzip.compress(b"a" * 10**7) * 500), format)


def test_conllu_without_its_blank_lines_is_refused(tmp_path):
    with pytest.raises(TupaError, match="blank line missing"):
        read(saved(tmp_path / "s.conllu", CONLLU.replace("\n\n", "\n")))


def mutated(contents, generator):
    start = generator.randrange(len(contents))
    other = generator.randrange(len(contents))
    digits = [place for place, byte in enumerate(contents) if chr(byte).isdigit()]
    if digits and generator.random() < 0.5:  # keeps the syntax, and so reaches the graph's structure
        start = generator.choice(digits)
        return contents[:start] + str(generator.randrange(10)).encode() + contents[start + 1 :]
    insert = generator.choice([b"", generator.randbytes(2), contents[other : other + 30], b"null", b"[]", b"-1"])
    return contents[:start] + insert + contents[start + generator.choice([0, 1, 4, 30]) :]


@pytest.mark.parametrize("format", SAMPLES)
def test_mutated_files_are_used_or_refused_but_never_crash(format, tmp_path, fuzz_rounds):
    generator = random.Random(format)
    outcomes = set()
    for _ in range(fuzz_rounds):
        contents = SAMPLES[format].encode()
        for _ in range(generator.randint(1, 3)):
            contents = mutated(contents or b" ", generator)
        path = saved(tmp_path / "s", contents)
        try:
            read(path, format)
            for record in graph_records([Source(path, format)] if format in ("xml", "mrp") else []):
                graph = record.read()
                broken_rules(graph), graph.to_mrp(), graph.to_xml(), Scores().add(graph, graph)
                graph.to_brackets(), graph.to_svg(graph)
            outcomes.add("used")
        except TupaError:
            outcomes.add("refused")
    assert outcomes == {"used", "refused"}
