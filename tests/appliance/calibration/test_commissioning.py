"""From an uncalibrated virtual cell to a bump, through the real drivers."""

from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from appliance.calibration.attended import attended
from appliance.calibration.procedure import calibrate
from appliance.calibration.result import Calibration
from appliance.calibration.touch import touch_table
from appliance.cli import app
from appliance.config import read_cell, read_settings
from appliance.cycle.cell import Cell
from appliance.cycle.help import Call
from appliance.cycle.orders import Order
from appliance.devices.robot import Robot
from appliance.errors import InputError
from appliance.perception.scene import scene_in_base
from tests.appliance.calibration.survey import Agreeable, axis_bump, error_of
from tests.cell_support import BoxPlanner, box, eventually, plugged_in
from tests.service_support import is_home, moves
from train_sim.cell.infrared import Print
from train_sim.cell.rehearsal import as_built, write_settings
from train_sim.cell.service import free_port


class Fitter(Agreeable):
    """With a rule and a bank card."""

    def __init__(self, cell):
        super().__init__()
        self._cell = cell

    def measure_mm(self, question):
        return round(self._gap_mm())

    def answer(self, question):
        return self._gap_mm() > 0.76

    def _gap_mm(self):
        return 1000 * self._cell.call(lambda rig: rig.fingertip_height)


@pytest.fixture(scope="module")
def site():
    with plugged_in(as_built(0)) as cell:
        settings = Path(write_settings(cell, free_port()))
        cell.restock([], Print())
        calibration = calibrate(read_settings(settings), Agreeable())
        yield SimpleNamespace(cell=cell, settings=settings, calibration=calibration)


def test_it_is_accurate_and_stored_and_nothing_was_touched(site):
    millimetres, degrees = site.cell.call(lambda rig: error_of(rig, site.calibration))
    assert millimetres < 1 and degrees < 0.2
    assert read_cell(site.settings).calibration == site.calibration
    assert site.cell.call(lambda rig: rig.tally.contacts) == 0
    assert is_home(site.cell)


def test_nothing_moves_unless_the_person_agrees(site):
    before = moves(site.cell)
    result = CliRunner().invoke(app, ["calibrate", "--config", str(site.settings)], input="\n")
    assert (result.exit_code, moves(site.cell)) == (1, before)
    assert "Go on?" in result.stdout


def test_a_refusal_keeps_the_calibration_that_was_there(site, monkeypatch):
    monkeypatch.setattr("appliance.calibration.tour.VIEWS", 2)
    monkeypatch.setattr("appliance.calibration.tour.LEAST_VIEWS", 2)
    site.cell.restock([])
    with pytest.raises(InputError, match="0 views show the board"):
        calibrate(read_settings(site.settings), Agreeable())
    assert Calibration.read(read_settings(site.settings).service.state_directory) == site.calibration


def test_the_fingertips_find_a_bracket_that_is_thicker_than_configured(site, see):
    config = read_cell(site.settings)
    config = config.model_copy(update={"robot": config.robot.model_copy(update={"bracket": 0.0})})
    site.cell.restock([])
    with attended(config, Robot.of(config)) as cell, pytest.raises(InputError, match=r"should be 0\.005"):
        touch_table(cell, scene_in_base(see()), Fitter(site.cell))
    assert is_home(site.cell)


def test_after_a_bump_a_person_is_called_and_nothing_is_picked(site):
    config = read_cell(site.settings)
    site.cell.restock([box()])
    with closing(Cell(config, {"box": BoxPlanner(config)})) as service:
        eventually(lambda: service.status().state == "ready")
        assert service.submit(Order(task="box", dry_run=True)).result().status == "planned"
        site.cell.call(lambda rig: rig.bump_camera(axis_bump(0, 1)))
        assert service.submit(Order(task="box")).result().status == "needs_help"
        assert service.help.reason is Call.CAMERA_MOVED
    assert not site.cell.call(lambda rig: rig.tally.grasped)
    site.cell.call(lambda rig: rig.bump_camera(np.linalg.inv(axis_bump(0, 1))))
