"""From tokens to what a source of token vectors reads."""
