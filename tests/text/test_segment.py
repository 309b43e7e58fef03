import random
import textwrap
import unicodedata

import pytest

from tupa_fast import TupaError
from tupa_fast.parsing.passages import split_passage
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines, ready_to_parse

# A bar marks each cut between sentences.
PROSE = [
    "Mr. Lee met J. K. Rowling in the U.S. on Jan. 5. | He waved to me. | It was John's. | So do I. | Then we left.",
    '"Go!" he said. | “Why? | Now?” | She left (at last). | Wait... what is No. 5?',
    "Am 3. Mai kam Dr. Müller, d.h. spät. | Er war 23. | Sie sah mich. | »Geh!« sagte er. | »Nein.« | Dann ging er.",
    "M. Dupont est là. | « Va ! » dit-il. | « Non. » | Elle part à l'école.",
    "He got an A. | Then he moved to Main St. | It is nice.[1] | She met J. Le Goff there.",
    '"Are you sure?" Tom asked. | "Come here!" I said. | John came home. | he was tired.',
    "Am 3. Oktober war es so weit. | Wir kauften Brot usw. | Dann gingen wir.",
    "Il mange, etc. | Puis il dort. | Il y en a. | Pierre arrive.",
    "he left. | she stayed.",
    "你好。|再见。",
]


def sentences(text, lang=None):
    return [" ".join(found.text.split()) for found in from_prose("t", numbered_lines(text), lang)]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, DON'T and won’t; it's O'Neil's.", "I ca n't , DO N'T and wo n’t ; it 's O'Neil 's ."),
        (
            "A well-known Ph.D. paid $4,000.50 (3%) at 10:30...",
            "A well - known Ph.D. paid $ 4,000.50 ( 3 % ) at 10:30 ...",
        ),
        ("See http://a.org/b?c=1, or ask a.b@c.com.", "See http://a.org/b?c=1 , or ask a.b@c.com ."),
        ("Mr. Lee saw Paul. and left", "Mr. Lee saw Paul . and left"),
        ("``Hi'' -LRB- 👍🏽👨‍👩‍👧 -RRB-", "`` Hi '' -LRB- 👍🏽 👨‍👩‍👧 -RRB-"),
        ("Qu'a-t-il dit aujourd'hui de l’Océan ?", "Qu' a - t - il dit aujourd'hui de l’ Océan ?"),
        ("I didn't see Beyoncé\u200e at example.com.", "I did n't see Beyoncé at example.com ."),
        ("L'homme arriva.", "L' homme arriva ."),
        (
            "Gibt's die E-Mail, den Ein- und Ausgang, z. B. hier?",
            "Gibt 's die E-Mail , den Ein- und Ausgang , z. B. hier ?",
        ),
    ],
)
def test_tokens_follow_the_gold_conventions(text, tokens):
    assert from_line("t", text, None).tokens == tokens.split()
    decomposed = from_line("t", unicodedata.normalize("NFD", text).replace(" ", "\u00a0"), None)
    assert [unicodedata.normalize("NFC", token) for token in decomposed.tokens] == tokens.split()


def test_punctuation_follows_the_gold_corpora():
    marks = ["``", "''", "-LRB-", "«", "...", "$", "°", "&"]
    words = ["a", "3.5", "'s", "😀", "語", "U.S."]
    assert list(from_tokens("t", marks + words).punctuation) == [1] * len(marks) + [0] * len(words)


@pytest.mark.parametrize("marked", PROSE)
def test_sentences_are_found_in_any_layout(marked):
    expected = [sentence.strip() for sentence in marked.split("|")]
    text = marked.replace("| ", "").replace("|", "")
    assert sentences(text) == expected
    assert sentences("\n".join(expected)) == expected
    for width in (30, 41, 55, 72):
        assert sentences(textwrap.fill(text, width, break_on_hyphens=False)) == expected, width


@pytest.mark.parametrize("marked", PROSE)
def test_given_tokens_are_cut_where_their_text_would_be(marked):
    line = from_line("t", marked.replace("| ", "").replace("|", "").replace("[1]", ""), None)
    assert ready_to_parse(from_tokens("t", line.tokens), None).breaks == line.breaks


def test_lines_without_stops_stay_apart():
    lines = ["the cat sat on the mat today", "the dog ran to the park again", "we all went home after that"]
    assert sentences("\n".join(lines)) == lines
    lines = ["Chapter One", "It was a dark and stormy night, and the rain fell.", "No one came"]
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "text",
    [
        "A man is riding a horse.\nA woman is cutting an onion\nA dog is running in a field\nTwo kids are playing",
        "Chapter 1: The Long Road Home\nIt was a dark night.",
        "1. Open the door.\n2. Close the window.\n3. Sit down.",
        "Steps to take:\na) open the door\nb) close the window\nc) sit down.",
    ],
)
def test_lists_and_headings_keep_their_lines(text):
    assert sentences(text) == text.splitlines()


def test_a_wrapped_paragraph_needs_no_full_stop():
    assert (
        len(sentences("She opened the letter slowly and, looking round to see\nthat nobody was watching, read:")) == 1
    )


def test_a_passage_is_cut_at_its_blank_lines():
    assert from_line("t", "A Title\n\nKim left. Lee came\n\nMo ran", None).breaks == [2, 5, 7]


def test_a_wrong_language_is_overruled():
    for text in PROSE[:4]:
        assert len({tuple(from_line("t", text, lang).tokens) for lang in (None, "en", "de", "fr")}) == 1
    assert from_line("t", "E-Mail", "de").tokens == ["E-Mail"]


def test_names_never_repeat():
    names = [
        found.id for found in from_prose("t", numbered_lines("Go.\n\n" + "Go on.\n" * 1500 + "\nGo.\n" * 12), None)
    ]
    assert names[:2] == ["t_0000", "t_1000"]
    assert len(set(names)) == len(names) == 1513


def test_random_text_keeps_every_character_at_its_offset():
    generator = random.Random(0)
    bits = [
        *" \n\n\r\t\u00a0.!?\"'’-«»e\u0301😀語\x00\ufeff",
        "The ",
        "der ",
        "l'",
        "n't",
        "Mr. ",
        "3",
        ". ",
        "www.",
        "@",
    ]
    for _ in range(1500):
        text = "".join(generator.choices(bits, k=generator.randrange(40)))
        visible = [c for c in text if not c.isspace() and c not in "\x00\ufeff"]
        prose = [found.tokenise() for found in from_prose("t", numbered_lines(text), None)]
        assert all(sentence.tokens for sentence in prose)
        for found in (prose, [from_line("t", text, None)]):
            assert [c for sentence in found for token in sentence.tokens for c in token] == visible, repr(text)
            for sentence in found:
                assert [text[sentence.origin + a : sentence.origin + b] for a, b in sentence.offsets] == sentence.tokens
                assert not sentence.breaks or all(part.tokens for part in split_passage(sentence))


def test_limits_are_named():
    with pytest.raises(TupaError, match="limit is 5,000"):
        ready_to_parse(from_tokens("t", ["word"] * 5001), None)
    with pytest.raises(TupaError, match="limit is 4,096"):
        ready_to_parse(from_tokens("t", ["x" * 4097]), None)
    assert len(ready_to_parse(from_line("t", "It rained. " * 3000, None), None).breaks) == 2999
