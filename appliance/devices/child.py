"""A driver in a process of its own, because a vendor's library can hang or crash the one that it is in."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, Protocol

from appliance.faults import Cause, Fault

_TICK = 0.02
_LONGEST_HANG = 60


class Driver(Protocol):
    def tick(self) -> None:
        """Called between calls, and at least every 20 ms."""

    def close(self) -> None:
        """Called when the parent has gone, however it went."""


class Child:
    """The parent's end. `module` calls `host` when it is run. A child that fails raises `lost`."""

    def __init__(self, module: str, lost: Cause) -> None:
        self._lost = lost
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is for the parent, which stops the arm first
            )

    def call(self, method: str, *arguments: Any, timeout: float) -> Any:
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(timeout):
                self.kill()  # its late answer would be taken for that of the next call
                raise Fault(self._lost, f"no answer to {method} within {timeout:g} s")
            answer = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise Fault(self._lost, "the driver's process ended") from error
        if isinstance(answer, Fault):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()


def host(make_driver: Callable[..., Driver], lost: Cause) -> NoReturn:
    """The child's end. The first call, "open", makes the driver, and the others call its methods."""
    pipe = Connection(int(sys.argv[1]))
    driver: Driver | None = None
    with suppress(EOFError, OSError):
        while True:
            signal.alarm(_LONGEST_HANG)  # ends an orphan even if it hangs with the GIL held
            if pipe.poll(_TICK):
                method, arguments = pipe.recv()
                answer = None
                try:
                    if method == "open":
                        driver = make_driver(*arguments)
                    elif driver is None:
                        raise Fault(lost, "the driver could not be opened")
                    else:
                        answer = getattr(driver, method)(*arguments)
                except Fault as fault:
                    answer = fault
                except (RuntimeError, OSError) as error:  # what C++ exceptions become
                    answer = Fault(lost, " ".join(str(error).split()))
                pipe.send(answer)
            if driver:
                driver.tick()
    try:
        if driver:
            driver.close()
    finally:
        os._exit(0)  # the libraries' destructors are among the things that hang
