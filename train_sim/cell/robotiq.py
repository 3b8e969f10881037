"""A Robotiq 2F-85 behind the socket of its URCap."""

from asyncio import StreamReader, StreamWriter
from collections.abc import Callable

import numpy as np

from train_sim.physics import World

URCAP_PORT = 63352

_COUNTS = (3, 230)  # what POS reads, open and closed
_SPEEDS, _FORCES = (0.02, 0.15), (20.0, 235.0)
_RESET, _ACTIVATING, _ACTIVE = 0, 1, 3  # STA
_MOVING, _CONTACT_OPENING, _CONTACT_CLOSING, _ARRIVED = range(4)  # OBJ
_NOT_ACTIVATED = 7  # FLT
_STALL_S = 0.06  # fingers that stand still for this long have stopped
_NEAR = 0.001


class Robotiq:
    def __init__(self, world: World, stroke: float, on_command: Callable[[bool], None]) -> None:
        """`on_command` is told whether the fingers now let go of something."""
        self.world, self._stroke, self._on_command = world, stroke, on_command
        self.registers = {"ACT": 0, "GTO": 0, "ATR": 0, "SPE": 0, "FOR": 0, "PRE": 0, "STA": _RESET, "FLT": 0}
        self.activations = 0
        self._goal = stroke
        self._sweep: list[float] = []  # what is left of an activation
        self._still_for = _STALL_S

    @property
    def moving(self) -> bool:
        return self._still_for < _STALL_S

    @property
    def closing(self) -> bool:
        return self._goal < self.world.opening - _NEAR

    def open_in(self, world: World) -> None:
        """Moves to another world, whose hand is open."""
        self.world, self._goal, self._still_for = world, self._stroke, _STALL_S

    def advance(self, seconds: float) -> None:
        """After the physics has."""
        self._still_for = 0.0 if self.world.fingers_moving else self._still_for + seconds
        if not self.moving and self.registers["STA"] == _ACTIVATING:
            if self._sweep:
                self.drive(self._sweep.pop())
            else:
                self.registers["STA"] = _ACTIVE

    def drive(self, opening: float) -> None:
        force = float(np.interp(self.registers["FOR"], (0, 255), _FORCES))
        self.world.grip(opening, force, float(np.interp(self.registers["SPE"], (0, 255), _SPEEDS)))
        self._on_command(self.closing and not self.moving and opening > self.world.opening)
        self._goal, self._still_for = opening, 0.0

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        async for line in reader:
            match line.decode().split():
                case ["GET", name]:
                    writer.write(f"{name} {self._get(name)}\n".encode())
                case ["SET", *pairs]:
                    self._set(dict(zip(pairs[::2], map(int, pairs[1::2]), strict=True)))
                    writer.write(b"ack")

    def _get(self, name: str) -> str:
        opening = self.world.opening
        if name == "POS":
            return str(round(np.interp(opening, (0, self._stroke), _COUNTS[::-1])))
        if name == "OBJ":
            stopped = _CONTACT_OPENING if opening < self._goal - _NEAR else _ARRIVED
            return str(_MOVING if self.moving else _CONTACT_CLOSING if self.closing else stopped)
        digits = {"PRE": 3, "FLT": 2}.get(name, 1)
        return f"{self.registers[name]:0{digits}}" if name in self.registers else "?"

    def _set(self, values: dict[str, int]) -> None:
        registers = self.registers
        registers.update({"PRE" if name == "POS" else name: value for name, value in values.items()})
        if not registers["ACT"]:
            registers.update(STA=_RESET, FLT=_NOT_ACTIVATED if values.get("GTO") else 0)
        elif registers["STA"] == _RESET:
            registers.update(STA=_ACTIVATING, FLT=0, SPE=255)
            self.activations += 1
            self._sweep = [self._stroke, 0.0]
            self.drive(self._stroke)
        elif registers["STA"] == _ACTIVE and registers["GTO"] and not registers["FLT"]:
            self.drive(float(np.interp(registers["PRE"], _COUNTS, (self._stroke, 0))))
