"""A Robotiq two-finger gripper, through the socket of its URCap."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from appliance.devices.device import Device, Watch, pause
from appliance.devices.settings import GripperSettings
from appliance.errors import describe
from appliance.faults import Cause, Fault

_RESET, _ACTIVE = 0, 3  # STA
_MOVING, _CONTACT_CLOSING = 0, 2  # OBJ
_HARMLESS_FAULTS = (0, 5, 7)  # FLT: none, and two ways of saying "not yet activated"
_LONGEST_MOVE_S = 15.0  # activation, or the whole stroke at the least speed, takes about five
_MOST_SHORTFALL = 0.01
_THINNEST = 0.001  # pads that meet with some force can report contact
_DEACTIVATED = "it lost its activation"


@dataclass(frozen=True)
class Grip:
    width: float
    holding: bool  # whether something stopped the fingers as they closed
    moving: bool


class Gripper(Device[socket.socket]):
    def __init__(self, address: str, settings: GripperSettings, stroke: float) -> None:
        super().__init__()
        self._address, self._settings, self._stroke = address, settings, stroke
        self._counts = settings.open_count, settings.closed_count
        self._was_active = False
        self.last_grip = Grip(stroke, holding=False, moving=False)  # each check renews it

    def activate(self, watch: Watch) -> None:
        """Not when active already: the fingers sweep their whole travel, and would drop a part."""
        if self._get("STA") != _ACTIVE:
            self._set(ACT=0, ATR=0)
            self._until(lambda: self._get("STA") == _RESET, watch)
            self._set(ACT=1)
            self._until(lambda: self._get("STA") == _ACTIVE, watch)

    def grip(self) -> Grip:
        with self._using() as link:
            if not self._read_grip(link):
                raise Fault(Cause.GRIPPER_FAULT, _DEACTIVATED)
            return self.last_grip

    def holds_part(self) -> bool:
        """Unlike `grip`, it may be asked before the first activation."""
        with self._using() as link:
            self._probe(link)
        return self.last_grip.holding

    def open_to(self, opening: float, watch: Watch) -> Grip:
        grip = self._move(
            int(np.interp(opening, (0.0, self._stroke), self._counts[::-1])), self._settings.force, watch
        )
        if abs(grip.width - opening) > _MOST_SHORTFALL:  # the arm would drag whatever is in the way
            raise Fault(Cause.GRIPPER_FAULT, f"the fingers are blocked at {1000 * grip.width:.0f} mm")
        return grip

    def grasp(self, watch: Watch, force: float | None = None) -> Grip:
        return self._move(255, self._settings.force if force is None else force, watch)

    def _move(self, count: int, force: float, watch: Watch) -> Grip:
        watch()
        self._set(POS=count, SPE=round(255 * self._settings.speed), FOR=round(255 * force), GTO=1)
        # Until the request is echoed, OBJ still speaks of the last move.
        self._until(lambda: self._get("PRE") == count and self._get("OBJ") != _MOVING, watch)
        return self.grip()

    def _until(self, done: Callable[[], bool], watch: Watch) -> None:
        deadline = time.monotonic() + _LONGEST_MOVE_S + self._settings.timeout_s
        while not done():
            if time.monotonic() > deadline:
                raise Fault(Cause.GRIPPER_FAULT, "the fingers did not finish moving")
            pause(watch)

    def _get(self, name: str) -> int:
        with self._using() as link:
            return _read(link, name)

    def _set(self, **values: int) -> None:
        request = "SET " + " ".join(f"{name} {value}" for name, value in values.items())
        with self._using() as link:
            _ask(link, request, ending=b"ack")

    def _connect(self) -> socket.socket:
        try:
            return socket.create_connection((self._address, self._settings.port), self._settings.timeout_s)
        except OSError as error:
            raise Fault(Cause.GRIPPER_UNREACHABLE, describe(error)) from error

    def _open(self, link: socket.socket) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def _probe(self, link: socket.socket) -> None:
        if (code := _read(link, "FLT")) not in _HARMLESS_FAULTS:
            raise Fault(Cause.GRIPPER_FAULT, f"its fault code is {code}")
        was_active = self._was_active
        # With a part in the hand the fault lasts: the next order would activate it, and drop the part.
        if not self._read_grip(link) and (was_active or self.last_grip.holding):
            raise Fault(Cause.GRIPPER_FAULT, _DEACTIVATED)

    def _read_grip(self, link: socket.socket) -> bool:
        """Whether it is active. Otherwise it knows nothing of its fingers."""
        outcome, count = _read(link, "OBJ"), _read(link, "POS")
        self._was_active = _read(link, "STA") == _ACTIVE  # last, so that it vouches for the others
        if self._was_active:
            width = float(np.interp(count, self._counts, (self._stroke, 0.0)))
            self.last_grip = Grip(
                width, outcome == _CONTACT_CLOSING and width > _THINNEST, outcome == _MOVING
            )
        return self._was_active

    def _disconnect(self, link: socket.socket) -> None:
        link.close()  # the gripper keeps its grip


def _read(link: socket.socket, name: str) -> int:
    reply = _ask(link, f"GET {name}", ending=b"\n")
    echo, _, value = reply.partition(" ")
    if echo != name or not value.isdecimal():  # it is "?" while the URCap sees no gripper
        raise Fault(Cause.GRIPPER_UNREACHABLE, f"the answer to GET {name} was {reply[:40]!r}")
    return int(value)


def _ask(link: socket.socket, request: str, ending: bytes) -> str:
    reply = b""
    try:
        link.sendall(f"{request}\n".encode())
        while not reply.endswith(ending):
            if len(reply) > 256 or not (more := link.recv(256)):
                raise Fault(Cause.GRIPPER_UNREACHABLE, f"no proper answer to {request}")
            reply += more
    except OSError as error:
        raise Fault(Cause.GRIPPER_UNREACHABLE, describe(error)) from error
    return reply.decode("ascii", "replace").strip()
