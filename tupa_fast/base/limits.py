"""The limits on input. Each is far above what real text needs; docs/corpora.md lists them."""

from tupa_fast.base.errors import TupaError

MAX_TOKEN_CHARACTERS = 4_096
MAX_SENTENCE_TOKENS = 5_000  # the splitter cuts any long run of ordinary words well before this
MAX_WRITTEN_GRAPH_TOKENS = 100_000  # with ordinary words, such a graph just fits the next two limits
MAX_LINE_CHARACTERS = 16_000_000
MAX_XML_BYTES = 64_000_000
MAX_XML_DEPTH = 32


def check_sentence_length(tokens: int) -> None:
    """Refuse a sentence of more tokens than the parser takes."""
    if tokens > MAX_SENTENCE_TOKENS:
        raise TupaError(f"a sentence has too many tokens; the limit is {MAX_SENTENCE_TOKENS:,}")
