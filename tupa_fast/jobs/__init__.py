"""Runs over files: parsing, converting and embedding, with safe output, shards and resuming."""
