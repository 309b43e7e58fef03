"""Undoing the capitals of headlines and shouted words, which an encoder would take for names."""

from __future__ import annotations

from collections.abc import Callable, Sequence

# The words that English leaves small in a headline. German and French have no title case.
_MINOR_WORDS = frozenset({
    "a", "an", "the", "and", "but", "or", "nor", "as", "at", "by", "for", "from", "in", "into", "of", "off", "on",
    "over", "to", "up", "via", "vs", "with", "n't", "n’t",
})  # fmt: skip
_FEWEST_CAPITALS = 3  # fewer are more likely a name


def lower_case_headline(tokens: Sequence[str]) -> Sequence[str]:
    """A headline is lower-cased, which costs less accuracy than guessing at its names."""
    for token in tokens:
        if token[:1].islower() and token not in _MINOR_WORDS:
            return tokens
    if sum(token[:1].isupper() for token in tokens) < _FEWEST_CAPITALS:
        return tokens
    return [token if token.startswith("-") else token.lower() for token in tokens]  # -LRB- is a bracket


def truecase_word(token: str, pieces: Callable[[str], Sequence[int]]) -> str:
    """A word in capitals takes the form with the fewest pieces, which leaves a known acronym alone."""
    if not (token.isupper() and token.isalpha()):
        return token
    return min(token, token.lower(), token.capitalize(), key=lambda form: len(pieces(form)))
