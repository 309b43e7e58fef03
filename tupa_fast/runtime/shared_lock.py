"""A readers-writer lock, with which one thread can have a device to itself."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator


class SharedLock:
    """A lock that many threads can share, or one can hold alone."""

    def __init__(self) -> None:
        self._entrance = threading.Lock()
        self._changed = threading.Condition()
        self._sharing = 0

    @contextlib.contextmanager
    def shared(self) -> Iterator[None]:
        """Hold the lock along with other threads."""
        with self._entrance, self._changed:
            self._sharing += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharing -= 1
                self._changed.notify_all()

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Hold the lock alone, once those who share it have left. No thread can join them meanwhile."""
        with self._entrance:
            with self._changed:
                self._changed.wait_for(lambda: not self._sharing)
            yield
