"""From raw text to sentences and tokens like those of the gold corpora."""
