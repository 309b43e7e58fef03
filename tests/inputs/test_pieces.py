from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from tupa_fast.inputs.pieces import NO_PIECE, PieceReader, PieceSettings
from tupa_fast.text.segment import from_tokens

PIECES = ["<s>", "</s>", "<unk>", "▁", *"0123456789é\"'(", "s"]


def reader(pooled, window=16):
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in PIECES], 2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return PieceReader(tokenizer.to_str().encode(), PieceSettings(pooled, window, 0, 1, 2))


def spelt(row):
    return "".join(PIECES[piece] for piece in row if piece != NO_PIECE)


@pytest.mark.parametrize("pooled", [True, False])
def test_every_token_gets_its_own_position_at_any_length(pooled):
    sentences = [from_tokens("", [str(7 * number) for number in range(length)]) for length in range(60)]
    windows = reader(pooled).read(sentences)
    tokens = [token if pooled else token[0] for sentence in sentences for token in sentence.tokens]
    assert list(map(spelt, windows.pieces[windows.token_positions])) == tokens
    assert windows.lengths.max() == 16
    assert windows.lengths.sum() == len(windows.pieces)


def test_a_long_word_keeps_its_start_and_its_end():
    assert spelt(reader(True).read([from_tokens("", ["1234567"])]).pieces[1]) == "1267"


def test_typography_does_not_reach_the_encoder():
    plain, fancy = (
        reader(True).read([from_tokens("", tokens)])
        for tokens in (['"', "é", "'s", '"', "(", '"'], ["“", "e\u0301", "’s", "''", "-LRB-", "``"])
    )
    np.testing.assert_equal(tuple(fancy), tuple(plain))


def read_by(recased, text):
    pieces = ["<s>", "</s>", "<unk>", "▁", "▁great", "▁Paris", "▁US", "▁us", "▁is", "▁of", *"(GREATPISUOFgreatpisuof"]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    windows = PieceReader(tokenizer.to_str().encode(), PieceSettings(True, 16, 0, 1, 2, recased)).read(
        [from_tokens("", text.split())]
    )
    return windows.pieces.tolist(), windows.shapes.tolist()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("PARIS IS GREAT", "paris is great"),
        ("Paris Is Great of Us", "paris is great of us"),
        ("PARIS is GREAT", "Paris is great"),
        ("GREAT", "great"),
        ("Paris Is -LRB- Great -RRB-", "paris is ( great )"),
    ],
)
def test_unusual_capitals_are_undone_only_where_the_model_says_so(written, read):
    assert read_by(True, written) == read_by(False, read) != read_by(False, written)


@pytest.mark.parametrize(
    "text", ["Great Paris is Paris", "US is great", "Paris of Paris", "Great F. Paris is U.S. GP6"]
)
def test_names_and_acronyms_keep_their_capitals(text):
    assert read_by(True, text) == read_by(False, text)


@pytest.mark.parametrize("name", ["王李", "राम"])
def test_a_word_in_an_unknown_script_is_shaped_like_a_name(name):
    assert read_by(True, f"{name} is great")[1] == read_by(True, "Paris is great")[1]


def test_threads_share_a_reader_past_the_size_of_its_cache():
    shared = reader(True, window=2048)

    def spell(first):
        numbers = [str(number) for number in range(first, first + 2000)]
        windows = shared.read([from_tokens("", numbers)])
        found = windows.pieces[windows.token_positions]
        return np.array_equal(found - PIECES.index("0"), [list(map(int, word[:2] + word[-2:])) for word in numbers])

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(spell, range(10_000, 160_000, 1500)))
