"""Where the bundled splitter ends sentences."""

import itertools
import random
import re
import textwrap

import numpy as np
import pytest

from tupa_fast import TupaError
from tupa_fast.text import prose
from tupa_fast.text.segment import from_line, from_prose, from_tokens, numbered_lines, ready_to_parse
from tupa_fast.text.splitter import BUNDLED, load_splitter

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
    "Das Essen war gut u. Service auch.",
    "he left. | she stayed.",
    "你好。|再见。",
    "We waited an hour. | (Nobody told us why.) | The train never came.",
    "We list the errors in Tab. 1 and discuss them below.",
    "The proof is in Ch. 5 and App. B of the book.",
    "Mehr dazu steht in Kapitel 7. | Dort gibt es auch Beispiele.",
    "Wir wohnen im EG. | Die Nachbarn wohnen oben.",
    "Nous avons raté le vol. | Le suivant part demain.",
    "The mill burned down.[citation needed] | A school stands there now.",
    'Elle cria : " Attention ! " | Le chien recula.',
    "Loved the soup! :) | We will be back.",
    'We heard "Run! Run! Run!" on the radio.',
    "Das Essen war sehr lecker | Wir kommen gerne wieder",
    "Où sont nos valises ? | - On les gardera à l'hôtel. | - Très bien.",
]
SUBJECTS = ["The old farmer", "My younger sister", "A tired nurse", "Our new teacher", "The city council", "Nobody"]
ACTS = ["bought a small boat", "painted the kitchen door", "found the missing letter", "opened a second shop"]
SETTINGS = ["near the harbour", "after the long winter", "without asking anyone", "on a rainy morning in March"]
ENDS = ["last year", "once again", "as we had hoped", "for a friend"]


def stopless(count):
    generator = random.Random(0)
    lines = [" ".join(parts) for parts in itertools.product(SUBJECTS, ACTS, SETTINGS, ENDS)]
    return generator.choices([line for line in lines if 60 <= len(line) <= 80], k=count)


def sentences(text):
    return [" ".join(found.text.split()) for found in from_prose("t", numbered_lines(text), None)]


@pytest.mark.parametrize("marked", PROSE)
def test_sentences_are_found_in_any_layout(marked):
    expected = [sentence.strip() for sentence in marked.split("|")]
    text = marked.replace("| ", "").replace("|", "")
    assert sentences(text) == expected
    assert sentences("\n".join(expected)) == expected
    for width in (30, 41, 55, 72):
        assert sentences(textwrap.fill(text, width, break_on_hyphens=False)) == expected, width


@pytest.mark.parametrize(
    "marked",
    [
        "Mr. Lee came home . | He was tired . | Why did he leave ? | Nobody knows .",
        "Am 3 . Mai kam Dr. Müller . | Sie sah mich .",
        "M. Dupont est là . | Elle part à l' école .",
    ],
)
def test_given_tokens_have_their_breaks_found(marked):
    lengths = [len(sentence.split()) for sentence in marked.split("|")]
    sentence = ready_to_parse(from_tokens("t", marked.replace("|", "").split()))
    assert sentence.breaks == list(itertools.accumulate(lengths[:-1]))


@pytest.mark.parametrize(
    "text",
    [
        "the cat sat on the mat today\nthe dog ran to the park again\nwe all went home after that",
        "Chapter One\nIt was a dark and stormy night, and the rain fell.\nNo one came",
        "A man is riding a horse.\nA woman is cutting an onion\nA dog is running in a field\nTwo kids are playing",
        "Chapter 1: The Long Road Home\nIt was a dark night.",
        "1. Open the door.\n2. Close the window.\n3. Sit down.",
        "Steps to take:\na) open the door\nb) close the window\nc) sit down.",
        "thanks for the photos\nI will look at them tonight\nsounds great\nsee you at the office\nok",
        "Council approves the housing plan after a week of protests\n"
        "U.N. envoy visits the southern coast region after the flood\n"
        "Carmaker recalls a new model with a faulty brake and sensor\n"
        "Heat wave closes schools in dozens of towns across the north",
    ],
)
def test_lists_headlines_and_chat_keep_their_lines(text):
    assert sentences(text) == text.splitlines()


