import pytest

from tupa_fast import TupaError
from tupa_fast.formats.conllu import read_sentence
from tupa_fast.text.segment import numbered_lines


def read(*rows, comments=""):
    """Each row is an ID and a form, and may go on with a part of speech, a head and a relation."""
    lines = []
    for row in rows:
        number, form, tag, head, relation = [*row.split("|"), "_", "_", "_"][:5]
        lines.append("\t".join([number, form, "_", tag, tag, "_", head, relation, "_", "_\n"]))
    return read_sentence(list(numbered_lines(comments + "".join(lines))), "1")


def test_a_row_may_be_repeated_for_each_remote_parent():
    sentence = read("1|Kim|X|2|A", "1|Kim|X|4|A*", "2|sat|X|0|H", "3|and|X|2|L", "4|ate|X|2|H")
    assert (sentence.tokens, sentence.syntax.heads) == (["Kim", "sat", "and", "ate"], [1, 0, -1, -2])


def test_one_number_for_two_forms_is_refused():
    with pytest.raises(TupaError, match="expected token 2 on line 2"):
        read("1|Yes", "1|No")


def test_the_ucca_corporas_files_give_token_types():
    sentence = read("1|A|Word", "2|&|Word", "3||Punctuation", "4|.|Punctuation", comments="# format = ucca\n")
    assert (sentence.tokens, sentence.punctuation) == (["A", "&", "", "."], b"\0\0\1\1")


def test_a_multiword_token_is_cut_if_its_words_spell_it():
    sentence = read(
        "1-2|Don't", "1|Do|AUX|3|aux", "2|n't|PART|3|advmod", "3|go|VERB|0|root", comments="# text = Don't go\n"
    )
    assert (sentence.tokens, sentence.offsets) == (["Do", "n't", "go"], [(0, 2), (2, 5), (6, 8)])
    assert sentence.syntax.heads == [2, 1, 0]
    assert read("1-2|du", "1|de", "2|le", "3-4|zum", "3|zu", "4|dem").tokens == ["du", "zum"]


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f"])
def test_a_form_with_spaces_gives_a_token_for_each_part(space):
    sentence = read(f"1|4{space}500|NUM|2|nummod", "2|ans|NOUN|0|root", comments=f"# text = 4{space}500 ans\n")
    assert (sentence.tokens, sentence.offsets) == (["4", "500", "ans"], [(0, 1), (2, 5), (6, 9)])
    assert sentence.syntax.heads == [2, -1, 0]
