import dataclasses
import random
import zipfile

import pytest
from support import RELEASED

from tupa_fast import Parser, TupaError, broken_rules
from tupa_fast.runtime.archive import Archive, ClassifierGraphs
from tupa_fast.runtime.model import BUNDLED_MODEL
from tupa_fast.transitions.confidence import Calibration


@pytest.fixture(scope="module")
def archive():
    return Archive.read(RELEASED / "3/model.tupa")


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


def test_only_the_chosen_schemes_graphs_are_read(tmp_path):
    with zipfile.ZipFile(BUNDLED_MODEL) as zipped:
        member = zipped.getinfo("v2/step.onnx")
    damaged = bytearray(BUNDLED_MODEL.read_bytes())
    damaged[member.header_offset + member.compress_size // 2] ^= 1
    (tmp_path / "m").write_bytes(damaged)
    assert Parser(tmp_path / "m").parse("Go.").tokens == ["Go", "."]
    with pytest.raises(TupaError, match="cut off or damaged"):
        Parser(tmp_path / "m", scheme="v2")


def with_classifier(manifest, **changes):
    return {"classifiers": dict(manifest.classifiers, v1=dataclasses.replace(manifest.classifiers["v1"], **changes))}


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: with_classifier(manifest, labels=manifest.classifiers["v1"].labels[:-1]),
        lambda manifest: with_classifier(manifest, labels=manifest.classifiers["v1"].labels[::-1]),
        lambda manifest: with_classifier(manifest, slots=manifest.classifiers["v1"].slots[1:]),
        lambda manifest: with_classifier(manifest, flags=(*manifest.classifiers["v1"].flags, "s0.colour")),
        lambda manifest: with_classifier(manifest, implicit=not manifest.classifiers["v1"].implicit),
        lambda manifest: with_classifier(manifest, calibration=Calibration({"bias": float("nan")}, {})),
        lambda manifest: with_classifier(manifest, calibration=Calibration({}, {"bias": "high"})),
        lambda manifest: {"vector_width": 7},
        lambda manifest: {"spelling": None},
        lambda manifest: {"spelling": dataclasses.replace(manifest.spelling, window=2000)},
        lambda manifest: {"spelling": dataclasses.replace(manifest.spelling, unknown_piece=10**8)},
    ],
)
def test_parts_that_do_not_fit_fail_on_loading(change, archive, tmp_path):
    manifest = dataclasses.replace(archive.manifest, **change(archive.manifest))
    dataclasses.replace(archive, manifest=manifest).write(tmp_path / "m")
    with pytest.raises(TupaError, match="parts don't fit"):
        Parser(tmp_path / "m")


def test_a_panic_in_the_tokeniser_is_a_refusal(archive, tmp_path):
    tokenizer = Archive.read(BUNDLED_MODEL).tokenizer.replace(b'"precompiled_charsmap":"', b'"precompiled_charsmap":")')
    dataclasses.replace(archive, tokenizer=tokenizer).write(tmp_path / "m")
    with pytest.raises(TupaError, match="parts don't fit"):
        Parser(tmp_path / "m")


def test_a_mutated_model_is_refused_or_still_gives_valid_graphs(archive, tmp_path, fuzz_rounds):
    generator = random.Random(0)
    refused = 0
    for _ in range(fuzz_rounds // 10):
        parts = [bytearray(part) for part in (archive.tokenizer, archive.encoder, *archive.classifiers["v1"])]
        generator.choice(parts)[generator.randrange(600)] = generator.randrange(256)  # the structure is at the start
        tokenizer, encoder, *graphs = map(bytes, parts)
        Archive(archive.manifest, tokenizer, encoder, {"v1": ClassifierGraphs(*graphs)}).write(tmp_path / "m")
        try:
            assert broken_rules(Parser(tmp_path / "m").parse("Kim came and left.")) == []
        except TupaError:
            refused += 1
    assert refused
