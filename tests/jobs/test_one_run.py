"""An output holds one run, whatever the mix of --force, --resume and --shard."""

import dataclasses
import os
import random
from pathlib import Path

import pytest
from support import graph_of

from tupa_fast import TupaError, convert_files, merge_shards, read_graphs


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mrp(word, ids):
    """A line for each ID. "!" stands for a bad record."""
    return "".join("{\n" if name == "!" else graph_of(f"[H [P {word}]]", name).to_mrp() + "\n" for name in ids)


def convert(word, ids, output="out", piped=False, **options):
    if not piped:
        Path("in.mrp").write_text(mrp(word, ids))
        return convert_files("in.mrp", output, **options)
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as pipe:
        pipe.write(mrp(word, ids))
    with os.fdopen(reading):
        return convert_files(f"/dev/fd/{reading}", output, input_format="mrp", **options)


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def words(folder="out"):
    return {graph.id: graph.tokens[0] for graph in read_graphs(folder)}


@pytest.mark.parametrize("ids", ["a", "x", "abx"])
@pytest.mark.parametrize("word", ["old", "new"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"force": True},
        {"force": True, "piped": True},
        {"force": True, "output_format": "mrp"},
        {"force": True, "prefix": "p"},
        {"resume": True},
        {"shard": (1, 2)},
        {"shard": (1, 2), "force": True},
        {"shard": (1, 2), "force": True, "piped": True},
        {"shard": (2, 2), "resume": True},
    ],
    ids=str,
)
def test_a_run_that_would_leave_older_graphs_changes_nothing(ids, word, options):
    convert("old", "abc")
    before = contents()
    with pytest.raises(TupaError):
        convert(word, ids, **options)
    assert contents() == before


@pytest.mark.parametrize("piped", [False, True])
def test_force_replaces_every_graph_and_nothing_else(piped):
    convert("old", "ab")
    Path("out/notes.md").write_text("mine")
    convert("new", "abc", force=True, piped=piped)
    assert words() == dict.fromkeys("abc", "new")
    assert sorted(contents()) == ["a.xml", "b.xml", "c.xml", "notes.md"]


def test_a_forced_run_that_fails_keeps_the_older_graphs_and_resumes():
    convert("old", "ab")
    before = contents()
    with pytest.raises(TupaError, match="line 2"):
        convert("new", "a!b", force=True)
    assert {name: Path("out", name).read_bytes() for name in before} == before
    assert convert("new", "a!b", resume=True, skip_bad=True).written == 1
    assert (words(), sorted(contents())) == (dict.fromkeys("ab", "new"), sorted(before))


def test_shards_of_different_runs_do_not_share_a_folder():
    convert("old", "ab", shard=(1, 2))
    for options in ({}, {"force": True}, {"resume": True}):
        with pytest.raises(TupaError, match="another run"):
            convert("new", "ab", shard=(2, 2), **options)
    convert("old", "ab", shard=(2, 2))
    convert("old", "ab", shard=(1, 2), resume=True)
    assert sorted(contents()) == ["a.xml", "b.xml"]


