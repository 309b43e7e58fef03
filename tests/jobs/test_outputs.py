import random
import resource
import subprocess
import time
from pathlib import Path

import pytest
from support import COMMAND, graph_of

from tupa_fast import read_graphs
from tupa_fast.jobs.journal import Journal

LINES = ["parse", "in.txt", "--from", "lines"]


def contents(path):
    path = Path(path)
    return {file.name: file.read_bytes() for file in path.iterdir()} if path.is_dir() else path.read_bytes()


def write_mrp(ids):
    Path("in.mrp").write_text("".join(graph_of(f"[H [P go{n}]]", name).to_mrp() + "\n" for n, name in enumerate(ids)))


@pytest.mark.parametrize("output", ["out.mrp", "out"])
def test_existing_output_needs_force(output, cli):
    Path("in.txt").write_text("Go.\n")
    cli(*LINES, "-o", output)
    before = contents(output)
    Path("in.txt").write_text("Stop.\n")
    assert "--force" in cli(*LINES, "-o", output).refusal()
    assert "--force" in cli(*LINES, "-o", output, "--resume").refusal()
    assert contents(output) == before
    assert cli(*LINES, "-o", output, "--force").status == 0
    assert next(read_graphs(output)).tokens == ["Stop", "."]
    assert sorted(path.name for path in Path().iterdir()) == ["in.txt", output]


def test_input_is_never_overwritten(cli):
    write_mrp(["a"])
    cli("convert", "in.mrp", "-o", "xml")
    Path("link.mrp").symlink_to("in.mrp")
    before = contents("in.mrp"), contents("xml")
    for source, output in [("in.mrp", "in.mrp"), ("in.mrp", "link.mrp"), ("xml", "xml")]:
        assert "never overwritten" in cli("parse", source, "-o", output, "--force").refusal()
    assert (contents("in.mrp"), contents("xml")) == before


def test_ids_stay_inside_the_folder_and_apart(cli):
    ids = ["../up", "/abs", ".", "a/b", "a%2Fb", "é", "x" * 300, "x" * 301]
    write_mrp(ids)
    assert cli("convert", "in.mrp", "-o", "deep/out").status == 0
    assert sorted(graph.id for graph in read_graphs("deep/out")) == sorted(ids)
    assert sorted(path.name for path in Path().iterdir()) == ["deep", "in.mrp"]


def test_two_inputs_with_one_id_do_not_overwrite_each_other(cli):
    write_mrp(["a", "a"])
    assert "also has the ID a" in cli("convert", "in.mrp", "-o", "out", "--force").refusal()
    assert 'text="go0"' in Path("out/a.xml").read_text()


def test_one_xml_file_takes_one_passage(cli):
    write_mrp(["a", "b"])
    assert "holds one passage" in cli("convert", "in.mrp", "-o", "out.xml").refusal()
    assert [path.name for path in Path().iterdir()] == ["in.mrp"]


def test_shards_do_not_overwrite_each_others_ids(cli):
    write_mrp(["a", "a"])
    assert cli("convert", "in.mrp", "-o", "out", "--force", "--shard", "1/2").status == 0
    assert "also has the ID a" in cli("convert", "in.mrp", "-o", "out", "--force", "--shard", "2/2").refusal()


def test_files_with_one_stem_get_different_ids(cli):
    for name in ("news.en", "news.de", "news-2.fr"):
        Path(name).write_text("Go.")
    cli("parse", "news.en", "news.de", "news-2.fr", "--from", "lines", "-o", "out.mrp")
    assert [graph.id for graph in read_graphs("out.mrp")] == ["news_0", "news-2_0", "news-2-2_0"]


@pytest.mark.parametrize("output", [["-o", "out.mrp"], ["-o", "out"], ["--to", "mrp"]], ids=str)
def test_a_repeated_id_is_a_bad_record_wherever_ids_are_written(output, cli):
    Path("in.conllu").write_text("".join(f"# sent_id = {name}\n1\tGo\n\n" for name in "aba"))
    assert "line 7: an earlier input also has the ID a" in cli("parse", "in.conllu", *output).refusal()
    again = cli("parse", "in.conllu", *output, "--skip-bad", *["--resume"] * ("-o" in output))
    assert again.status == 0 and "skipped 1 bad record" in again.err
    assert len(list(read_graphs(output[1])) if "-o" in output else again.out.splitlines()) == 2


@pytest.mark.parametrize(("output", "file"), [("out.mrp", "out.mrp"), ("out", "out/a.xml")])
def test_force_keeps_permissions(output, file, cli):
    write_mrp(["a"])
    cli("convert", "in.mrp", "-o", output)
    cli("draw", "in.mrp", "-o", "a.svg")
    for path in (file, "a.svg"):
        Path(path).chmod(0o400)
    assert cli("convert", "in.mrp", "-o", output, "--force").status == 0
    assert cli("draw", "in.mrp", "-o", "a.svg", "--force").status == 0
    assert {Path(path).stat().st_mode & 0o777 for path in (file, "a.svg")} == {0o400}


def test_a_graph_too_large_to_read_back_is_not_written(cli):
    Path("in.txt").write_text("Kim came home . " * 37_500)
    assert "150,000 tokens, and the limit is 100,000" in cli(*LINES, "-o", "out.mrp").refusal()
    Path("in.txt").write_text(("é" * 4000 + " ") * 700)  # JSON spends six bytes on each letter
    assert "could not be read back" in cli(*LINES, "-o", "out.mrp").refusal()
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


