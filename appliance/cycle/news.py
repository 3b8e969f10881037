"""What has happened in the cell, for whoever listens: the stream, the webhook, the metrics and the log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

from pydantic import BaseModel

Kind: TypeAlias = Literal[
    "job_started",
    "job_ended",
    "cycle_started",
    "cycle_planned",
    "cycle_ended",
    "help_opened",
    "help_attended",
    "help_resolved",
]


class Event(NamedTuple):
    kind: Kind
    data: BaseModel


Listener: TypeAlias = Callable[[Event], None]


class News:
    """A listener is called in the teller's thread, perhaps under the cell's lock. It must only take note."""

    def __init__(self) -> None:
        self._listeners: list[Listener] = []

    def tell(self, kind: Kind, data: BaseModel) -> None:
        for listener in self._listeners.copy():
            listener(Event(kind, data))

    def listen(self, listener: Listener) -> None:
        self._listeners.append(listener)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        self.listen(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)
