"""A tiny corpus, and a tiny encoder with random weights, so that no test downloads anything."""

import pytest
import spacy
import torch
import transformers
from spacy.training import Example
from support import graph_of, write_folder
from tokenizers import Tokenizer, models, pre_tokenizers

from tupa_fast.cli import main

BRACKETS = [
    "[H [A Kim] [P#1 gave] [A it] [P#1 up]] .",
    "[H [A Lee] [P came]] [L and] [H [A* Lee] [P left]] .",
    "[H [T Today] [A [Q two] [C dogs]] [P barked]] !",
    "[H [A [E the] [C cat] [E [A* cat] [R that] [P slept]]] [S [F is] [C grey]]]",
    "[H [A New York] [P+A drivers] [D never] [A [R in] [C town]]] .",
]
RECIPE = """
dev = ["gold"]
[encoder]
pretrained = '{encoder}'
pooled = {pooled}
window = 24
vocabulary = 60
[network]
width = 48
[[stage]]
train = [{copies}]
epochs = {epochs}
batch_size = 60
encoder_rate = 3e-3
head_rate = 1e-2
dropout = 0.02
word_dropout = 0.01
altered = {altered}
"""


@pytest.fixture(scope="session")
def tiny_graphs():
    return [graph_of(brackets, str(number)) for number, brackets in enumerate(BRACKETS)]


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, tiny_graphs):
    """A folder with `gold/` and `encoder/`."""
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("tiny")
    write_folder(folder / "gold", tiny_graphs)
    words = sorted({token for graph in tiny_graphs for token in graph.tokens})
    pieces = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "▁",
        "▁unused",
        *sorted(set("".join(words))),
        *(f"▁{w}" for w in words[::2]),
    ]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    markers = {"cls_token": "<s>", "sep_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **markers).save_pretrained(folder / "encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.XLMRobertaConfig(vocab_size=len(pieces), initializer_range=0.1, **sizes)
    transformers.XLMRobertaModel(config).save_pretrained(folder / "encoder")
    return folder


@pytest.fixture(scope="session")
def tiny_pipeline(tmp_path_factory):
    """The folder of a spaCy pipeline whose parser knows one sentence."""
    nlp = spacy.blank("en")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    example = Example.from_dict(nlp.make_doc("Kim came home"), {"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "obj"]})
    optimizer = nlp.initialize(lambda: [example])
    for _ in range(30):
        nlp.update([example], sgd=optimizer)
    folder = tmp_path_factory.mktemp("pipeline")
    nlp.to_disk(folder)
    return folder


@pytest.fixture(scope="session")
def write_recipe(tiny):
    def write(path, pooled=True, epochs=8, altered=0.0):
        settings = {"pooled": str(pooled).lower(), "epochs": epochs, "altered": altered}
        path.write_text(RECIPE.format(encoder=tiny / "encoder", copies='"gold", ' * 30, **settings))
        return path

    return write


@pytest.fixture(scope="session", params=[True, False], ids=["words", "pieces"])
def tiny_run(request, tiny, write_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    recipe = write_recipe(folder / "recipe.toml", pooled=request.param)
    assert main(["train", str(recipe), "--data", str(tiny), "-o", str(folder), "--device", "cpu"]) == 0
    return folder


PAPER_RECIPE = """
dev = ["gold"]
choose_by = "accuracy"
ensemble = 3
optimizer = "adam"
[vectors]
stores = ["gold.h5"]
tags = true
[network]
features = "{features}"
non_terminals = "{non_terminals}"
width = 32
child_width = 8
residual = false
[[stage]]
train = ["gold"]
schedule = "plateau"
epochs = 20
epoch_batches = 20
stop_after = 2
batch_size = 20
head_rate = 5e-3
dropout = 0.02
"""


@pytest.fixture(scope="session")
def tiny_store(tiny, tiny_graphs):
    """Vectors for `gold/`, with a made-up dependency parse in which each token hangs from the one before."""
    blocks = (
        "".join(
            f"{n}\t{token}\t_\tT{len(token)}\t_\t_\t{n - 1}\tdep\t_\t_\n" for n, token in enumerate(graph.tokens, 1)
        )
        for graph in tiny_graphs
    )
    (tiny / "gold.conllu").write_text("\n".join(blocks))
    assert (
        main(["embed", str(tiny / "gold.conllu"), "--embedder", str(tiny / "encoder"), "-o", str(tiny / "gold.h5")])
        == 0
    )
    return tiny / "gold.h5"


@pytest.fixture(scope="session")
def train_paper(tiny, tiny_store):
    def train(folder, features="full", non_terminals="aggregated"):
        (folder / "recipe.toml").write_text(PAPER_RECIPE.format(features=features, non_terminals=non_terminals))
        assert (
            main(["train", str(folder / "recipe.toml"), "--data", str(tiny), "-o", str(folder), "--threads", "1"]) == 0
        )
        assert main(["export", str(folder), "-o", str(folder / "paper.tupa")]) == 0
        return folder

    return train


@pytest.fixture(scope="session")
def paper_run(train_paper, tmp_path_factory):
    """The run's folder, with its ensemble in `paper.tupa`."""
    return train_paper(tmp_path_factory.mktemp("paper"))
