"""The rig behind its sockets, on a loopback address of its own, in a thread of its own."""

import asyncio
import random
import socket
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import TypeAlias, TypeVar

import numpy as np

from appliance.calibration.result import Calibration, TableSeen
from appliance.config import CellConfig, ServiceSettings
from appliance.devices.settings import PRODUCTION_SPEEDS, ArmSettings, CameraSettings, GripperSettings
from appliance.errors import InputError
from appliance.hand import ROBOTIQ_2F85, Hand
from appliance.motion.settings import RobotSettings
from train_sim.cell.cameras import MODELS, SERIAL, Model
from train_sim.cell.controller import Safety
from train_sim.cell.feed import Feed
from train_sim.cell.infrared import Print
from train_sim.cell.nan_answers import FLAG_VARIABLE
from train_sim.cell.rig import TICK, Rig
from train_sim.cell.robotiq import URCAP_PORT
from train_sim.cell.ur_ports import DASHBOARD_PORT, RTDE_PORT, SCRIPT_PORT, UrPorts
from train_sim.physics import PAD_FRICTION
from train_sim.sensor import Sensor
from train_sim.shapes.shape import Thing

_DROP_POSE = (0.3, 0.47, 0.35, np.pi, 0.0, 0.0)
_SENSOR = Sensor(scale=0.5)
_PUBLISH_S, _IDLE_PUBLISH_S = 0.008, 0.04
_PATIENCE_S = 10.0  # a simulator shares its cores, and can be silent for longer than a robot is
_LONGEST_SCRIPT = 1 << 20

_Result = TypeVar("_Result")
_Handler: TypeAlias = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


