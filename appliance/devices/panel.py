"""The button, the lamp and the guard's switch, on whichever lines they are wired to."""

import time
from contextlib import suppress
from enum import Enum
from math import inf
from typing import Any

from appliance.devices.button import Button, Gesture
from appliance.devices.lines import GpioLines, Lines, UrLines
from appliance.devices.settings import ArmSettings, PanelSettings, Pin
from appliance.faults import Cause, Fault

_BLINK_S = 0.5


class Lamp(Enum):
    OFF = "off"
    BLINKING = "blinking"
    STEADY = "steady"


class Panel:
    """One thread polls it, and any may look at it."""

    def __init__(self, settings: PanelSettings, arm: ArmSettings) -> None:
        self._settings, self._timeout = settings, arm.timeout_s
        self._guard_closed_at = -inf
        self.button = Button()
        self.lines: dict[str, Lines[Any]] = {}
        if any(wiring := self._wiring("gpio")):
            self.lines["gpio"] = GpioLines(settings.chip, *wiring)
        if any(wiring := self._wiring("ur_io")) and arm.address:
            self.lines["ur_io"] = UrLines(arm.address, arm.timeout_s, *wiring)

    @property
    def guard(self) -> dict[str, Fault | None]:
        """As one more device, if there is a switch. It is open unless it was seen closed just now."""
        if self._settings.guard is None:
            return {}
        closed = time.monotonic() - self._guard_closed_at < self._timeout
        return {"guard": None if closed else Fault(Cause.GUARD_OPEN)}

    def poll(self, lamp: Lamp) -> Gesture | None:
        now, pin = time.monotonic(), self._settings.lamp
        lit = lamp is Lamp.STEADY or (lamp is Lamp.BLINKING and now % (2 * _BLINK_S) < _BLINK_S)
        levels: dict[str, dict[int | str, bool]] = {}
        for bank, lines in self.lines.items():
            with suppress(Fault):  # the device keeps it, and its inputs stay unknown
                levels[bank] = lines.exchange(
                    {pin.line: lit != pin.active_low} if pin and pin.bank == bank else {}
                )

        def active(pin: Pin | None) -> bool | None:
            return levels[pin.bank][pin.line] != pin.active_low if pin and pin.bank in levels else None

        self._guard_closed_at = now if active(self._settings.guard) else -inf
        return self.button.read(active(self._settings.button), now)

    def _wiring(self, bank: str) -> tuple[list[int | str], dict[int | str, bool]]:
        """The inputs, and the outputs with their levels when off."""
        button, guard, lamp = self._settings.button, self._settings.guard, self._settings.lamp
        inputs = [pin.line for pin in (button, guard) if pin and pin.bank == bank]
        return inputs, {lamp.line: lamp.active_low} if lamp and lamp.bank == bank else {}
