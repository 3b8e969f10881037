"""A real `gazepick serve` process with the mugs bundle that ships."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from appliance.errors import InputError
from tests.cell_support import box, eventually
from train_sim.cell.controller import Program
from train_sim.cell.demo import demo
from train_sim.cell.service import Service, free_port
from train_sim.cell.trial import run_scenes
from train_sim.cell.virtual_cell import VirtualCell


def parents():
    """Of every live process."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            state, parent = path.read_text().rpartition(") ")[2].split()[:2]
            if state != "Z":
                found[int(path.parent.name)] = int(parent)
    return found


def descendants(pid):
    children = [child for child, parent in parents().items() if parent == pid]
    return children + [descendant for child in children for descendant in descendants(child)]


def is_alive(pid):
    return pid in parents()


def test_mugs_are_stood_upright_by_the_judgement_of_physics():
    outcomes = list(run_scenes("mugs", None, None, episodes=5, seed=0, model="ur5e"))
    assert any(outcome.success and outcome.status == "placed" for outcome in outcomes)
    assert not any(outcome.contacts for outcome in outcomes)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_service_that_ends_in_a_move_stops_the_arm_and_remembers(ending):
    with VirtualCell(pace=0.02) as cell:
        cell.restock([box()])
        config, environment = cell.config(free_port()), cell.feed.environment()
        cell.call(lambda rig: rig.gripper.registers.update(ACT=1, STA=3))
        with Service(config, environment) as service:
            service.pick_place(task="mugs", request_id="cut short", wait=False)
            eventually(lambda: cell.call(lambda rig: rig.controller.moving))
            children = descendants(service.process.pid)
            service.process.send_signal(ending)
            service.process.wait()
            eventually(lambda: not any(map(is_alive, children)))
            assert len(children) == 2
        assert cell.call(lambda rig: rig.controller.program) is Program.STOPPED
        with Service(config, environment) as service:
            assert service.status()["state"] == "fault"
            assert service.pick_place(task="mugs", request_id="cut short").reason == "interrupted"
        assert cell.call(lambda rig: rig.controller.moves) == 1


def test_the_demo_picks_prints_a_curl_line_that_works_and_leaves_nothing_behind():
    code = f"import sys; from {demo.__module__} import demo; demo('mugs', {free_port()}, 0, 1); "
    code += "sys.exit('torch' in sys.modules)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = []
            while not (line := process.stdout.readline()).startswith("curl"):
                assert line, lines
                lines.append(line)
            assert sum("The physics saw" in line for line in lines) == 1
            looking = line.replace('"mugs"', '"mugs", "dry_run": true')  # a whole pick is slow in real time
            direct = os.environ | {"no_proxy": "127.0.0.1"}
            answer = json.loads(subprocess.check_output(looking, shell=True, env=direct))
            assert answer["status"] in ("planned", "needs_help")
            page, _, token = (
                next(line for line in lines if line.startswith("http")).strip().partition("/#token=")
            )
            with httpx.Client(
                headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False
            ) as browser:
                assert "Provoke a help request" in browser.get(page).text
                assert browser.post(f"{page}/wishes/pick", headers={"Authorization": ""}).status_code == 401
                assert "too_little_depth" in browser.post(f"{page}/wishes/cover_camera").json()
                appliance = browser.get(f"{page}/appliance").json()
                assert browser.get(f"{appliance}/status").json()["state"] == "needs_help"
            children = descendants(process.pid)
        finally:
            process.terminate()
    assert process.returncode == 0
    assert len(children) == 3
    assert not any(map(is_alive, children))


def test_the_demo_names_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(InputError, match="already in use"):
        demo("mugs", other.getsockname()[1], 0, 0)


def test_the_task_without_a_support_runs_in_the_default_cell():
    assert any(outcome.success for outcome in run_scenes("grasp", None, None, episodes=2, seed=0))
