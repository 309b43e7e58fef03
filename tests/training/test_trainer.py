import random
import resource
import subprocess
import time

import h5py
import pytest
import torch
import transformers
from support import COMMAND, ROOT, V1_SYSTEM, graph_of, write_folder
from tokenizers import Tokenizer

from tupa_fast import TupaError
from tupa_fast.neural.checkpoint import LATEST, load_checkpoint
from tupa_fast.text.segment import from_tokens
from tupa_fast.training import alter, trainer
from tupa_fast.training.corpus import Corpus
from tupa_fast.training.pretrained import load_pretrained
from tupa_fast.training.recipe import EncoderRecipe, Recipe, Stage, all_paths, read_recipe
from tupa_fast.training.schedule import Progress

CPU = torch.device("cpu")


def test_a_resumed_run_ends_with_the_same_weights(tiny, write_recipe, tmp_path, monkeypatch):
    recipe = read_recipe(write_recipe(tmp_path / "recipe.toml", epochs=2, altered=0.3))
    list(trainer.Trainer(recipe, tiny, tmp_path / "whole", CPU).train())

    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    broken = trainer.Trainer(recipe, tiny, tmp_path / "broken", CPU)

    def interrupt(*_):
        if (broken.progress.epoch, broken.progress.batch) == (1, 5):
            raise KeyboardInterrupt

    broken.optimizer.register_step_post_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(broken.train())
    resumed = trainer.Trainer(recipe, tiny, tmp_path / "broken", CPU, resume=True)
    assert (resumed.progress.epoch, resumed.progress.batch) == (1, 5)
    list(resumed.train())

    weights = [load_checkpoint(tmp_path / name / LATEST)[0].state_dict() for name in ("whole", "broken")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    with pytest.raises(TupaError, match="the recipe has changed"):
        trainer.Trainer(recipe.model_copy(update={"seed": 2}), tiny, tmp_path / "broken", CPU, resume=True)


def test_killed_at_random_or_short_of_disk_a_run_resumes_to_the_same_weights(cli, tiny, write_recipe, tmp_path):
    arguments = [
        "train",
        write_recipe(tmp_path / "recipe.toml", epochs=7),
        "--data",
        tiny,
        "--threads",
        "1",
        "--resume",
    ]
    assert cli(*arguments, "-o", "whole").status == 0
    command = [*COMMAND, *map(str, arguments), "-o", "run"]
    generator = random.Random(0)
    for _ in range(2):
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            assert b"epoch" in process.stderr.readline()
            time.sleep(generator.uniform(0, 0.1))
            process.kill()
        assert "training has not ended" in cli("export", "run", "-o", "model").refusal()
    full = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert full.returncode == 1 and full.stderr.endswith(".pt: File too large\n") and full.stderr.count("\n") == 1
    assert cli(*arguments, "-o", "run").status == 0
    weights = [load_checkpoint(tmp_path / name / LATEST)[0].state_dict() for name in ("whole", "run")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_plateau_halves_the_rate_and_ends_the_stage():
    stage, progress, rates = Stage(train=["gold"], epochs=99, schedule="plateau"), Progress(), []
    for score in (0.5, 0.4, 0.6, 0.6, 0.5, 0.5, 0.5, 0.5):
        assert progress.stage == 0
        rates.append(progress.rate(stage, 10))
        progress.end_epoch(stage, score)
    assert rates == [1, 1, 1, 1, 1, 0.5, 0.5, 0.25]
    assert (progress.stage, progress.rate(stage, 10), progress.best_epoch) == (1, 1, 4)


def test_the_command_reports_dev_f1_and_guards_its_run(cli, tiny, write_recipe, tmp_path):
    command = ["train", write_recipe(tmp_path / "recipe.toml", epochs=1), "--data", tiny, "-o", "run"]
    assert "stage 1, epoch 1: loss" in (report := cli(*command).err) and "dev F1 gold" in report
    assert "use --resume" in cli(*command).refusal()
    assert cli(*command, "--resume") == (0, "", "")
    (tmp_path / "run" / LATEST).unlink()
    assert "cannot resume without latest.pt" in cli(*command, "--resume").refusal()
    assert "gold: No such file" in cli("train", "recipe.toml", "-o", "other").refusal()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs", "epoch", "stage.0.epoch: unknown key"),
        ("width = 48", "width = -1", "network.width: input should be greater than 0"),
        ("[network]", "[network", "not TOML"),
        ("width = 48", 'slots = ["s0.colour"]', "unknown feature 's0.colour'"),
        ("window = 24", "layers = 9", "fewer layers"),
        ("dev =", 'vectors.stores = ["a.h5"]\ndev =', "toml: give start, [encoder] or both"),
        ("epochs =", "teachers = {Silver = ['a']}\nepochs =", "stage.0: teachers are given for Silver, which is not"),
        ("epochs =", "text = ['a.txt']\nepochs =", "stage.0: a.txt is raw text, so it needs teachers"),
        ("epochs =", "vector_loss = 1\nepochs =", "stage.0: vector_loss needs teachers"),
        ("epochs =", "prune.width = 8\nfrozen_layers = 1\nepochs =", "stage.0: pruning needs"),
        ("dev =", "dev.v2 =", "v2 data in dev, but none in train"),
        ("dev =", "scheme = 'v3'\ndev =", "scheme: input should be 'v1' or 'v2'"),
        ("dev =", "ensemble = 2\ndev =", "needs [vectors]"),
        ("width = 48", 'features = "ful"', "network.features: input should be"),
        ("width = 48", "features = [1]", "network.features: input should be"),
    ],
)
def test_a_bad_recipe_gets_one_line(old, new, message, cli, tiny, write_recipe, tmp_path):
    path = write_recipe(tmp_path / "recipe.toml")
    path.write_text(path.read_text().replace(old, new))
    assert message in cli("train", path, "--data", tiny, "-o", "run").refusal()


