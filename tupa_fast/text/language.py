"""The languages whose conventions tokens can follow. The model itself needs no language tag."""

from tupa_fast._splitter import LANGUAGES

__all__ = ["LANGUAGES"]
