"""The transition system and its features, over the compiled core."""