def test_the_released_recipes_never_train_on_dev_or_test():
    recipes = [read_recipe(path) for path in ROOT.glob("export/recipes/*.toml")]
    names = {name for recipe in recipes for stage in recipe.stage for name in all_paths(stage.train)}
    assert names and all(name.endswith("/train") or name.startswith("silver/") for name in names)


def test_our_encoder_computes_what_the_pretrained_one_does(tiny):
    reader, encoder = load_pretrained(EncoderRecipe(pretrained=str(tiny / "encoder")), [])
    sentences = [from_tokens("", ["Kim", "gave", "it", "up", "."]), from_tokens("", ["Lee"])]
    theirs = transformers.AutoModel.from_pretrained(tiny / "encoder").eval()
    expected = []
    for windows in (reader.read([sentence]) for sentence in sentences):
        expected.append(theirs(torch.as_tensor(windows.pieces.T).long()).last_hidden_state[0, windows.token_positions])
    torch.testing.assert_close(encoder(reader.read(sentences)), torch.cat(expected), atol=1e-4, rtol=0)


def test_a_pruned_vocabulary_still_spells_other_words(tiny):
    reader, _ = load_pretrained(EncoderRecipe(pretrained=str(tiny / "encoder"), vocabulary=1), ["Kim"])
    tokenizer = Tokenizer.from_buffer(reader.definition())
    assert tokenizer.token_to_id("▁unused") is None
    assert "".join(map(tokenizer.id_to_token, reader.cutter.pieces("unused"))) == "unused"


def test_altered_graphs_keep_their_structure():
    graph = graph_of("[H [A Kim] , [P Came]] [H [A* Kim] [P left]] .")

    def altered(change):
        return V1_SYSTEM.rebuild([change(graph, random.Random(0))])[0].to_brackets()

    assert altered(alter.bare_words) == "[H [A kim] [P came]] [H [A* kim] [P left]]"
    assert altered(alter.drop_final_stop) == "[H [A Kim] , [P Came]] [H [A* Kim] [P left]]"
    assert altered(alter.title_case) == "[H [A Kim] , [P Came]] [H [A* Kim] [P Left]] ."


@pytest.mark.cuda
def test_embed_and_train_run_on_a_gpu(cli, tiny, write_recipe, tmp_path):
    for device in ("cuda", "cpu"):
        assert (
            cli("embed", tiny / "gold", "--embedder", tiny / "encoder", "-o", f"{device}.h5", "--device", device).status
            == 0
        )
    with h5py.File("cuda.h5") as ours, h5py.File("cpu.h5") as cpus:
        torch.testing.assert_close(ours["vectors"][...], cpus["vectors"][...], atol=0.1, rtol=0)
    recipe = write_recipe(tmp_path / "recipe.toml")
    assert "gold 100.0" in cli("train", recipe, "--data", tiny, "-o", "run", "--device", "cuda").err


def test_training_cuts_passages_into_sentences(tmp_path):
    recipe = Recipe(start="default", dev=["gold"], stage=[Stage(train=["gold"], epochs=1)])
    write_folder(tmp_path / "gold", [graph_of("[H [A Kim] [P came]] . " * 3000 + "[H [A* Kim] [P left]] .", "7")])
    graphs = Corpus(recipe, tmp_path).training
    assert (len(graphs), graphs[-1].id, str(graphs[-1])) == (3001, "73000", "[H [P left] [A ∅]] .")
    (tmp_path / "gold/7.xml").write_text(graph_of("[H [A Kim] [P came]] " * 3000, "7").to_xml())
    with pytest.raises(TupaError, match="graph 7 has a sentence of over 5,000 tokens"):
        Corpus(recipe, tmp_path)