class VirtualCell:
    """A context manager. Other threads reach the rig through `call` and `when`."""

    def __init__(
        self,
        robot: RobotSettings | None = None,
        seed: int = 0,
        pace: float | None = None,
        camera: Model = MODELS["D435"],
        hand: Hand = ROBOTIQ_2F85,
        pad_friction: float = PAD_FRICTION,
    ) -> None:
        self.pace = pace  # the rig's seconds in one of the wall's; None for as many as can be
        self._woken = asyncio.Event()
        self._rig = Rig(robot or RobotSettings(), hand, _SENSOR, seed, self._woken.set, camera, pad_friction)
        self.ports = UrPorts(self._rig.controller, self._wake_if_moving)
        self._triggers: list[tuple[Callable[[Rig], object], Callable[[Rig], object]]] = []
        self._connections: set[asyncio.StreamWriter] = set()
        self._closing = False
        self._rig.depth()  # compiles the sensor now, and not while a driver waits

    def __enter__(self) -> "VirtualCell":
        self._directory = tempfile.TemporaryDirectory(prefix="gazepick-")
        self.directory = Path(self._directory.name)
        self.address, listeners = _claim_address((RTDE_PORT, DASHBOARD_PORT, SCRIPT_PORT, URCAP_PORT))
        self.nan_flag = self.directory / "nan"  # while it exists, the networks of a `Service` answer NaN
        rig = self._rig
        self.feed = Feed(self.directory / "camera", rig.model.description(), rig.depth, rig.infrared)
        listeners.append(socket.create_server(str(self.feed.path), family=socket.AF_UNIX))
        started = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=(self._serve(listeners, started),), daemon=True
        )
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._thread.join()
        self._directory.cleanup()

    def config(self, port: int = 8080, embedded_by: tuple[str, ...] = ()) -> CellConfig:
        """The cell.toml that describes this cell."""
        width, height = _SENSOR.size
        return CellConfig(
            robot=RobotSettings(**dict(self._rig.robot)),  # with every key set, as once it is calibrated
            hand=self._rig.hand,
            drop_pose=_DROP_POSE,
            arm=ArmSettings(address=self.address, watchdog_s=_PATIENCE_S, timeout_s=_PATIENCE_S),
            gripper=GripperSettings(speed=1.0, timeout_s=_PATIENCE_S),
            camera=CameraSettings(width=width, height=height, timeout_s=_PATIENCE_S),
            speeds=PRODUCTION_SPEEDS,
            service=ServiceSettings(
                port=port, state_directory=self.directory / "state", embedded_by=embedded_by
            ),
        )

    def true_calibration(self) -> Calibration:
        """What a flawless `gazepick calibrate` would find now."""
        return Calibration(
            made=datetime.now(timezone.utc),
            camera_serial=SERIAL,
            camera_pose=self._rig.robot.camera_pose,
            inverse_depth_bias=self._rig.model.inverse_depth_bias,
            tables=(TableSeen(camera=(0, 0, 0), table=(0, 0, 0, 0, 0, 0)),),
        )

    def environment(self) -> dict[str, str]:
        """For a service's process."""
        return self.feed.environment() | {FLAG_VARIABLE: str(self.nan_flag)}

    def call(self, action: Callable[[Rig], _Result]) -> _Result:
        """Between two ticks."""

        async def act() -> _Result:
            self._woken.set()
            return action(self._rig)

        return asyncio.run_coroutine_threadsafe(act(), self._loop).result()

    def when(self, condition: Callable[[Rig], object], action: Callable[[Rig], object]) -> None:
        """Once, after the first tick that meets the condition: exact however fast the cell runs."""
        self.call(lambda _: self._triggers.append((condition, action)))

    def forget_triggers(self) -> None:
        self.call(lambda _: self._triggers.clear())

    def restock(self, things: Sequence[Thing], board: Print | None = None) -> None:
        """As a person would: frees the arm, takes it home, empties the hand and lays the table."""

        def restock(rig: Rig) -> None:
            rig.controller.set_safety(Safety.NORMAL)
            rig.controller.joints = np.array(rig.robot.home)
            rig.lay_out(things, board)

        self.call(restock)

    def hang_up(self) -> None:
        """Drops every connection. For an action of `call` or `when`."""
        for writer in self._connections:
            writer.transport.abort()

    async def _serve(self, listeners: list[socket.socket], started: threading.Event) -> None:
        self._loop, ports = asyncio.get_running_loop(), self.ports
        handlers = ports.rtde, ports.dashboard, ports.script, self._rig.gripper.serve, self.feed.serve
        servers = [
            await asyncio.start_server(partial(self._attend, handler), sock=listener, limit=_LONGEST_SCRIPT)
            for handler, listener in zip(handlers, listeners, strict=True)
        ]
        started.set()
        try:
            await self._keep_time()
        finally:
            for server in servers:
                server.close()
            self.hang_up()

    async def _attend(
        self, handler: _Handler, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._connections.add(writer)
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, ConnectionError):
            await handler(reader, writer)
        self._connections.remove(writer)
        writer.close()

    async def _keep_time(self) -> None:
        """Physics runs only while something moves. At rest, the controller's clock follows the wall's."""
        rig, published, ticked = self._rig, 0.0, 0.0
        while not self._closing:
            now = time.monotonic()
            rig.controller.check_watchdog()
            if rig.busy:
                period = TICK / self.pace if self.pace else 0.0
                if now >= ticked + period:
                    rig.tick()
                    self._fire_triggers()
                    ticked = max(ticked + period, now - period)
                await asyncio.sleep(min(ticked + period - time.monotonic(), _IDLE_PUBLISH_S))
            else:
                self._woken.clear()
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), _IDLE_PUBLISH_S)
                rig.controller.timestamp += time.monotonic() - now
            if time.monotonic() - published > _PUBLISH_S or not rig.busy:
                self.ports.publish()
                published = time.monotonic()

    def _fire_triggers(self) -> None:
        for trigger in [trigger for trigger in self._triggers if trigger[0](self._rig)]:
            self._triggers.remove(trigger)
            trigger[1](self._rig)

    def _wake_if_moving(self) -> None:
        if self._rig.controller.moving:
            self._woken.set()


def _claim_address(ports: Sequence[int]) -> tuple[str, list[socket.socket]]:
    """A UR's ports are fixed, so cells differ in their address. ur_rtde treats 127.0.0.1 specially."""
    for last in random.sample(range(2, 255), 253):
        address = f"127.0.0.{last}"
        with suppress(OSError), ExitStack() as opened:
            listeners = [opened.enter_context(socket.create_server((address, port))) for port in ports]
            opened.pop_all()
            return address, listeners
    raise InputError(f"no loopback address has the ports {', '.join(map(str, ports))} free")
