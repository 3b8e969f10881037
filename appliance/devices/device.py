"""What the devices share: one user at a time, and a new connection after any fault."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, TypeAlias, TypeVar

from appliance.faults import Cause, Fault

Link = TypeVar("Link")
Watch: TypeAlias = Callable[[], None]  # called all through a motion, and raises a Fault to end it


def pause(watch: Watch) -> None:
    """Between two polls of a device."""
    time.sleep(0.004)
    watch()


class Device(ABC, Generic[Link]):
    def __init__(self) -> None:
        self.fault: Fault | None = Fault(Cause.STARTING)
        self._link: Link | None = None
        self._lock = threading.RLock()

    def check(self) -> Fault | None:
        """Connects if need be, and says what is wrong. It never moves anything."""
        with self._lock, suppress(Fault), self._dropping_on_fault():
            if self._link is None:
                self._link = self._connect()
                self._open(self._link)
            self._probe(self._link)
            self.fault = None
        return self.fault

    def close(self) -> None:
        with self._lock:
            self.fault = self.fault or Fault(Cause.STARTING)
            link, self._link = self._link, None
            if link is not None:
                self._disconnect(link)

    @contextmanager
    def _using(self) -> Iterator[Link]:
        if fault := self.fault:  # before the lock, which a slow attempt to connect may hold
            raise fault.with_traceback(None)
        with self._lock, self._dropping_on_fault():
            if self._link is None:
                raise self.fault or Fault(Cause.STARTING)
            yield self._link

    @contextmanager
    def _dropping_on_fault(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            self.fault = fault
            self.close()
            raise

    @abstractmethod
    def _connect(self) -> Link: ...

    @abstractmethod
    def _open(self, link: Link) -> None:
        """Readies a new link."""

    @abstractmethod
    def _probe(self, link: Link) -> None:
        """Raises a Fault unless the device could be used now."""

    @abstractmethod
    def _disconnect(self, link: Link) -> None: ...
