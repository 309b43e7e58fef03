"""Frozen embedders, whose vectors `embed` puts in a store."""
