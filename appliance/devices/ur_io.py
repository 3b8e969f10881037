"""The driver of the UR's digital inputs and outputs, in a child process. It cannot move the arm."""

import time

from rtde_io import RTDEIOInterface
from rtde_receive import RTDEReceiveInterface

from appliance.devices.child import host
from appliance.faults import Cause, Fault


class UrIoDriver:
    def __init__(self, address: str, timeout: float, drives_outputs: bool) -> None:
        self._timeout = timeout
        variables = ["timestamp", "actual_digital_input_bits"]
        self._receive = RTDEReceiveInterface(address, 125.0, variables, rt_priority=-1)
        self._io = RTDEIOInterface(address) if drives_outputs else None  # it claims all outputs
        self._driven: dict[int, bool] = {}

    def exchange(self, inputs: list[int], outputs: dict[int, bool]) -> list[bool]:
        if self._io:
            for pin, high in outputs.items() - self._driven.items():
                self._io.setStandardDigitalOut(pin, high)
            self._driven = outputs
        # Without a link the getters go on returning the last values, so only a new packet counts.
        timestamp, deadline = self._receive.getTimestamp(), time.monotonic() + self._timeout
        while self._receive.getTimestamp() == timestamp:
            if time.monotonic() > deadline or not self._receive.isConnected():
                raise Fault(Cause.PANEL_UNREACHABLE, "the controller went silent")
            time.sleep(0.002)
        bits = self._receive.getActualDigitalInputBits()
        return [bool(bits >> pin & 1) for pin in inputs]

    def tick(self) -> None:
        """It has no watchdog to feed."""

    def close(self) -> None:
        """The outputs stay as they are."""


if __name__ == "__main__":
    host(UrIoDriver, Cause.PANEL_UNREACHABLE)
