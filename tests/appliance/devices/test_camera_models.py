"""Each model, with its preset, through the software device."""

from contextlib import closing

import numpy as np
import pytest

from appliance.devices.robot import Robot
from appliance.faults import Cause
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.views import view_joints
from appliance.perception.depth import View
from appliance.perception.table import table_under
from tests.appliance.calibration.survey import preset, stand
from tests.cell_support import plugged_in
from train_sim.cell.cameras import MODELS
from train_sim.cell.virtual_cell import VirtualCell


def camera_of(cell, config):
    patient = config.camera.model_copy(update={"timeout_s": 10})
    return closing(Robot.of(config.model_copy(update={"arm": cell.config().arm, "camera": patient})).camera)


@pytest.mark.parametrize("name", MODELS)
def test_it_sees_the_table_where_it_is(name, rng):
    config = preset(name)
    joints = view_joints(config.robot, ROBOTIQ_2F85, config.workspace)[0]
    with (
        plugged_in(VirtualCell(config.robot, camera=MODELS[name])) as cell,
        camera_of(cell, config) as camera,
    ):
        flange = cell.call(lambda rig: stand(rig, joints, rng))
        assert camera.check() is None
        assert name in camera.identity().name
        points = View(camera.capture(), flange @ config.robot.flange_from_camera).points()
    assert table_under(points, config.workspace).world_from_table == pytest.approx(np.eye(4), abs=0.003)


def test_views_within_the_minimum_range_are_refused():
    config = preset("D455")
    config = config.model_copy(update={"robot": config.robot.model_copy(update={"view_distance": 0.45})})
    with plugged_in(VirtualCell(camera=MODELS["D455"])) as cell, camera_of(cell, config) as camera:
        assert camera.check().cause is Cause.VIEWS_TOO_NEAR
