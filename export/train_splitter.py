"""Train the sentence splitter on paragraphs that are made of the lines of TEXT, which docs/data.md describes.

    python export/train_splitter.py TEXT tupa_fast/models/splitter.npz

It needs the `train` extra, and takes about five minutes on one core.
"""

from __future__ import annotations

import argparse
import itertools
import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import splitter_words as lists
import torch
from numpy.typing import NDArray
from splitter_paragraphs import ParagraphMaker
from splitter_sentences import SentenceMaker, tokens_of
from torch import Tensor, nn

from tupa_fast._splitter import CASINGS, LANGUAGES, SIZES, Lexicon, key_of
from tupa_fast.formats.paths import find_sources
from tupa_fast.text.splitter import FORMAT

Corpora = Mapping[tuple[str, bool], Sequence[str]]
"""Lines, by their language and by whether they are of the modern text."""

SHARES = {
    ("en", False): 14, ("en", True): 32, ("de", False): 12, ("de", True): 16, ("fr", False): 12, ("fr", True): 14,
}  # fmt: skip
PARAGRAPHS_PER_ROUND = 10_000
BATCH = 2048
LEARNING_RATES = (0.01, 0.003)  # of the tables, and of the layers after them
WORD_DROPOUT = 0.1
ABBREVIATIONS = (lists.TITLES, lists.REFERENCES, lists.CONNECTIVES, lists.CLOSERS, lists.UNITS)
COUNT_OF_AN_ABBREVIATION = 100  # enough for a vector of its own

_INNER_STOP = re.compile(r"(\w+)( ?[.!?](?:[^\w\s,;]*\s)+[^\w\s]*)(?=(\w))")
_OFTEN_LAST = {"etc", "usw", "no", "No", "art", "I", "a", "in", "min"}
_INNER_EMOTICON = re.compile(r"(?:[:;]-?[()DP]|[\u2600-\u27bf\U0001f300-\U0001faff])\W*\s[A-Z]")


def is_one_sentence(line: str, is_modern: bool, abbreviations: set[str]) -> bool:
    """Whether a line seems to hold one sentence. Some hold more, and would teach that a stop ends none."""
    for word, marks, following in _INNER_STOP.findall(line):
        is_short = len(word) == 1 or (word.isdigit() and len(word) < 4) or word in abbreviations
        if marks.rstrip() == "." and is_short and not (following.isupper() and word in _OFTEN_LAST):
            continue
        # In edited text, a small letter shows that the sentence goes on. In chat it does so only after dots or quotes.
        if following.isupper() or marks.rstrip() == "." or (is_modern and re.fullmatch(r"[!?]+ ", marks)):
            return False
    return not _INNER_EMOTICON.search(line)


def abbreviated_words(language: str) -> set[str]:
    """The words in a language's lists of abbreviations, without their last stop."""
    return {word.strip(".,") for words in ABBREVIATIONS for word in re.split(r"[\s_]+", words[language])}


def read_corpora(folder: Path) -> Corpora:
    """The usable lines of TEXT."""
    corpora = {}
    for language, is_modern in SHARES:
        pattern = f"{'modern/' * is_modern}{language}.txt*"
        (source,) = find_sources(sorted(folder.glob(pattern)) or folder / pattern, ["text"])
        known = abbreviated_words(language)
        lines = (line.text.strip() for line in source.lines())
        corpora[language, is_modern] = [line for line in lines if line and is_one_sentence(line, is_modern, known)]
    return corpora


def count_words(corpora: Corpora) -> tuple[dict[str, Counter[str]], Counter[str]]:
    """The words of each language, and those that follow a small word or a comma, where capitals mean something."""
    counts: dict[str, Counter[str]] = {language: Counter() for language in LANGUAGES}
    inner: Counter[str] = Counter()
    for (language, _), lines in corpora.items():
        for line in lines:
            tokens = tokens_of(line, "fr")  # the splitter itself reads any language by the French rules
            counts[language].update(tokens)
            inner.update(token for before, token in itertools.pairwise(tokens) if before.islower() or before == ",")
    return counts, inner


def make_lexicon(counts: Mapping[str, Counter[str]], inner: Counter[str]) -> dict[str, NDArray[Any]]:
    """The arrays of a `Lexicon`."""
    keys = {
        word: key_of(word.rstrip("."))
        for language in counts.values()
        for word in language
        if word[-1:].isalnum() or word[0].isalnum()
    }
    rows = {key: row for row, key in enumerate(dict.fromkeys(keys.values()))}
    by_language, by_case = np.zeros((len(rows), len(LANGUAGES))), np.zeros((len(rows), 2))
    for word, key in keys.items():
        by_language[rows[key]] += [counts[language][word] for language in LANGUAGES]
        by_case[rows[key], int(word[0].isupper())] += inner[word]
    rates = by_language / by_language.sum(0)
    kept = np.argsort(-rates.sum(1), kind="stable")
    kept = kept[by_language.sum(1)[kept] > 1][: SIZES["lexicon"]]
    capitalised = (by_case[:, 1] + 0.25) / (by_case.sum(1) + 0.5)
    casings = np.select(
        [capitalised < 0.15, capitalised > 0.85], [CASINGS["lower"], CASINGS["capitalised"]], CASINGS["either"]
    )
    # A name says nothing of the language around it, but German nouns do.
    leader = rates.argmax(1)
    is_telling = (rates.max(1) > 0.85 * rates.sum(1)) & ((capitalised < 0.5) | (leader == LANGUAGES.index("de")))
    return {
        "keys": np.array(list(rows), np.uint32)[kept],
        "casings": casings.astype(np.uint8)[kept],
        "languages": np.where(is_telling, leader, len(LANGUAGES)).astype(np.uint8)[kept],
    }


