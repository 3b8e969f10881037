import json
from contextlib import closing

import pytest
import tomli_w
from typer.testing import CliRunner

from appliance.cli import app
from appliance.config import ServiceSettings
from appliance.cycle.cell import Cell
from appliance.devices.settings import PanelSettings, Pin
from appliance.doctor.computer import check_disk, check_power_mode, check_usb
from appliance.doctor.devices import check_devices
from appliance.doctor.examination import examine
from appliance.faults import Cause
from appliance.motion.settings import RobotSettings
from tests.cell_support import BoxPlanner, eventually, plugged_in
from tests.service_support import TOKENS, listening
from train_sim.cell.controller import Program, Safety
from train_sim.cell.service import free_port
from train_sim.cell.virtual_cell import VirtualCell


@pytest.fixture
def cell():
    with plugged_in(VirtualCell(RobotSettings(model="ur5e"))) as cell:
        yield cell


def written(config, directory, **tables):
    path = directory / "cell.toml"
    path.write_text(tomli_w.dumps(config.model_dump(mode="json", exclude_none=True) | tables))
    return path


def failures(findings):
    return {finding.check: finding.cause for finding in findings if finding.status == "failed"}


def test_a_sound_cell_passes_and_nothing_moves(cell, tmp_path, capfd):
    config = written(cell.config(free_port()), tmp_path)
    (state := cell.config().service.state_directory).mkdir()
    cell.true_calibration().write(state)
    result = CliRunner().invoke(app, ["doctor", "--config", str(config), "--json"])
    findings = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert result.exit_code == 0, findings
    passed = {finding["check"] for finding in findings if finding["status"] == "ok"}
    assert passed >= {"config", "calibration", "views", "networks", "service", "arm", "gripper", "camera"}
    assert cell.call(lambda rig: (rig.controller.moves, rig.controller.program)) == (0, Program.STOPPED)
    assert cell.call(lambda rig: rig.gripper.registers["ACT"]) == 0


def test_every_failure_is_named_in_one_run(cell, tmp_path):
    cell.feed.condition = "unplugged"
    cell.call(lambda rig: setattr(rig.controller, "digital_inputs", 0b01))
    panel = PanelSettings(button=Pin(ur=0), guard=Pin(ur=1), lamp=Pin(ur=0))
    config = cell.config(free_port()).model_copy(update={"panel": panel})
    path = written(config, tmp_path, robot={"model": "ur5"}, search={"bundles": {"mugs": str(tmp_path)}})
    findings = list(examine(path))
    assert failures(findings) == {
        "calibration": None,
        "networks": None,
        "arm": Cause.WRONG_MODEL,
        "camera": Cause.CAMERA_MISSING,
        "guard": Cause.GUARD_OPEN,
    }
    assert all(finding.remedy for finding in findings if finding.status == "failed")
    assert next(finding.status for finding in findings if finding.check == "button") == "warning"


def test_a_running_service_is_asked_for_its_devices(cell, tmp_path, monkeypatch):
    monkeypatch.setenv("GAZEPICK_TOKEN", TOKENS.controller)
    cell.call(lambda rig: rig.controller.set_safety(Safety.PROTECTIVE_STOP))
    config = cell.config(free_port())
    with (
        closing(Cell(config, {"box": BoxPlanner(config)})) as service,
        listening(service, config.service.port),
    ):
        eventually(lambda: service.robot.arm.fault.cause is Cause.PROTECTIVE_STOP)
        eventually(lambda: not service.robot.camera.fault and not service.robot.gripper.fault)
        assert failures(examine(written(config, tmp_path))) == {"arm": Cause.PROTECTIVE_STOP}


def test_another_camera_than_the_calibrated_one_fails(cell):
    calibration = cell.true_calibration().model_copy(update={"camera_serial": "7"})
    assert failures(check_devices(cell.config().calibrated(calibration))) == {"camera": Cause.NOT_CALIBRATED}


def test_a_misspelt_key_fails_with_its_name(tmp_path, capfd):
    (path := tmp_path / "cell.toml").write_text("[arm]\nadress = 'x'\n")
    assert CliRunner().invoke(app, ["doctor", "--config", str(path)]).exit_code == 1
    assert "arm.adress" in capfd.readouterr().out


def test_prepare_needs_no_device(tmp_path):
    (path := tmp_path / "cell.toml").write_text("[inference]\nbackend = 'onnxruntime-cpu'\n")
    assert (
        "mugs is ready on onnxruntime-cpu"
        in CliRunner().invoke(app, ["prepare", "--config", str(path)]).stdout
    )


@pytest.mark.parametrize(("speed", "status"), [("480", "failed"), ("5000", "ok")])
def test_a_camera_on_usb_2_fails(tmp_path, speed, status):
    for port, product, mbps in (("1-1", "Keyboard", "1.5"), ("2-1", "Intel(R) RealSense(TM) 435", speed)):
        (tmp_path / port).mkdir()
        (tmp_path / port / "product").write_text(f"{product}\n")
        (tmp_path / port / "speed").write_text(f"{mbps}\n")
    assert check_usb(tmp_path).status == status


def test_the_disk_must_be_writable_and_hold_the_quota(tmp_path):
    assert check_disk(ServiceSettings(state_directory=tmp_path, quota_mb=1e12)).status == "warning"
    (tmp_path / "file").touch()
    assert check_disk(ServiceSettings(state_directory=tmp_path / "file")).status == "failed"


@pytest.mark.parametrize(("mode", "status"), [("15W", "warning"), ("MAXN_SUPER", "ok")])
def test_a_slow_power_mode_is_a_warning(tmp_path, monkeypatch, mode, status):
    (tool := tmp_path / "nvpmodel").write_text(f"#!/bin/sh\necho 'NV Power Mode: {mode}'\necho 0\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert check_power_mode().status == status
