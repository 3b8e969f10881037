"""What systemd would hear, on a real notify socket."""

import socket
import threading
from contextlib import closing, contextmanager

import pytest

from appliance.config import CellConfig, ServiceSettings
from appliance.cycle.cell import Cell
from appliance.cycle.orders import Order
from appliance.cycle.progress import Progress
from appliance.devices.settings import ArmSettings
from appliance.plan import Reason
from appliance.service.notify import Notifier
from tests.cell_support import BoxPlanner, box, eventually, plugged_in
from train_sim.cell.service import Service, free_port
from train_sim.cell.virtual_cell import VirtualCell


@contextmanager
def manager(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(address.replace("@", "\0"))
        listener.settimeout(600)  # only keeps a failure from hanging the suite
        yield lambda: listener.recv(4096).decode()


def test_a_round_ends_when_every_loop_at_work_has_advanced():
    progress = Progress()
    with progress.expected("arm"):
        with progress.expected("cycle"):
            assert progress.end_round() == []
            progress.advance("arm")
            assert progress.end_round() == progress.end_round() == ["cycle"]
        assert progress.end_round() == []
        assert progress.end_round() == ["arm"]


def test_the_service_comes_up_without_its_devices_and_names_them(tmp_path):
    with VirtualCell() as cell:
        environment = cell.feed.environment() | {"NOTIFY_SOCKET": f"@gazepick-{cell.directory.name}"}
    config = CellConfig(
        arm=ArmSettings(address=cell.address),  # which is switched off by now
        service=ServiceSettings(port=free_port(), state_directory=tmp_path),
    )
    environment["WATCHDOG_USEC"] = "1000000"
    with manager(environment["NOTIFY_SOCKET"]) as hear, Service(config, environment) as service:
        while "READY=1" not in (message := hear()):
            assert "WATCHDOG" not in message
        missing = "not_ready: arm_unreachable, gripper_unreachable, camera_missing"
        eventually(lambda: hear() == f"STATUS={missing}\nWATCHDOG=1")
        service.process.terminate()
        eventually(lambda: "STOPPING=1" in hear())
        service.process.wait()


class WedgedPlanner(BoxPlanner):
    def __init__(self, config):
        super().__init__(config)
        self.reason, self.entered, self.freed = Reason.TOO_LITTLE_DEPTH, threading.Event(), threading.Event()

    def decide(self, points, **question):
        self.entered.set()
        self.freed.wait()
        return super().decide(points, **question)


@pytest.fixture
def virtual():
    with plugged_in(VirtualCell()) as cell:
        cell.restock([box()])
        yield cell


def test_the_pings_cease_while_the_cycle_is_wedged(virtual, monkeypatch, caplog):
    address, planner = str(virtual.directory / "notify"), WedgedPlanner(virtual.config())
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "1")  # so that every tick speaks
    with manager(address) as hear, closing(Cell(virtual.config(), {"box": planner})) as cell:
        notifier = Notifier(cell)

        def pings():
            notifier.tick()
            return "WATCHDOG=1" in hear()

        try:
            eventually(lambda: cell.status().state == "ready" and pings())
            cell.submit(Order(task="box", dry_run=True))
            eventually(planner.entered.is_set)
            eventually(lambda: cell.progress.end_round() == ["cycle"])  # all the other loops have turned
            assert not any(pings() for _ in range(20))
            assert [record.loops for record in caplog.records if record.msg == "no progress"][-1] == ["cycle"]
        finally:
            planner.freed.set()
        eventually(pings)
