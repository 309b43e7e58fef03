"""Tokens follow the gold corpora, and their offsets point into the user's own text."""

import pickle
import random
import unicodedata

import pytest

from tupa_fast import TupaError
from tupa_fast.parsing.passages import split_passage
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines, ready_to_parse

TOKENS = [
    ("I can't, DON'T and won’t; it's O'Neil's.", "I ca n't , DO N'T and wo n’t ; it 's O'Neil 's ."),
    (
        "A well-known Ph.D. paid $4,000.50 (3%) at 10:30...",
        "A well - known Ph.D. paid $ 4,000.50 ( 3 % ) at 10:30 ...",
    ),
    ("See http://a.org/b?c=1, or ask a.b@c.com.", "See http://a.org/b?c=1 , or ask a.b@c.com ."),
    ("Mr. Lee saw AT&T, the U.S. army etc., and left.", "Mr. Lee saw AT&T , the U.S. army etc. , and left ."),
    ("``Hi'' -LRB- 👍🏽👨‍👩‍👧🇩🇪🇫🇷 -RRB-", "`` Hi '' -LRB- 👍🏽 👨‍👩‍👧 🇩🇪 🇫🇷 -RRB-"),
    ("I didn't see Beyoncé\u200e at example.com.", "I did n't see Beyoncé at example.com ."),
    ("Ask @bob, he is #blessed :) and I <3 it!!!", "Ask @bob , he is #blessed :) and I <3 it !!!"),
    ("So good:-) but p<3 and x <3.5 (see: Dan) ;D", "So good :-) but p < 3 and x < 3.5 ( see : Dan ) ;D"),
    ("Mr. Lee saw Paul. and left", "Mr. Lee saw Paul . and left"),
    ("Mr. “Big” paid approx. $5 (tips etc.) to Dr.Lee.", "Mr. “ Big ” paid approx. $ 5 ( tips etc. ) to Dr. Lee ."),
    ("It was rare (p < .05).", "It was rare ( p < .05 ) ."),
    ("Try my-site.com/a?b=1 or ftp://a.org/b.", "Try my-site.com/a?b=1 or ftp://a.org/b ."),
    (
        "See [it](https://a.org/b)now (https://a.org/C_(d)).",
        "See [ it ] ( https://a.org/b ) now ( https://a.org/C_(d) ) .",
    ),
    ("Read “https://a.org/b”—it is good.", "Read “ https://a.org/b ” — it is good ."),
    ("Il dit 'c'est bon' et ‘l’eau’.", "Il dit ' c' est bon ' et ‘ l’ eau ’ ."),
    ("Die E\u2011Mail nennt Vor- bzw. Nachteile.", "Die E\u2011Mail nennt Vor- bzw. Nachteile ."),
    ("Loved the soup. :)", "Loved the soup . :)"),
    ("Qu'a-t-il dit aujourd'hui de l’Océan ?", "Qu' a - t - il dit aujourd'hui de l’ Océan ?"),
    ("Est-ce qu'il pleut ?", "Est - ce qu' il pleut ?"),
    ("L'homme arriva.", "L' homme arriva ."),
    (
        "Les client·e·s, les élu.e.s et les ami(e)s attendent.",
        "Les client·e·s , les élu.e.s et les ami(e)s attendent .",
    ),
    (
        "Gibt's die E-Mail, den Ein- und Ausgang, z. B. hier?",
        "Gibt 's die E-Mail , den Ein- und Ausgang , z. B. hier ?",
    ),
    ("Unsere Fahrer:innen streiken.", "Unsere Fahrer:innen streiken ."),
    (
        "Jede*r Leser/-in und die Kolleg_innen sind im Lehrer*innenzimmer.",
        "Jede*r Leser/-in und die Kolleg_innen sind im Lehrer*innenzimmer .",
    ),
]


@pytest.mark.parametrize(("text", "tokens"), TOKENS)
def test_tokens_follow_the_gold_conventions(text, tokens):
    assert from_line("t", text, None).tokens == tokens.split()
    decomposed = from_line("t", unicodedata.normalize("NFD", text).replace(" ", "\u00a0"), None)
    assert [unicodedata.normalize("NFC", token) for token in decomposed.tokens] == tokens.split()


@pytest.mark.parametrize(
    "text",
    [
        "That 's it , they 've gone .",
        "A well-known firm ca n't sell and/or rent it .",
        "Peut-être qu' il viendra à l' école .",
        *(tokens for _, tokens in TOKENS),
    ],
)
def test_tokenised_text_comes_through_unchanged(text):
    assert from_line("t", text, None).tokens == text.split()


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\n   "])
def test_tokens_do_not_depend_on_the_white_space_between_them(gap):
    tokens = from_line("t", f"Wir suchen schon lange den Ein-{gap}und Ausgang.", None).tokens
    assert tokens[-4:] == ["Ein-", "und", "Ausgang", "."]


