"""The characters that the rules for sentences, lines and tokens agree on."""

QUOTES = "\"'“”„‘’‚«»‹›`"
SPACED_STOPS = ".!?…"
"""They end a sentence only before a space."""
UNSPACED_STOPS = "。！？؟।"
STOP_TOKENS = frozenset((*SPACED_STOPS, *UNSPACED_STOPS, "..."))
