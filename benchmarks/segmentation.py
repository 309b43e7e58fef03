"""How well raw text is cut into sentences and tokens. docs/text.md explains the tables.

    python benchmarks/segmentation.py CORPORA/{en-wiki,en-20k,de-20k,fr-20k}/test
    python benchmarks/segmentation.py --sentences SENTENCES
    python benchmarks/segmentation.py CORPORA/{en-wiki,de-20k,fr-20k}/dev --transcripts

The gold corpora keep no raw text, so it is rebuilt from their tokens by ordinary spacing rules.
"""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import random
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from tupa_fast import Graph, Parser, evaluate, read_graphs
from tupa_fast.graph import ORDINARY
from tupa_fast.scoring.metric import Counts
from tupa_fast.text.language import LANGUAGES
from tupa_fast.text.segment import from_prose, from_tokens, numbered_lines
from tupa_fast.training.alter import bare_words

Sentences = list[Sequence[str]]

_SENTENCES_PER_PARAGRAPH = 10
_SENTENCES_PER_TRANSCRIPT = 50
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


def wrap(text: str) -> str:
    return textwrap.fill(text, 72, break_long_words=False, break_on_hyphens=False)


def report_corpora(folders: Sequence[Path]) -> None:
    print("| Token F1 / sentence F1 | Paragraphs | Hard-wrapped | A sentence per line | Worst `--lang` | spaCy |")
    print("|---|---|---|---|---|---|")
    for folder in folders:
        language = folder.resolve().parent.name[:2]
        # A few gold sentences hold mis-decoded bytes, which no real text would.
        gold = [graph.tokens for graph in read_graphs(folder) if graph.text.isprintable()]
        paragraphs = [gold[i : i + _SENTENCES_PER_PARAGRAPH] for i in range(0, len(gold), _SENTENCES_PER_PARAGRAPH)]
        lines = [written(paragraph, language) for paragraph in paragraphs]
        flowing = [" ".join(paragraph) for paragraph in lines]
        wrapped = list(map(wrap, flowing))
        cells = [
            *(score(ours(None), texts, paragraphs) for texts in (flowing, wrapped, list(map("\n".join, lines)))),
            min(score(ours(other), flowing, paragraphs) for other in LANGUAGES if other != language),
            score(spacys(language), flowing, paragraphs),
        ]
        print(f"| {folder.resolve().parent.name} | {' | '.join(cells)} |")


def sentence_f1(text: str, gold: Sequence[str]) -> str:
    """A sentence is right if both its ends are."""
    guessed = [found.text for found in from_prose("", numbered_lines(text), None)]
    found, wanted = (spans("".join(sentence.split()) for sentence in side) for side in (guessed, gold))
    return f"{100 * Counts(len(found & wanted), len(found), len(wanted)).f1:.1f}"


def in_each_layout(path: Path) -> dict[str, str]:
    paragraphs = [paragraph.splitlines() for paragraph in path.read_text("utf-8").strip().split("\n\n")]
    flowing, lines = list(map(" ".join, paragraphs)), list(itertools.chain(*paragraphs))
    stopless = [re.sub(r"(?<=[^.])\.$", "", line) for line in lines]
    return {
        "Flowing paragraphs": sentence_f1("\n\n".join(flowing), lines),
        "Wrapped at 72 columns": sentence_f1("\n\n".join(map(wrap, flowing)), lines),
        "A sentence per line": sentence_f1("\n".join(lines), lines),
        "The same, without final full stops": sentence_f1("\n".join(stopless), stopless),
    }


def run_together(graphs: Sequence[Graph]) -> Graph:
    """One graph over the tokens of several, whose roots are merged."""
    tokens = [token for graph in graphs for token in graph.tokens]
    edges, kinds, first_token = [], [ORDINARY], 0
    for graph in graphs:
        first_unit = len(tokens) + len(kinds)
        own_tokens = range(first_token, first_token := first_token + len(graph.tokens))
        number = [*own_tokens, len(tokens), *range(first_unit, first_unit + len(graph.unit_kinds) - 1)]
        edges += [(number[parent], number[child], label, kind) for parent, child, label, kind in graph.labelled_edges()]
        kinds += graph.unit_kinds[1:]
    return Graph.build(from_tokens(graphs[0].id, tokens), edges, kinds)


def as_transcripts(parser: Parser, folder: Path) -> dict[str, str]:
    """The parser's labeled F1 on gold tokens without capitals or punctuation."""
    bare = [bare_words(graph, random.Random(0)) for graph in read_graphs(folder)]
    groups = [bare[i : i + _SENTENCES_PER_TRANSCRIPT] for i in range(0, len(bare), _SENTENCES_PER_TRANSCRIPT)]
    gold = list(map(run_together, groups))
    breaks = [list(itertools.accumulate(len(graph.tokens) for graph in group[:-1])) for group in groups]
    inputs = {
        "Given the gold sentences": [
            dataclasses.replace(graph.sentence, breaks=places) for graph, places in zip(gold, breaks, strict=True)
        ],
        "Run together, and cut by the splitter": [graph.sentence for graph in gold],
    }
    scores = {title: evaluate(parser.parse_many(sentences), gold) for title, sentences in inputs.items()}
    return {title: f"{100 * each.labeled.average.f1:.1f}" for title, each in scores.items()}


def print_table(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |")
    print("|---|" + "--:|" * len(columns))
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |")


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("folders", nargs="*", type=Path, help="gold folders, each inside one named LANG-...")
    options.add_argument("--sentences", type=Path, help="a folder with en.txt, de.txt and fr.txt, a sentence per line")
    options.add_argument("--transcripts", action="store_true", help="parse the gold folders as unpunctuated runs")
    arguments = options.parse_args()
    if not (arguments.folders or (arguments.sentences and not arguments.transcripts)):
        options.error("name some gold folders")
    if arguments.sentences:
        print_table("Sentence F1", {name: in_each_layout(arguments.sentences / f"{name}.txt") for name in LANGUAGES})
    if arguments.transcripts:
        parser = Parser()
        print_table(
            "Labeled F1", {each.resolve().parent.name: as_transcripts(parser, each) for each in arguments.folders}
        )
    elif arguments.folders:
        report_corpora(arguments.folders)


if __name__ == "__main__":
    main()
