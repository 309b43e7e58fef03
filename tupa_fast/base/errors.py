"""How the library tells users that something is wrong: one exception, and one logger for warnings."""

import logging

log = logging.getLogger("tupa_fast")
"""It warns of input that was left out or skipped, and of gold in another scheme than the guess."""


class TupaError(ValueError):
    """Bad input, a bad model or a bad setting. The message is one line that names the cause."""


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"
