"""The limits on input. Each is far above what real text needs; docs/corpora.md lists them."""

MAX_TOKEN_CHARACTERS = 4_096
MAX_SENTENCE_TOKENS = 5_000
MAX_LINE_CHARACTERS = 16_000_000
MAX_XML_BYTES = 64_000_000
MAX_XML_DEPTH = 32