def test_any_series_of_runs_leaves_one_run_or_an_unfinished_folder(fuzz_rounds):
    generator = random.Random(0)
    inputs = {"first": "abcd", "second": "abcd", "third": "ab", "fourth": "a!cde", "fifth": "abcde"}
    successes = 0
    for number in range(fuzz_rounds // 4):
        folder, some = f"out{number}", generator.sample(sorted(inputs), 2)
        for _ in range(6):
            word = generator.choice(some)
            options = generator.choice([{}, {"force": True}, {"resume": True}])
            options |= {"shard": generator.choice([(1, 1), (1, 1), (1, 2), (2, 2), (2, 3)])}
            try:
                convert(word, inputs[word], folder, skip_bad=generator.random() < 0.5, **options)
                expected = [{word}]
                successes += 1
            except TupaError:
                expected = [{name} for name in some]
            if any(Path(folder).glob("*.xml")) and not any(Path(folder).glob("UNFINISHED*")):
                assert set(words(folder).values()) in expected
    assert successes > fuzz_rounds // 4


def test_ids_that_the_disk_takes_for_one_are_refused(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    for method in ("exists", "read_bytes"):
        real = getattr(Path, method)
        monkeypatch.setattr(Path, method, lambda path, real=real: real(Path(str(path).replace("A.xml", "a.xml"))))
    with pytest.raises(TupaError, match="ignores case"):
        convert("go", "aA")
    assert 'passageID="a"' in Path("out/a.xml").read_text()


@pytest.mark.parametrize("extension", ["mrp", "brackets"])
def test_shards_merge_into_the_whole_run_after_any_skips(extension):
    generator = random.Random(extension)
    empty = graph_of("", "empty").to_mrp() + "\n"
    for shards in (2, 3, 11):
        ids = ["!" if generator.random() < 0.3 else str(number) for number in range(30)]
        Path("in.mrp").write_text("".join(mrp(f"go{name}", [name]) for name in ids) + empty + mrp("", "!"))
        convert_files("in.mrp", f"whole.{extension}", skip_bad=True, force=True)
        parts = [f"{shards}/part{shard}.{extension}" for shard in range(1, shards + 1)]
        for shard, part in enumerate(parts, 1):
            convert_files("in.mrp", part, skip_bad=True, shard=(shard, shards))
        assert merge_shards(sorted(parts), f"merged.{extension}", force=True) == 31 - ids.count("!")
        assert Path(f"merged.{extension}").read_bytes() == Path(f"whole.{extension}").read_bytes()


def test_parsed_shards_merge_in_input_order_after_a_bad_sentence(cli):
    Path("in.txt").write_bytes(b"One came.\nTwo \xe9 came.\nThree came.\nFour came.\nFive came.\n")
    for shard in (1, 2):
        cli("parse", "in.txt", "--skip-bad", "--shard", f"{shard}/2", "-o", f"part{shard}.mrp")
    assert cli("merge", "part1.mrp", "part2.mrp", "-o", "whole.mrp") == (0, "", "4 graphs\n")
    assert [graph.tokens[0] for graph in read_graphs("whole.mrp")] == ["One", "Three", "Four", "Five"]


def test_files_that_are_not_one_runs_shards_are_not_merged():
    for name, ids in {"short": "a", "long": "bcd", "same": "a"}.items():
        Path(f"{name}.mrp").write_text(mrp("go", ids))
    with pytest.raises(TupaError, match="too few lines"):
        merge_shards(["short.mrp", "long.mrp"], "out.mrp")
    with pytest.raises(TupaError, match='also has the ID "a"'):
        merge_shards(["short.mrp", "same.mrp"], "out.mrp")
    assert not any(Path().glob("out*"))


def test_a_shard_that_failed_is_missed():
    for shard in (1, 3):
        convert("go", "abcde!", f"part{shard}.mrp", shard=(shard, 3), skip_bad=True)
    with pytest.raises(TupaError, match=r"after part1\.mrp is missing"):
        merge_shards("part*.mrp", "out.mrp")
    with pytest.raises(TupaError):
        convert("go", "abcd!", "part2.mrp", shard=(2, 3))
    with pytest.raises(TupaError, match=r"part2\.mrp is unfinished"):
        merge_shards("part*.mrp", "out.mrp")


@pytest.mark.parametrize("given", [[1], [1, 2], [2, 3]])
def test_a_first_or_last_shard_that_never_ran_is_missed(given):
    for shard in given:
        convert("go", "abcdef", f"part{shard}.mrp", shard=(shard, 3))
    with pytest.raises(TupaError, match=f"one of 3 shards, not of {len(given)}"):
        merge_shards("part*.mrp", "out.mrp")
    assert not any(Path().glob("out*"))


def test_a_shards_note_does_not_outlast_its_file():
    convert("go", "abcdef", "part1.mrp", shard=(1, 3))
    convert("go", "abcdef", "part1.mrp", force=True)
    assert merge_shards("part1.mrp", "out.mrp") == 6


def test_reading_a_folder_that_lacks_a_shard_says_so(caplog):
    convert("go", "ab", shard=(1, 2))
    assert words() == {"a": "go"}
    convert("go", "ab", shard=(2, 2))
    assert words() == {"a": "go", "b": "go"}
    assert caplog.messages == ["out lacks some graphs of its run: a shard skipped them, or has not been run"]


def test_passages_are_cut_into_sentences_that_shards_share_out(cli):
    passage = graph_of("[H [A Kim] [P came]] . [H [A Lee] [P left]] . [H [P Go]] !", "120")
    other = dataclasses.replace(passage, sentence=dataclasses.replace(passage.sentence, id="7"))
    Path("in.mrp").write_text(f"{passage.to_mrp()}\n{{\n{other.to_mrp()}\n")
    for shard in ("1/2", "2/2"):
        assert cli("convert", "in.mrp", "--sentences", "--skip-bad", "--shard", shard, "-o", "out").status == 0
    firsts = ["Kim", "Lee", "Go"]
    assert words() == {f"{name}00{index}": word for name in (120, 7) for index, word in enumerate(firsts)}
