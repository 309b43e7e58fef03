"""Made-up English, for a benchmark that has no corpus. Its sentences are about as long as those of real prose."""

from __future__ import annotations

import random

_WORDS = {
    "name": "Kim|Lee|Anna|Omar|Mrs. Okafor|the mayor|our neighbour|her brother|they|she|he|we",
    "adjective": "old|small|heavy|unfinished|red|famous|quiet|expensive|broken|northern|wooden|remarkable",
    "noun": "ship|letter|bridge|garden|engine|report|painting|school|contract|road|festival|telescope|kitchen|map",
    "verb": "saw|repaired|sold|described|did not find|had built|wanted to visit|will open|photographed|paid for",
    "place": "in Lisbon|near the harbour|at the station|on the hill|behind the library|across the river",
    "time": "yesterday|in 1990|after the war|every morning|three weeks later|before the rain began",
    "link": ", and|, but| because|, although| when|; then| so that",
}
_CHOICES = {kind: words.split("|") for kind, words in _WORDS.items()}


def made_up_lines(count: int) -> list[str]:
    """A sentence per line, the same on every run."""
    generator = random.Random(0)

    def word(kind: str, chance: float = 1) -> list[str]:
        return [generator.choice(_CHOICES[kind])] if generator.random() < chance else []

    def clause() -> str:
        thing = ["the", *word("adjective", 0.5), *word("noun")]
        return " ".join([*word("name"), *word("verb"), *thing, *word("place", 0.5), *word("time", 0.4)])

    def sentence() -> str:
        text = clause()
        while link := word("link", 0.6):
            text += f"{link[0]} {clause()}"
        return f"{text[0].upper()}{text[1:]}."

    return [sentence() for _ in range(count)]
