"""The ports of a UR controller that ur_rtde uses: RTDE, the dashboard and the script port."""

import struct
from asyncio import Event, StreamReader, StreamWriter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from train_sim.cell.controller import Controller

DASHBOARD_PORT, SCRIPT_PORT, RTDE_PORT = 29999, 30003, 30004

_HEADER = struct.Struct(">HB")
_FORMATS = {"DOUBLE": "d", "VECTOR6D": "6d", "INT32": "i", "UINT32": "I", "UINT64": "Q", "UINT8": "B"}
_TYPES = {
    "timestamp": "DOUBLE",
    **dict.fromkeys(("actual_q", "actual_qd", "actual_TCP_pose"), "VECTOR6D"),
    **dict.fromkeys(("robot_mode", "safety_mode"), "INT32"),
    **dict.fromkeys(("runtime_state", "robot_status_bits", "safety_status_bits"), "UINT32"),
    **{f"{way}_int_register_{index}": "INT32" for way in ("input", "output") for index in range(48)},
    **{f"{way}_double_register_{index}": "DOUBLE" for way in ("input", "output") for index in range(48)},
    "actual_digital_input_bits": "UINT64",
    **{
        f"{bank}_digital_output{part}": "UINT8"
        for bank in ("standard", "configurable", "tool")
        for part in ("", "_mask")
    },
    **dict.fromkeys(("standard_analog_output_mask", "standard_analog_output_type"), "UINT8"),
    **dict.fromkeys(
        ("standard_analog_output_0", "standard_analog_output_1", "speed_slider_fraction"), "DOUBLE"
    ),
    "speed_slider_mask": "UINT32",
    "external_force_torque": "VECTOR6D",
}
_END_OF_SCRIPT = b"\nend\n"  # the only one that is not indented
_LONGEST_BACKLOG = 1 << 16  # a client that does not read misses states


@dataclass(eq=False)
class _Client:
    writer: StreamWriter
    outputs: list[str] = field(default_factory=list)
    recipes: list[list[str]] = field(default_factory=list)  # of inputs, numbered from 1 on each connection
    started: bool = False

    def send(self, kind: str, payload: bytes) -> None:
        self.writer.write(_HEADER.pack(_HEADER.size + len(payload), ord(kind)) + payload)


class UrPorts:
    def __init__(self, controller: Controller, on_command: Callable[[], None]) -> None:
        self._controller, self._on_command = controller, on_command
        self._clients: set[_Client] = set()
        self._audible = Event()
        self._audible.set()
        self.claimed_by_plc = False  # the input registers

    def silence(self, silent: bool) -> None:
        """As a cable that is pulled: nothing gets through either way, and no socket closes."""
        (self._audible.clear if silent else self._audible.set)()

    def hang_up(self) -> None:
        for client in self._clients:
            client.writer.transport.abort()

    def publish(self) -> None:
        if not self._audible.is_set():
            return
        outputs = self._controller.outputs()
        for client in self._clients:
            transport = client.writer.transport
            if (
                client.started
                and not transport.is_closing()
                and transport.get_write_buffer_size() < _LONGEST_BACKLOG
            ):
                values = [value for name in client.outputs for value in _flat(outputs.get(name, 0))]
                client.send("U", b"\x01" + struct.pack(_format(client.outputs), *values))

    async def rtde(self, reader: StreamReader, writer: StreamWriter) -> None:
        client = _Client(writer)
        self._clients.add(client)
        try:
            while True:
                size, kind = _HEADER.unpack(await reader.readexactly(_HEADER.size))
                payload = await reader.readexactly(size - _HEADER.size)
                await self._audible.wait()
                if chr(kind) != "U":
                    client.send(chr(kind), self._set_up(client, chr(kind), payload))
                    continue
                if payload[0] > len(client.recipes):  # ur_rtde, going on while it reconnects
                    continue
                names = client.recipes[payload[0] - 1]
                values = struct.unpack_from(_format(names), payload, 1)
                if self._controller.write_inputs(dict(zip(names, values, strict=False))):
                    self.publish()
                self._on_command()
        finally:
            self._clients.remove(client)

    async def dashboard(self, reader: StreamReader, writer: StreamWriter) -> None:
        await self._audible.wait()
        writer.write(b"Connected: Universal Robots Dashboard Server\n")
        async for line in reader:
            await self._audible.wait()
            writer.write(f"{self._answer(line.decode().strip())}\n".encode())

    async def script(self, reader: StreamReader, writer: StreamWriter) -> None:
        while True:
            await reader.readuntil(_END_OF_SCRIPT)
            await self._audible.wait()
            self._controller.start_program()
            self.publish()

    def _set_up(self, client: _Client, kind: str, payload: bytes) -> bytes:
        match kind:
            case "v":
                return struct.pack(">4I", *self._controller.version)
            case "O":
                client.outputs = _names(payload[8:])  # after the frequency
                return b"\x01" + _type_names(client.outputs, set())
            case "I":
                others = [other for other in self._clients if other is not client]
                taken = {name for other in others for recipe in other.recipes for name in recipe}
                if self.claimed_by_plc:
                    taken |= {name for name in _TYPES if name.startswith("input_")}
                client.recipes.append(_names(payload))
                return bytes([len(client.recipes)]) + _type_names(client.recipes[-1], taken)
            case "S" | "P":
                client.started = kind == "S"
        return b"\x01"

    def _answer(self, request: str) -> str:
        controller = self._controller
        match request:
            case "PolyscopeVersion":
                return f"URSoftware {'.'.join(map(str, controller.version))} (Jan 01 2024)"
            case "get serial number":
                return "20245500001"
            case "is in remote control":
                return str(controller.remote).lower()
            case "stop" if controller.remote:
                controller.stop_program()
                self.publish()
                return "Stopped"
            case "stop":
                return "Failed to execute: stop"
        return f"could not understand: '{request}'"


def _names(text: bytes) -> list[str]:
    return text.decode().rstrip(",").split(",")


def _type_names(names: list[str], taken: set[str]) -> bytes:
    return ",".join("IN_USE" if name in taken else _TYPES.get(name, "NOT_FOUND") for name in names).encode()


def _format(names: list[str]) -> str:
    return ">" + "".join(_FORMATS[_TYPES[name]] for name in names)


def _flat(value: float | np.ndarray) -> list[float]:
    return value.tolist() if isinstance(value, np.ndarray) else [value]
