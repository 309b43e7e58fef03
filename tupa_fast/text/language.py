"""The languages whose conventions tokens can follow. The model itself needs no language tag."""

from tupa_fast._splitter import LANGUAGES
from tupa_fast.base.errors import TupaError

__all__ = ["LANGUAGES", "check_language"]


def check_language(lang: str | None) -> None:
    """Refuse a language that is not one of ours. None leaves it to be guessed."""
    if lang not in (None, *LANGUAGES):
        raise TupaError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}")
