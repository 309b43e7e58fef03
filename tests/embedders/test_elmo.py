import json
import shutil

import h5py
import numpy as np
import pytest
import torch
from support import SHARED

from tupa_fast.embedders.manylangs import RELEASED, _architecture
from tupa_fast.embedders.network import NetworkEmbedder
from tupa_fast.inputs.store import Stores
from tupa_fast.text.segment import from_tokens

CPU = torch.device("cpu")


@pytest.fixture(params=["manylangs", "allennlp"])
def family(request):
    return folder_of(request.param)


def folder_of(family):
    if not (SHARED / "elmo").is_dir():
        pytest.skip("the ELMo fixtures are not in ../shared/elmo")
    return SHARED / "elmo" / family


def sentences_of(folder):
    return [sentence["tokens"] for sentence in json.loads((folder / "sentences.json").read_bytes())]


def expected(folder, kind):
    with h5py.File(folder / "expected.hdf5") as file:
        return [file[f"{kind}/{number}"][...] for number in range(len(file[kind]))]


def write_input(path, sentences):
    blocks = ("".join(f"{number}\t{token}\n" for number, token in enumerate(tokens, 1)) for tokens in sentences)
    path.write_text("\n".join(blocks))
    return path


def writable_copy(folder, path):
    shutil.copytree(folder / "model", path, copy_function=shutil.copyfile).chmod(0o755)
    return path


def test_every_layer_matches_upstream_in_any_company(family):
    elmo = NetworkEmbedder(str(family / "model"), CPU)._network
    sentences, layers = sentences_of(family), expected(family, "layers")
    with torch.no_grad():
        np.testing.assert_allclose(elmo.layers(sentences), np.concatenate(layers, 1), atol=1e-4)
        np.testing.assert_allclose(elmo.layers(sentences[3:4]), layers[3], atol=1e-4)


def test_embed_stores_the_mean_of_the_layers_in_input_order(family, cli, tmp_path):
    source = write_input(tmp_path / "in.conllu", sentences_of(family))
    assert cli("embed", source, "--embedder", family / "model", "-o", "out.h5", "--batch-size", 30).status == 0
    averages = expected(family, "average")
    with h5py.File("out.h5") as store:
        assert np.diff(store["offsets"]).tolist() == list(map(len, averages))
        np.testing.assert_allclose(store["vectors"], np.concatenate(averages), atol=1e-4)


@pytest.mark.parametrize(
    ("family", "dump", "agreeing"),
    [
        ("manylangs", "dump.ly-1.hdf5", 12),
        ("allennlp", "dump_all.hdf5", 12),
        ("allennlp", "dump_average.hdf5", 12),
        ("allennlp", "dump_bilm_tf.hdf5", 1),  # it carries its state on from the first sentence
    ],
)
def test_a_dump_becomes_a_store(family, dump, agreeing, cli, tmp_path):
    folder = folder_of(family)
    sentences = sentences_of(folder)
    command = ["embed", write_input(tmp_path / "in.conllu", sentences), "--embedder", folder / dump, "-o", "out.h5"]
    assert "--dump-of" in cli(*command).refusal()
    assert cli(*command, "--dump-of", "toy").status == 0
    stores = Stores([tmp_path / "out.h5"])
    for tokens, average in zip(sentences[:agreeing], expected(folder, "average"), strict=False):
        np.testing.assert_allclose(stores.read(stores.locate(from_tokens("", tokens))), average, atol=1e-4)

    write_input(tmp_path / "in.conllu", [["other"] * 40])
    assert "line 1: " in (message := cli(*command, "--dump-of", "toy", "--force").refusal()) and "no vectors" in message
    if "bilm" in dump:
        write_input(tmp_path / "in.conllu", sentences[:1])
        assert "12 sentences, and the input 1" in cli(*command, "--dump-of", "toy", "--force").refusal()


def test_an_embedder_is_known_by_its_contents_not_its_place(family, tmp_path):
    moved = NetworkEmbedder(str(writable_copy(family, tmp_path / "moved")), CPU).id
    assert moved == NetworkEmbedder(str(family / "model"), CPU).id
    for path in tmp_path.glob("moved/*.json"):
        path.write_text(path.read_text().replace('"cell_clip": 1.5', '"cell_clip": 1.6'))
    assert moved != NetworkEmbedder(str(tmp_path / "moved"), CPU).id


def test_a_released_folder_needs_no_architecture_file(tmp_path):
    (tmp_path / "config.json").write_text('{"config_path": "/their/cnn_50_100_512_4096_sample.json"}')
    assert _architecture(tmp_path) is RELEASED


def test_each_damaged_or_missing_file_gets_one_line(family, cli, tmp_path):
    write_input(tmp_path / "in.conllu", [["a"]])
    for path in writable_copy(family, tmp_path / "model").iterdir():
        whole = path.read_bytes()
        path.write_bytes(whole[:10])
        assert "model" in cli("embed", "in.conllu", "--embedder", "model", "-o", "out.h5").refusal()
        path.unlink()
        assert "model" in cli("embed", "in.conllu", "--embedder", "model", "-o", "out.h5").refusal()
        path.write_bytes(whole)


@pytest.mark.parametrize("zipped", [False, True])
def test_loading_elmo_runs_no_code(cli, tmp_path, zipped):
    class MakesFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    path = writable_copy(folder_of("manylangs"), tmp_path / "model") / "encoder.pkl"
    torch.save({"weight": MakesFile()}, path, _use_new_zipfile_serialization=zipped)
    write_input(tmp_path / "in.conllu", [["a"]])
    assert "cannot load" in cli("embed", "in.conllu", "--embedder", "model", "-o", "out.h5").refusal()
    assert not (tmp_path / "made").exists()
