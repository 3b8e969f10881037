"""Whether each of the cell's loops still turns. There is no clock here: the deadline is the watchdog's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._advanced: dict[str, bool] = {}  # of each loop that is at work, since the last whole round

    @contextmanager
    def expected(self, loop: str) -> Iterator[None]:
        with self._lock:
            self._advanced[loop] = True
        try:
            yield
        finally:
            with self._lock:
                del self._advanced[loop]

    def advance(self, loop: str) -> None:
        with self._lock:
            if loop in self._advanced:
                self._advanced[loop] = True

    def end_round(self) -> list[str]:
        """The loops that the round still waits for. If there are none, the next round begins."""
        with self._lock:
            late = [loop for loop, advanced in self._advanced.items() if not advanced]
            if not late:
                self._advanced = dict.fromkeys(self._advanced, False)
            return late
