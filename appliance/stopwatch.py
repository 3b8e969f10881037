"""Times the stages of a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self._started = perf_counter()
        self._seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self._seconds[stage] = self._seconds.get(stage, 0.0) + perf_counter() - start

    def read(self) -> dict[str, float]:
        """In milliseconds: each stage, and the total so far."""
        seconds = self._seconds | {"total": perf_counter() - self._started}
        return {stage: round(1000 * time, 2) for stage, time in seconds.items()}
