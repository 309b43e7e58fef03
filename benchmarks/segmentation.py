"""Token and sentence F1 of reading raw text, against the gold corpora, beside spaCy's blank pipelines.

    python benchmarks/segmentation.py CORPORA/{en-wiki,en-20k,de-20k,fr-20k}/test

The corpora keep no raw text, so it is rebuilt from their tokens by ordinary spacing rules.
"""

from __future__ import annotations

import argparse
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tupa_fast import read_graphs
from tupa_fast.scoring.metric import Counts
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_prose, numbered_lines

Sentences = list[Sequence[str]]

_SENTENCES_PER_PARAGRAPH = 10
_JOINS_LEFT = re.compile(r"[,.)\]%°]|\.\.\.|(?i:['’](?:s|m|d|ll|re|ve)?|n't)")
_HIGH_MARKS = frozenset(";:!?")  # French puts a space before these


def written(sentences: Sentences, language: str) -> list[str]:
    """Each sentence of one paragraph as it would be typed."""
    opening, closing = {"de": ("»", "«"), "en": ("“", "”")}.get(language, ("", ""))
    lines = []
    is_quoting = False
    for tokens in sentences:
        line, joins_right = "", True
        for before, token in zip(("", *tokens), tokens, strict=False):
            is_hyphen = token == "/" or (token == "-" and language != "de" and before[-1:].isalnum())
            if token == '"':
                is_quoting = not is_quoting
            joins_left = (
                is_hyphen
                or _JOINS_LEFT.fullmatch(token)
                or token == closing
                or (token in _HIGH_MARKS and language != "fr")
                or (token == '"' and not is_quoting)
            )
            line += token if joins_right or joins_left else " " + token
            is_elided = language == "fr" and token.endswith("'")
            joins_right = (
                is_hyphen or is_elided or token in ("(", "[", "$", "£", opening) or (token == '"' and is_quoting)
            )
        lines.append(line)
    return lines


def ours(language: str | None) -> Callable[[str], Sentences]:
    return lambda text: [found.tokenise().tokens for found in from_prose("", numbered_lines(text), language)]


def spacys(language: str) -> Callable[[str], Sentences]:
    import spacy

    nlp = spacy.blank(language)
    nlp.add_pipe("sentencizer")
    return lambda text: [[token.text for token in sentence if not token.is_space] for sentence in nlp(text).sents]


def spans(pieces: Iterable[str]) -> set[tuple[int, int]]:
    """Offsets that leave white space out, so that layouts compare."""
    found, start = set(), 0
    for piece in pieces:
        found.add((start, start := start + len(piece)))
    return found


def score(segment: Callable[[str], Sentences], texts: Sequence[str], paragraphs: Sequence[Sentences]) -> str:
    tokens, sentences = Counts(), Counts()
    for text, gold in zip(texts, paragraphs, strict=True):
        both = segment(text), gold
        found, wanted = (spans(token for sentence in side for token in sentence) for side in both)
        tokens += Counts(len(found & wanted), len(found), len(wanted))
        found, wanted = (spans(map("".join, side)) for side in both)
        sentences += Counts(len(found & wanted), len(found), len(wanted))
    return f"{100 * tokens.f1:.1f} / {100 * sentences.f1:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="gold folders, each inside one named LANG-...")
    folders = parser.parse_args().folders
    print("| Token F1 / sentence F1 | Paragraphs | Hard-wrapped | A sentence per line | Worst `--lang` | spaCy |")
    print("|---|---|---|---|---|---|")
    for folder in folders:
        language = folder.resolve().parent.name[:2]
        # A few gold sentences hold mis-decoded bytes, which no real text would.
        gold = [graph.tokens for graph in read_graphs(folder) if graph.text.isprintable()]
        paragraphs = [gold[i : i + _SENTENCES_PER_PARAGRAPH] for i in range(0, len(gold), _SENTENCES_PER_PARAGRAPH)]
        lines = [written(paragraph, language) for paragraph in paragraphs]
        flowing = [" ".join(paragraph) for paragraph in lines]
        wrapped = [textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False) for text in flowing]
        cells = [
            *(score(ours(None), texts, paragraphs) for texts in (flowing, wrapped, list(map("\n".join, lines)))),
            min(score(ours(other), flowing, paragraphs) for other in LANGUAGES if other != language),
            score(spacys(language), flowing, paragraphs),
        ]
        print(f"| {folder.resolve().parent.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
