import dataclasses
import random
import zipfile

import pytest

from tupa_fast import Parser, TupaError, broken_rules
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED_MODEL


@pytest.fixture(scope="module")
def archive():
    return Archive.read(BUNDLED_MODEL)


def test_a_missing_cut_off_or_wrong_model_gets_one_line(cli, tmp_path):
    whole = BUNDLED_MODEL.read_bytes()
    (tmp_path / "in.txt").write_text("Go.")
    (tmp_path / "cut.tupa").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "flipped.tupa").write_bytes(whole[:5_000_000] + bytes([whole[5_000_000] ^ 1]) + whole[5_000_001:])
    (tmp_path / "empty.tupa").touch()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as zipped:
        zipped.writestr("readme", "hello")
    with zipfile.ZipFile(tmp_path / "future.tupa", "w") as zipped:
        zipped.writestr("manifest.json", '{"version": 99}')
    for name, cause in {
        "missing.tupa": "No such file",
        ".": "Is a directory",
        "cut.tupa": "the model is cut off or damaged",
        "flipped.tupa": "the model is cut off or damaged",
        "empty.tupa": "not a tupa-fast model",
        "in.txt": "not a tupa-fast model",
        "other.zip": "not a tupa-fast model",
        "future.tupa": "model format 99 needs a newer tupa-fast",
    }.items():
        assert f"{name}: {cause}" in cli("parse", "in.txt", "-m", name).refusal()


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: {"labels": manifest["labels"][:-1]},
        lambda manifest: {"labels": manifest["labels"][::-1]},
        lambda manifest: {"slots": manifest["slots"][1:]},
        lambda manifest: {"flags": [*manifest["flags"], "s0.colour"]},
        lambda manifest: {"vector_width": 7},
        lambda manifest: {"spelling": manifest["spelling"] | {"window": 2}},
        lambda manifest: {"spelling": manifest["spelling"] | {"window": 9999}},
        lambda manifest: {"spelling": manifest["spelling"] | {"unknown_piece": 10**8}},
    ],
)
def test_parts_that_do_not_fit_fail_on_loading(change, archive, tmp_path):
    write_stored(dataclasses.replace(archive, manifest=archive.manifest | change(archive.manifest)), tmp_path / "m")
    with pytest.raises(TupaError, match="parts don't fit"):
        Parser(tmp_path / "m")


def test_a_panic_in_the_tokeniser_is_a_refusal(archive, tmp_path):
    tokenizer = archive.tokenizer.replace(b'"precompiled_charsmap":"', b'"precompiled_charsmap":")')
    write_stored(dataclasses.replace(archive, tokenizer=tokenizer), tmp_path / "m")
    with pytest.raises(TupaError, match="parts don't fit"):
        Parser(tmp_path / "m")


def write_stored(archive, path):
    """As `Archive.write`, without the time that compression takes."""
    store = zipfile.ZipFile.writestr
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "writestr", lambda zipped, name, contents, _: store(zipped, name, contents))
        archive.write(path)


def test_a_mutated_model_is_refused_or_still_gives_valid_graphs(archive, tmp_path, fuzz_rounds):
    generator = random.Random(0)
    refused = 0
    for _ in range(fuzz_rounds // 40):
        part = generator.choice(["tokenizer", "encoder", "table", "step"])
        contents = bytearray(getattr(archive, part))
        contents[generator.randrange(600)] = generator.randrange(256)  # the structure is at the start
        write_stored(dataclasses.replace(archive, **{part: bytes(contents)}), tmp_path / "m")
        try:
            assert broken_rules(Parser(tmp_path / "m").parse("Kim came and left.")) == []
        except TupaError:
            refused += 1
    assert refused
