"""Our unigram model gives the pieces that the tokenizers library gives."""

import random

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from tupa_fast.inputs.cutters import LibraryCutter, SentencePieceCutter, load_cutter
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.model import BUNDLED


def assert_same_pieces(definition, words):
    ours, library = load_cutter(definition), LibraryCutter(Tokenizer.from_buffer(definition))
    assert isinstance(ours, SentencePieceCutter) and ours.size == library.size
    for word in words:
        assert ours.pieces(word) == library.pieces(word), word


def random_words(generator, parts, count):
    return ["".join(generator.choices(parts, k=generator.randint(0, 12))) for _ in range(count)]


def toy_tokenizer(generator):
    longer = [word[:4] for word in random_words(generator, "abé1王z", 80) if word]
    pieces = ["<unk>", "▁", *"abé1'", *longer, *(f"▁{piece}" for piece in longer[:30])]
    # Whole scores make many ties, and some pieces come twice.
    tokenizer = Tokenizer(models.Unigram([(piece, -generator.randint(1, 3)) for piece in pieces], 0))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


@pytest.mark.parametrize("seed", range(3))
def test_ties_repeats_and_unknown_characters_are_treated_alike(seed):
    generator = random.Random(seed)
    words = random_words(generator, [*"aabbé1'王z🙂▁ \0", "<unk>"], 2000)
    assert_same_pieces(toy_tokenizer(generator).to_str().encode(), [*words, "a" * 4000])


@pytest.mark.parametrize("model", BUNDLED)
def test_the_bundled_vocabularies_cut_odd_words_alike(model):
    parts = [
        *"etaoinsETA019-'.,ßçéü’“ \t\u200b\u00a0\u0301ﬁ½Ａжก王🙂\ud800",
        "the",
        "ing",
        "tion",
        "<s>",
        "<unk>",
        "n't",
    ]
    assert_same_pieces(Archive.read(BUNDLED[model]).tokenizer, random_words(random.Random(0), parts, 5000))


def test_a_tokeniser_that_does_more_is_left_to_the_library():
    tokenizer = toy_tokenizer(random.Random(0))
    tokenizer.normalizer = normalizers.Replace("ab", "b")
    cutter = load_cutter(tokenizer.to_str().encode())
    assert cutter.pieces("ab") == cutter.pieces("b")
