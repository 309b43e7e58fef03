"""Starting an encoder from a Hugging Face model of the BERT or RoBERTa family."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import torch
from tokenizers import Tokenizer

from tupa_fast.base.errors import TupaError
from tupa_fast.embedders.huggingface import load_huggingface
from tupa_fast.inputs.cutters import LibraryCutter
from tupa_fast.inputs.pieces import PieceReader, PieceSettings
from tupa_fast.neural.encoder import Encoder
from tupa_fast.runtime.manifest import EncoderSize
from tupa_fast.training.recipe import EncoderRecipe

_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2, "camembert": 2}
_LAYER_PARTS = {
    "mix": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}
_END_OF_LATIN = "\u0250"


def load_pretrained(
    recipe: EncoderRecipe, tokens: Iterable[str], spare_pieces: Collection[str] = ()
) -> tuple[PieceReader, Encoder]:
    """A pruned vocabulary keeps the pieces of `tokens`, the training text, and then the spare ones."""
    model, source = load_huggingface(recipe.pretrained)
    config = model.config
    if config.model_type not in _FIRST_POSITION or config.hidden_act != "gelu":
        raise TupaError(f"{recipe.pretrained}: the encoder must be one of {', '.join(_FIRST_POSITION)}, with GELU")
    first_position = _FIRST_POSITION[config.model_type]
    layers = recipe.layers or config.num_hidden_layers
    if layers > config.num_hidden_layers or recipe.window > config.max_position_embeddings - first_position:
        raise TupaError(f"{recipe.pretrained} has fewer layers or positions than the recipe asks for")

    tokenizer = source.backend_tokenizer
    markers = (source.cls_token, source.sep_token, source.unk_token)
    kept = list(range(tokenizer.get_vocab_size()))
    if recipe.vocabulary:
        tokenizer, kept = _prune(tokenizer, Counter(tokens), spare_pieces, recipe.vocabulary, markers)
    start, end, unknown = map(tokenizer.get_vocab().__getitem__, markers)
    settings = PieceSettings(recipe.pooled, recipe.window, start, end, unknown, recased=True)
    reader = PieceReader(tokenizer.to_str().encode(), settings)

    encoder = Encoder(
        EncoderSize(
            vocabulary=len(kept),
            pieces_per_position=reader.pieces_per_position,
            positions=recipe.window,
            width=config.hidden_size,
            head_width=config.hidden_size // config.num_attention_heads,
            heads=(config.num_attention_heads,) * layers,
            neurons=(config.intermediate_size,) * layers,
            norm_epsilon=config.layer_norm_eps,
        )
    )
    theirs = model.state_dict()
    ours = encoder.state_dict()
    ours["pieces.weight"] = theirs["embeddings.word_embeddings.weight"][kept]
    ours["positions.weight"] = (
        theirs["embeddings.position_embeddings.weight"][first_position : first_position + recipe.window]
        + theirs["embeddings.token_type_embeddings.weight"][0]
    )
    for kind in ("weight", "bias"):
        ours[f"input_norm.{kind}"] = theirs[f"embeddings.LayerNorm.{kind}"]
        for layer in range(layers):
            ours[f"layers.{layer}.query_key_value.{kind}"] = torch.cat(
                [theirs[f"encoder.layer.{layer}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            )
            for our_name, their_name in _LAYER_PARTS.items():
                ours[f"layers.{layer}.{our_name}.{kind}"] = theirs[f"encoder.layer.{layer}.{their_name}.{kind}"]
    encoder.load_state_dict(ours)
    return reader, encoder


def _prune(
    tokenizer: Tokenizer, tokens: Mapping[str, int], spare: Collection[str], size: int, markers: tuple[str, str, str]
) -> tuple[Tokenizer, list[int]]:
    """Keep the commonest pieces, in that order, and the Latin characters from which other words can still be spelt."""
    definition = json.loads(tokenizer.to_str())
    if definition["model"]["type"] != "Unigram":
        raise TupaError("encoder.vocabulary can only prune a SentencePiece unigram vocabulary, such as XLM-R's")
    vocabulary = definition["model"]["vocab"]
    cutter = LibraryCutter(tokenizer)
    counts: Counter[int] = Counter()
    for token, count in tokens.items():
        for piece in cutter.pieces(token):
            counts[piece] += count
    kept = {
        number
        for number, (piece, _) in enumerate(vocabulary)
        if piece in markers or (len(bare := piece.removeprefix("▁")) <= 1 and bare < _END_OF_LATIN)
    }
    wanted = [number for number, _ in counts.most_common()]
    for number in wanted + [number for number, (piece, _) in enumerate(vocabulary) if piece in spare]:
        if len(kept) < size:
            kept.add(number)
    numbers = sorted(kept, key=lambda number: (-counts[number], number))
    definition["model"]["vocab"] = [vocabulary[number] for number in numbers]
    definition["model"]["unk_id"] = numbers.index(definition["model"]["unk_id"])
    definition.update(added_tokens=[], post_processor=None)
    return Tokenizer.from_str(json.dumps(definition)), numbers
