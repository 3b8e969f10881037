"""Digital lines, on the Jetson's header or in the UR's control box. Levels are electrical: True is high."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import gpiod
from gpiod.line import Direction, Value

from appliance.devices.child import Child
from appliance.devices.device import Device, Link
from appliance.errors import describe
from appliance.faults import Cause, Fault

_STARTING_S = 15.0


class Lines(Device[Link]):
    """`inputs` are read, and `outputs` are driven, starting at the levels that it gives."""

    def __init__(self, inputs: list[int | str], outputs: dict[int | str, bool]) -> None:
        super().__init__()
        self._inputs, self._outputs = inputs, outputs

    def exchange(self, outputs: Mapping[int | str, bool]) -> dict[int | str, bool]:
        with self._using() as link:
            self._outputs.update(outputs)
            return dict(zip(self._inputs, self._exchange(link), strict=True))

    def _probe(self, link: Link) -> None:
        self._exchange(link)

    @abstractmethod
    def _exchange(self, link: Link) -> list[bool]: ...


class GpioLines(Lines[gpiod.LineRequest]):
    def __init__(self, chip: str, inputs: list[int | str], outputs: dict[int | str, bool]) -> None:
        super().__init__(inputs, outputs)
        self._chip = chip

    def _connect(self) -> gpiod.LineRequest:
        # No bias is asked for: a Jetson ignores it, so the wiring has the resistor.
        wanted = {line: gpiod.LineSettings(direction=Direction.INPUT) for line in self._inputs}
        for line, high in self._outputs.items():
            wanted[line] = gpiod.LineSettings(direction=Direction.OUTPUT, output_value=Value(int(high)))
        with self._as_fault():
            return gpiod.request_lines(self._chip, consumer="gazepick", config={**wanted})  # type: ignore[dict-item]

    def _open(self, link: gpiod.LineRequest) -> None:
        """Requested lines are ready."""

    def _exchange(self, link: gpiod.LineRequest) -> list[bool]:
        with self._as_fault():
            for line, high in self._outputs.items():
                link.set_value(line, Value(int(high)))
            return [link.get_value(line) is Value.ACTIVE for line in self._inputs]

    def _disconnect(self, link: gpiod.LineRequest) -> None:
        link.release()

    @contextmanager
    def _as_fault(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise Fault(Cause.PANEL_UNREACHABLE, f"{self._chip}: {describe(error)}") from error


class UrLines(Lines[Child]):
    """Not through the arm's link, which an open guard ends just when the button is needed."""

    def __init__(
        self, address: str, timeout: float, inputs: list[int | str], outputs: dict[int | str, bool]
    ) -> None:
        super().__init__(inputs, outputs)
        self._address, self._timeout = address, timeout

    def _connect(self) -> Child:
        return Child("appliance.devices.ur_io", Cause.PANEL_UNREACHABLE)

    def _open(self, link: Child) -> None:
        link.call("open", self._address, self._timeout, bool(self._outputs), timeout=_STARTING_S)

    def _exchange(self, link: Child) -> list[bool]:
        return link.call("exchange", self._inputs, self._outputs, timeout=2 * self._timeout)

    def _disconnect(self, link: Child) -> None:
        link.kill()
