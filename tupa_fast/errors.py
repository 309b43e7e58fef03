"""The one exception that users are meant to see."""


class TupaError(ValueError):
    """Bad input, a bad model or a bad setting. The message is one line that names the cause."""