class Network(nn.Module):
    """The twin of csrc/text/gap_network.pxd: vectors for the words and cues around a gap, then two small layers."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(SIZES["word_rows"], SIZES["word_width"])
        self.suffixes = nn.Embedding(SIZES["suffix_rows"], SIZES["word_width"])
        self.cues = nn.EmbeddingBag(SIZES["cue_rows"], SIZES["hidden"], mode="sum")
        self.context = nn.Linear(SIZES["words"] * SIZES["word_width"], SIZES["hidden"], bias=False)
        self.inner = nn.Linear(SIZES["hidden"], SIZES["inner"])
        self.output = nn.Linear(SIZES["inner"], 1)
        self.activation = nn.LeakyReLU(1 / 8)
        for table in (self.words, self.suffixes, self.cues):
            nn.init.normal_(table.weight, std=0.02)

    def forward(self, features: Tensor) -> Tensor:
        """Logits [gaps] for features [gaps, words + suffixes + cues]."""
        words, suffixes, cues = features.split([SIZES["words"], SIZES["words"], SIZES["cues"]], 1)
        if self.training:
            words = words * (torch.rand(words.shape) > WORD_DROPOUT)
        hidden = self.cues(cues) + self.context((self.words(words) + self.suffixes(suffixes)).flatten(1))
        logits: Tensor = self.output(self.activation(self.inner(self.activation(hidden))))[:, 0]
        return logits

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The arrays of a `Splitter`, with the three tables in 8 bits."""
        weights = {name: value.numpy() for name, value in self.state_dict().items()}
        word_scale = max(abs(weights["words.weight"]).max(), abs(weights["suffixes.weight"]).max()) / np.float32(127)
        cue_scales = abs(weights["cues.weight"]).max(0) / np.float32(127)
        return {
            "words": (weights["words.weight"] / word_scale).round().astype(np.int8),
            "suffixes": (weights["suffixes.weight"] / word_scale).round().astype(np.int8),
            "cues": (weights["cues.weight"] / cue_scales).round().astype(np.int8),
            "cue_scales": cue_scales,
            "context": np.ascontiguousarray(weights["context.weight"].T * word_scale),
            "inner": np.ascontiguousarray(np.vstack([weights["inner.weight"].T, weights["inner.bias"]])),
            "output": np.append(weights["output.weight"], weights["output.bias"]),
        }


def batches(makers: Sequence[ParagraphMaker], lexicon: Lexicon, paragraphs: int) -> Iterator[tuple[Tensor, Tensor]]:
    """The shuffled examples of so many fresh paragraphs."""
    chosen = makers[0].generator.choices(makers, list(SHARES.values()), k=paragraphs)
    rows, answers = zip(*(lexicon.examples(*maker.paragraph()) for maker in chosen), strict=True)
    labels = np.frombuffer(b"".join(answers), np.uint8)
    features = np.frombuffer(b"".join(rows), np.uint16).reshape(len(labels), -1)
    for places in torch.randperm(len(labels)).tensor_split(len(labels) // BATCH + 1):
        yield torch.from_numpy(features[places].astype(np.int64)), torch.from_numpy(labels[places].astype(np.float32))


def train(makers: Sequence[ParagraphMaker], lexicon: Lexicon, paragraphs: int) -> Network:
    """A network that has seen each of so many paragraphs once."""
    network = Network()
    tables = [network.words.weight, network.suffixes.weight, network.cues.weight]
    layers = [*network.context.parameters(), *network.inner.parameters(), *network.output.parameters()]
    groups: list[dict[str, Any]] = [{"params": tables}, {"params": layers}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.04, eps=1e-6, fused=True)
    for done in range(0, paragraphs, PARAGRAPHS_PER_ROUND):
        for group, rate in zip(optimiser.param_groups, LEARNING_RATES, strict=True):
            group["lr"] = rate * (1 - done / paragraphs)
        losses = []
        for features, labels in batches(makers, lexicon, min(PARAGRAPHS_PER_ROUND, paragraphs - done)):
            loss = nn.functional.binary_cross_entropy_with_logits(network(features), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        print(f"from paragraph {done:,}: {len(losses)} batches, loss {np.mean(losses):.4f}", flush=True)
    return network


def main() -> None:
    """Train a splitter and write its file."""
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("text", type=Path)
    options.add_argument("output", type=Path)
    options.add_argument("--paragraphs", type=int, default=800_000)
    arguments = options.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's averages for rare rows would otherwise slow every step
    generator = random.Random(0)

    corpora = read_corpora(arguments.text)
    counts, inner = count_words(corpora)
    names = [
        word
        for word in counts["en"]
        if word in inner and word.istitle() and word.isalpha() and word.lower() not in inner
    ]
    for language, words in counts.items():
        words.update(dict.fromkeys(sorted(abbreviated_words(language)), COUNT_OF_AN_ABBREVIATION))
    lexicon = make_lexicon(counts, inner)
    makers = [
        ParagraphMaker(SentenceMaker(language, lines, names or ["Kim"], generator), is_modern)
        for (language, is_modern), lines in corpora.items()
    ]
    network = train(makers, Lexicon(**lexicon), arguments.paragraphs)
    arrays: dict[str, Any] = {"format": FORMAT, **lexicon, **network.arrays()}
    with arguments.output.open("wb") as file:
        np.savez(file, **arrays)
    print(f"wrote {arguments.output}")


if __name__ == "__main__":
    main()
