"""Tells systemd that the service is ready, what it lacks, and that its loops still turn: see sd_notify(3)."""

import logging
import os
import socket
import time
from contextlib import suppress

from appliance.cycle.cell import Cell
from appliance.cycle.status import Status

_LONGEST_PERIOD_S = 1.0
_USUAL_WATCHDOG_S = 90.0
_log = logging.getLogger(__name__)


class Notifier:
    """Silent unless systemd started the process."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._watchdog_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 or _USUAL_WATCHDOG_S
        self._told_at = self._fed_at = time.monotonic()
        self._ready = self._warned = False

    def tick(self) -> None:
        """For the loop that answers REST, so that the pings vouch for that too."""
        now = time.monotonic()
        if not self._address or now - self._told_at < min(self._watchdog_s / 10, _LONGEST_PERIOD_S):
            return
        self._told_at = now
        if not self._cell.warmed_up.is_set():  # it can take minutes, and the watchdog starts with READY
            self._send("STATUS=starting: compiling the kernels")
            return
        lines = [f"STATUS={_summary(self._cell.status())}"]
        if not self._ready:
            lines.append("READY=1")
            self._fed_at = now
        if self._has_progressed(now):
            lines.append("WATCHDOG=1")
        self._ready |= self._send(*lines)

    def stopping(self) -> None:
        if self._address:
            self._send("STOPPING=1", "STATUS=stopping the arm")

    def _has_progressed(self, now: float) -> bool:
        if not (late := self._cell.progress.end_round()):
            self._fed_at, self._warned = now, False
        elif now - self._fed_at > self._watchdog_s / 2 and not self._warned:
            _log.error("no progress", extra={"loops": late})
            self._warned = True
        return not late

    def _send(self, *lines: str) -> bool:
        """It never waits: a stop may be next on this loop."""
        address = f"\0{self._address[1:]}" if self._address.startswith("@") else self._address
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, address)
            return True
        return False


def _summary(status: Status) -> str:
    troubles = status.fault, *(device.fault for device in status.devices.values())
    causes = ", ".join(dict.fromkeys(trouble.cause.value for trouble in troubles if trouble))
    return f"{status.state.value}: {causes}" if causes else status.state.value