@pytest.mark.parametrize("mark", "´`‘")
def test_other_marks_serve_as_apostrophes_inside_words(mark):
    text, tokens = "I don't know if it's O'Neil or 're.", "I do n't know if it 's O'Neil or ' re ."
    assert from_line("t", text.replace("'", mark), None).tokens == tokens.replace("'", mark).split()


def test_punctuation_follows_the_gold_corpora():
    marks = ["``", "''", "-LRB-", "«", "...", "$", "°", "&"]
    words = ["a", "3.5", "'s", "😀", "語", "U.S.", ""]
    assert list(from_tokens("t", marks + words).punctuation) == [1] * len(marks) + [0] * len(words)


def test_a_wrong_language_is_overruled():
    for text, tokens in [
        ("The old e-mail is still here", "The old e - mail is still here"),
        ("Die alte E-Mail ist noch hier", "Die alte E-Mail ist noch hier"),
        ("Elle boit de l'eau avec nous", "Elle boit de l' eau avec nous"),
    ]:
        assert all(from_line("t", text, lang).tokens == tokens.split() for lang in (None, "en", "de", "fr"))
    assert from_line("t", "X-Y", "de").tokens == ["X-Y"]
    assert from_line("t", "X-Y", "en").tokens == ["X", "-", "Y"]


@pytest.mark.parametrize(
    "code", ["\x1b[32m", "\x1b[1;38;5;208m", "\x1b[m\x1b[K", "\x1b(B", "\x1b]8;;http://a.org\x1b\\"]
)
def test_terminal_codes_are_dropped_whole(code):
    text = "|Mira| left|. |Lee| stayed.\n|\nMo ran.|".replace("|", code)
    found = [sentence.tokenise() for sentence in from_prose("t", numbered_lines(text), None)]
    assert [(sentence.id, sentence.tokens) for sentence in found] == [
        ("t_0000", ["Mira", "left", "."]),
        ("t_0001", ["Lee", "stayed", "."]),
        ("t_1000", ["Mo", "ran", "."]),
    ]
    line = from_line("t", text, None)
    assert [text[start:end] for start, end in line.offsets] == [token for each in found for token in each.tokens]


def test_offsets_behave_as_a_list_of_pairs():
    offsets, pairs = from_line("t", "Kim  came home.", None).offsets, [(0, 3), (5, 9), (10, 14), (14, 15)]
    assert offsets == pairs == pickle.loads(pickle.dumps(offsets))
    assert offsets != pairs[:-1]
    assert (len(offsets), offsets[-1], offsets[1:3], offsets[::-2]) == (4, pairs[-1], pairs[1:3], pairs[::-2])
    with pytest.raises(IndexError):
        offsets[4]


def test_random_text_keeps_every_character_at_its_offset():
    generator = random.Random(0)
    bits = [
        *" \n\n\r\t\u00a0\u2029.!?\"'’-«»[]():*/#<。e\u0301😀語\x00\ufeff",
        "The ",
        "der ",
        "l'",
        "n't",
        "Mr. ",
        "3",
    ]
    bits += [". ", "www.", "@", "innen"]
    for _ in range(3000):
        text = "".join(generator.choices(bits, k=generator.randrange(40)))
        visible = [c for c in text if not c.isspace() and c not in "\x00\ufeff"]
        prose = [found.tokenise() for found in from_prose("t", numbered_lines(text), None)]
        line = from_line("t", text, None)
        assert all(sentence.tokens for sentence in prose)
        assert line.tokens == [token for sentence in prose for token in sentence.tokens]
        for found in (prose, [line]):
            assert [c for sentence in found for token in sentence.tokens for c in token] == visible, repr(text)
            for sentence in found:
                assert [text[sentence.origin + a : sentence.origin + b] for a, b in sentence.offsets] == sentence.tokens
                assert not sentence.breaks or all(part.tokens for part in split_passage(sentence))


def test_limits_are_named():
    with pytest.raises(TupaError, match="limit is 5,000"):
        ready_to_parse(from_tokens("t", [","] * 5001))
    with pytest.raises(TupaError, match="limit is 5,000"):
        from_line("t", "a," * 2501, None)
    with pytest.raises(TupaError, match="limit is 4,096"):
        ready_to_parse(from_tokens("t", ["x" * 4097]))
    assert len(ready_to_parse(from_line("t", "It rained. " * 3000, None)).breaks) == 2999
