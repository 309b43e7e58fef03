import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import spacy
import torch
import transformers
from support import COMMAND

from tupa_fast import TupaError, embed_files
from tupa_fast.embedders.huggingface import FrozenEncoder
from tupa_fast.formats.conllu import read_sentence
from tupa_fast.inputs.store import Stores
from tupa_fast.text.segment import from_tokens, numbered_lines


def test_a_frozen_encoder_gives_the_mean_of_its_layers(tiny):
    encoder = FrozenEncoder(str(tiny / "encoder")).eval()
    windows = encoder.reader.read([from_tokens("", ["Kim", "gave", "up"])])
    theirs = transformers.AutoModel.from_pretrained(tiny / "encoder").eval()
    layers = theirs(torch.as_tensor(windows.pieces.T).long(), output_hidden_states=True).hidden_states
    vectors = encoder([["Kim", "gave", "up"], ["dogs"] * 700])
    assert len(vectors) == 703  # far more than the model has positions for
    torch.testing.assert_close(vectors[:3], torch.stack(layers).mean(0)[0, windows.token_positions], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("tokenizer*", Path.unlink, "tokeniser's files"),
        ("*.safetensors", lambda path: path.write_bytes(path.read_bytes()[:999]), "cannot load the encoder"),
        ("config.json", lambda path: path.write_text(path.read_text().replace('layers": 2', 'layers": 3')), "weights"),
    ],
)
def test_an_incomplete_encoder_is_refused(pattern, change, message, cli, tiny):
    for path in shutil.copytree(tiny / "encoder", Path("encoder")).glob(pattern):
        change(path)
    assert message in cli("embed", tiny / "gold", "--embedder", "encoder", "-o", "out.h5").refusal()


def test_conllu_gives_heads_and_tags_for_surface_tokens():
    rows = [
        "1 Vue NOUN 0 root _",
        "2-3 du _ _ _ _",
        "2 de ADP 4 case _",
        "3 le DET 4 det _",
        "4 Nil PROPN 1 nmod NER=B-LOC",
    ]
    text = "".join("{}\t{}\t_\t{}\t_\t_\t{}\t{}\t_\t{}\n".format(*row.split()) for row in rows)
    assert read_sentence(list(numbered_lines(text.replace("\n", " \n"))), "").syntax == (
        [0, 1, -2],
        [("NOUN", "root", ""), ("ADP", "case", ""), ("PROPN", "nmod", "LOC")],
    )
    assert read_sentence(list(numbered_lines(text.replace("\t0\t", "\t_\t"))), "").syntax is None


def test_a_spacy_pipeline_parses_our_tokens(cli, tiny, tiny_pipeline):
    spacy.blank("en").to_disk("blank")
    Path("in.txt").write_text("Kim came home\n\n")
    command = ["embed", "in.txt", "--from", "lines", "--embedder", tiny / "encoder", "-o", "out.h5", "--syntax"]
    assert "no dependency parser" in cli(*command, "blank").refusal()
    assert "cannot load the spaCy pipeline" in cli(*command, "missing").refusal()
    assert cli(*command, tiny_pipeline).status == 0
    syntax = Stores([Path("out.h5")]).locate(from_tokens("", ["Kim", "came", "home"])).syntax
    assert (syntax.heads, [tags[1] for tags in syntax.tags]) == ([1, 0, -1], ["nsubj", "ROOT", "obj"])


def test_shards_serve_as_one_store(cli, tiny, tiny_store, tiny_graphs):
    for shard in (1, 2):
        cli("embed", tiny / "gold", "--embedder", tiny / "encoder", "-o", f"{shard}.h5", "--shard", f"{shard}/2")
    whole, parts = Stores([tiny_store]), Stores([Path("1.h5"), Path("2.h5")])
    for graph in tiny_graphs:
        np.testing.assert_allclose(
            *(stores.read(stores.locate(graph.sentence)) for stores in (whole, parts)), atol=0.05
        )


def test_embed_files_does_what_the_command_does(tiny, tiny_store, tiny_graphs, tmp_path):
    summary = embed_files(tiny / "gold.conllu", tmp_path / "out.h5", embedder=tiny / "encoder")
    assert (summary.written, summary.tokens) == (5, sum(len(graph.tokens) for graph in tiny_graphs))
    assert (tmp_path / "out.h5").read_bytes() == tiny_store.read_bytes()


def test_embed_guards_its_output(cli, tiny):
    Path("in.txt").write_text("")
    command = ["embed", "in.txt", "--embedder", tiny / "encoder", "-o"]
    assert cli(*command, "out.h5").status == 0
    assert "--force" in cli(*command, "out.h5").refusal()
    assert cli(*command, "out.h5", "--resume").status == 0
    for path in ("-", "."):
        assert "ordinary file" in cli(*command, path, "--force").refusal()
    for path in ("in.txt", tiny / "encoder/config.json"):
        assert "never overwritten" in cli(*command, path, "--force").refusal()
    assert sorted(path.name for path in Path().iterdir()) == ["in.txt", "out.h5"]


def test_killed_or_short_of_disk_embed_resumes_to_the_same_store(cli, tiny):
    generator = random.Random(0)
    Path("in.txt").write_text("".join(f"Kim {'gave ' * generator.randrange(9)}{number}\n" for number in range(3000)))
    arguments = [
        "embed",
        "in.txt",
        "--from",
        "tokens",
        "--embedder",
        str(tiny / "encoder"),
        "--resume",
        "--threads",
        "1",
    ]
    arguments += ["--batch-size", "20", "-o"]
    assert cli(*arguments, "whole.h5").status == 0

    full = subprocess.run(
        [*COMMAND, *arguments, "out.h5"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert (full.returncode, full.stderr) == (1, "tupa-fast: out.h5.partial: File too large\n")
    with subprocess.Popen([*COMMAND, *arguments, "out.h5"]) as process:
        while process.poll() is None and Path("out.h5.partial").stat().st_size < generator.randrange(
            1_500_000, 2_000_000
        ):
            time.sleep(0.005)
        process.kill()
    assert not Path("out.h5").exists()
    assert "have changed" in cli(*arguments, "out.h5", "--batch-size", "21").refusal()
    assert cli(*arguments, "out.h5").status == 0
    assert Path("out.h5").read_bytes() == Path("whole.h5").read_bytes()


def test_a_store_never_reads_another_file(tiny_store, tmp_path):
    (tmp_path / "linked.h5").write_bytes(tiny_store.read_bytes())
    with h5py.File(tmp_path / "linked.h5", "r+") as store:
        del store["vectors"]
        store["vectors"] = h5py.ExternalLink(tiny_store, "vectors")
    with pytest.raises(TupaError, match="damaged"):
        Stores([tmp_path / "linked.h5"])


def test_a_table_is_embedded_as_its_texts_are(cli, tiny):
    Path("in.csv").write_text("Who;What\nKim;Kim gave up\nLee;dogs\n")
    Path("in.txt").write_text("Kim gave up\ndogs\n")
    assert cli("embed", "in.csv", "--text-field", "What", "--embedder", tiny / "encoder", "-o", "table.h5").status == 0
    embed_files("in.txt", "lines.h5", embedder=tiny / "encoder", input_format="lines")
    assert Path("table.h5").read_bytes() == Path("lines.h5").read_bytes()
