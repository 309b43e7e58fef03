"""A whole input that the model cannot read is refused, and the odd foreign sentence is not."""

from pathlib import Path

import pytest
from support import graph_of, write_folder
from tokenizers import Tokenizer, models, pre_tokenizers

from tupa_fast import TupaError, read_graphs
from tupa_fast.inputs.pieces import PieceReader, PieceSettings
from tupa_fast.jobs.vocabulary import VocabularyCheck
from tupa_fast.text.segment import from_line

ENGLISH = "The old captain opened the door.\n"
RUSSIAN = "Старый капитан открыл дверь в 2020 году.\n"
CHINESE = "老船长打开了门然后走进了房间 NASA 。\n"


@pytest.mark.parametrize("text", [RUSSIAN, ENGLISH * 5 + RUSSIAN * 200, CHINESE * 3], ids=["line", "preface", "zh"])
@pytest.mark.parametrize("options", [[], ["--skip-bad"], ["--shard", "2/2"]], ids=str)
def test_a_foreign_input_is_refused_before_anything_is_written(text, options, cli):
    Path("in.txt").write_text(text)
    assert "in.txt: the model cannot read" in cli("parse", "in.txt", "-o", "out.mrp", *options).refusal()
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


def test_foreign_sentences_in_a_corpus_get_graphs_in_any_shard(parser, tmp_path):
    (tmp_path / "in.txt").write_text((RUSSIAN + ENGLISH * 2) * 3)
    summary = parser.parse_files(tmp_path / "in.txt", tmp_path / "out.mrp", input_format="lines", shard=(1, 3))
    assert (summary.written, summary.tokens, summary.skipped) == (3, 24, 0)
    assert {graph.text for graph in read_graphs(tmp_path / "out.mrp")} == {RUSSIAN.strip()}


def test_a_folder_of_sentences_is_judged_as_a_whole(parser, tmp_path):
    graphs = [graph_of(f"[H {text}]", str(number)) for number, text in enumerate([RUSSIAN, ENGLISH, ENGLISH])]
    assert parser.parse_files(write_folder(tmp_path / "mixed", graphs), tmp_path / "a").written == 3
    with pytest.raises(TupaError, match="cannot read"):
        parser.parse_files(write_folder(tmp_path / "foreign", graphs[:1]), tmp_path / "b")


def test_a_foreign_file_among_others_is_bad_and_can_be_skipped(cli):
    for name, text in {"a.txt": ENGLISH * 9, "b.txt": RUSSIAN * 3, "c.txt": RUSSIAN}.items():
        Path(name).write_text(text)
    assert "b.txt: line 1: the model cannot read" in cli("parse", "*.txt", "-o", "out.mrp").refusal()
    assert cli("parse", "*.txt", "-o", "out.mrp", "--resume", "--skip-bad").status == 0
    assert [graph.id[0] for graph in read_graphs("out.mrp")] == [*"a" * 9, "c"]


def test_parse_text_refuses_a_foreign_text(parser):
    with pytest.raises(TupaError, match="cannot read"):
        parser.parse_text(RUSSIAN * 3)
    assert len(parser.parse_text(RUSSIAN + ENGLISH * 2)) == 3


def test_the_models_own_vocabulary_decides():
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in ["<unk>", "▁", *set(RUSSIAN)]], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    check = VocabularyCheck(PieceReader(tokenizer.to_str().encode(), PieceSettings(False, 8, 0, 0, unknown_piece=0)))
    check.check_text([from_line("", RUSSIAN, None)] * 3)
    with pytest.raises(TupaError, match="knows only 0%"):
        check.check_text([from_line("", ENGLISH, None)] * 3)