def test_lines_of_like_length_without_stops_stay_apart():
    lines = stopless(1500)
    assert sentences("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "marked",
    [
        "Das Essen war gut und der Service sehr freundlich.|Wir kommen gerne wieder.",
        "The food was great.|We will come back.",
        "C'était très bon.|Nous reviendrons.",
        "He left in 1999.|She stayed.",
        "I met Mr.Smith in St.Louis to talk about Node.JS today.",
    ],
)
def test_a_missing_space_after_a_stop_is_forgiven(marked):
    assert sentences(marked.replace("|", "")) == marked.split("|")


def test_a_title_needs_no_quotation_marks():
    for text in (
        "Elle a joué dans la comédie Retour vers le futur, en 1997.",
        "He starred in the crime drama Wag the Dog, opposite Tom Hanks.",
    ):
        assert sentences(text) == [text]


def test_a_wrapped_paragraph_needs_no_full_stop():
    text = "She opened the letter slowly and, looking round to see\nthat nobody was watching, read:"
    assert len(sentences(text)) == 1


def test_a_transcript_is_cut_at_its_likeliest_places():
    said = [
        "i think we should leave early",
        "what do you want to eat",
        "it was a very long day",
        "we have no time left",
    ]
    said += ["can you send me the address", "i do not know where he lives", "thank you for coming"]
    lines = random.Random(0).choices(said, k=1000)
    text = " ".join(lines)
    wanted = set(itertools.accumulate(len(line.split()) for line in lines))
    for sentence in (from_line("t", text, None), from_tokens("t", text.split())):
        breaks = set(ready_to_parse(sentence).breaks)
        assert 2 * len(breaks & wanted) / (len(breaks) + len(wanted)) > 0.7


def test_a_run_with_no_likely_end_is_still_cut():
    words = random.Random(0).choices(["red", "green", "old", "wooden", "small", "heavy"], k=6000)
    assert max(len(sentence.split()) for sentence in sentences(" ".join(words))) < 1000


def test_a_passage_is_cut_at_its_blank_lines():
    assert from_line("t", "A Title\n\nKim left. Lee came\n\nMo ran", None).breaks == [2, 5, 7]


def test_a_paragraph_separator_ends_a_paragraph():
    text = "We saw the\u2029old house, and\nwhere she lived\u2029\u2029It fell"
    found = [(each.id, each.line, each.origin) for each in from_prose("t", numbered_lines(text), None)]
    assert found == [("t_0000", 1, 0), ("t_1000", 1, 11), ("t_2000", 2, 43)]


def test_names_never_repeat():
    text = "Go.\n\n" + "Go on.\n" * 1500 + "\nGo.\n" * 12
    names = [found.id for found in from_prose("t", numbered_lines(text), None)]
    assert names[:2] == ["t_0000", "t_1000"]
    assert len(set(names)) == len(names) == 1513


@pytest.mark.parametrize("block", [3_001, 20_000])
def test_cuts_do_not_depend_on_how_the_text_is_read(block, monkeypatch):
    marked = " ".join(random.Random(0).choices(PROSE, k=300)).replace("| ", "").replace("|", "")
    bare = re.sub(r"[^\w ]", "", marked).lower()
    text = "\n".join([textwrap.fill(marked, 60), *stopless(200), bare, marked, textwrap.fill(bare, 72)])
    assert len(text) < prose.BLOCK
    whole = list(from_prose("t", numbered_lines(text), None))
    assert all(text.startswith(each.text, each.origin) for each in whole)
    assert all(each.line == 1 + text.count("\n", 0, each.origin) for each in whole)
    monkeypatch.setattr(prose, "BLOCK", block)
    assert list(from_prose("t", numbered_lines(text), None)) == whole


def test_a_stretch_of_white_space_loses_no_text():
    for spaces in (140_000, 290_000, 440_000):
        assert sentences("Kim left." + " " * spaces + "Lee stayed.") == ["Kim left.", "Lee stayed."]


def test_an_endless_paragraph_is_answered_as_it_comes():
    lines = (prose.Line(number, 0, "It rained all day.\n") for number in itertools.count(1))
    assert [found.line for found in itertools.islice(from_prose("t", lines, None), 3)] == [1, 2, 3]


def test_a_splitter_of_another_format_is_refused(tmp_path):
    assert BUNDLED.stat().st_size <= 2_000_000
    with np.load(BUNDLED) as file:
        np.savez(tmp_path / "later.npz", **{**file, "format": 2})
    with pytest.raises(TupaError, match="format 2"):
        load_splitter(tmp_path / "later.npz")