@pytest.mark.parametrize(("output", "journal"), [("out.mrp", "out.mrp.resume"), ("out", "out/UNFINISHED.resume")])
def test_a_second_run_cannot_write_to_a_live_output(output, journal, cli):
    write_mrp(["a"])
    live = Journal(Path(journal), Path(output), "job", force=False, resume=False)
    for option in ("--resume", "--force"):
        assert "another run is writing" in cli("convert", "in.mrp", "-o", output, option).refusal()
    live.close()
    assert cli("convert", "in.mrp", "-o", output, "--resume").status == 0


@pytest.mark.parametrize(("encoding", "text"), [("cp1252", "Zoë paid €5"), ("latin-1", "Zoë paid \x805")])
def test_an_encoding_is_taken_as_it_is_named(encoding, text, cli):
    Path("in.txt").write_bytes(b"Zo\xeb paid \x805")
    cli(*LINES, "--encoding", encoding, "-o", "out.mrp")
    assert next(read_graphs("out.mrp")).text == text


def test_a_wrong_encoding_is_blamed_on_its_own_line(cli):
    Path("in.txt").write_bytes(b"Kim went to the\nold and quiet\ncaf\xe9.")
    assert "in.txt: line 3: not UTF-8" in cli("parse", "in.txt").refusal()


def test_a_bad_record_stops_the_run_and_keeps_the_work(cli):
    Path("in.txt").write_bytes(b"One.\nTwo.\ncaf\xe9\nFour.\n")
    message = cli(*LINES, "-o", "out.mrp").refusal()
    assert "in.txt: line 3: not UTF-8" in message and "out.mrp.partial" in message
    assert not Path("out.mrp").exists()
    assert len(Path("out.mrp.partial").read_text().splitlines()) == 2

    status, _, err = cli(*LINES, "-o", "out.mrp", "--resume", "--skip-bad")
    assert status == 0 and "skipped in.txt: line 3" in err
    assert [graph.tokens for graph in read_graphs("out.mrp")] == [["One", "."], ["Two", "."], [], ["Four", "."]]


def test_a_token_that_xml_cannot_hold_keeps_its_place_when_skipped(cli):
    Path("in.txt").write_text("a\nb\x07\nc\n")
    command = ["parse", "in.txt", "--from", "tokens", "-o", "out"]
    assert "in.txt: line 2: XML cannot hold" in cli(*command).refusal()
    assert "did not finish" in cli("validate", "out").refusal()
    assert cli(*command, "--resume", "--skip-bad").status == 0
    assert [graph.tokens for graph in read_graphs("out")] == [["a"], [], ["c"]]


def test_resume_refuses_a_changed_job(cli):
    Path("in.txt").write_bytes(b"One.\n\xe9\n")
    cli(*LINES, "-o", "out.mrp")
    assert "use --resume" in cli(*LINES, "-o", "out.mrp").refusal()
    assert "have changed" in cli(*LINES, "-o", "out.mrp", "--resume", "--lang", "de").refusal()
    Path("in.txt").write_bytes(b"Two.\n\xe9\n")
    assert "have changed" in cli(*LINES, "-o", "out.mrp", "--resume").refusal()


def test_shards_together_are_the_whole_run(cli):
    Path("in.txt").write_text("".join(f"Item {number} came. It left.\n" for number in range(7)))
    whole = cli("parse", "in.txt", "--to", "mrp").out.splitlines()
    for index in range(3):
        assert cli("parse", "in.txt", "--to", "mrp", "--shard", f"{index + 1}/3").out.splitlines() == whole[index::3]
        assert cli("parse", "in.txt", "-o", "sharded", "--shard", f"{index + 1}/3").status == 0
    cli("parse", "in.txt", "-o", "whole")
    assert contents("sharded") == contents("whole")


@pytest.mark.parametrize("output", ["out.mrp", "out"])
def test_killed_at_random_a_run_resumes_to_the_same_output(output, cli):
    Path("in.txt").write_text("".join(f"Kim saw {number} old ships and waved.\n" for number in range(4000)))
    cli(*LINES, "-o", f"whole-{output}")
    journal = Path("out/UNFINISHED.resume" if output == "out" else "out.mrp.resume")
    generator = random.Random(output)
    kills = 0
    for _ in range(3):
        before = journal.exists() and journal.stat().st_mtime_ns
        with subprocess.Popen([*COMMAND, *LINES, "-o", output, "--resume", "--batch-size", "60", "-q"]) as process:
            while process.poll() is None and (journal.exists() and journal.stat().st_mtime_ns) == before:
                time.sleep(0.005)
            time.sleep(generator.uniform(0, 1.3) if kills else 0.2)
            process.kill()
        if not journal.exists():  # it ended before the kill
            break
        kills += 1
        assert cli("validate", output).status == 1
    assert kills
    assert cli(*LINES, "-o", output, "--resume").status == 0
    assert contents(output) == contents(f"whole-{output}")


def test_a_full_disk_gets_one_line_and_the_run_resumes(cli):
    write_mrp(map(str, range(2000)))
    result = subprocess.run(
        [*COMMAND, "convert", "in.mrp", "-o", "out.mrp"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (result.returncode, result.stderr) == (1, "tupa-fast: out.mrp.partial: File too large\n")
    assert not Path("out.mrp").exists()
    assert cli("convert", "in.mrp", "-o", "out.mrp", "--resume").status == 0
    assert contents("out.mrp") == contents("in.mrp")
