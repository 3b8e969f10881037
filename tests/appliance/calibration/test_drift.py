import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.geometry import from_pose
from tests.appliance.calibration.survey import axis_bump, share_of_limit
from tests.cell_support import box
from train_sim.cell.rehearsal import as_built


@pytest.fixture(scope="module")
def share():
    cell = as_built(1)  # whose hand would hide half of the workspace, did the views not lean past it
    rig, config = cell._rig, CellConfig().calibrated(cell.true_calibration())
    rig.lay_out([box(), box((0.06, 0.05, 0.04), (0.42, 0.1, 0))])
    return lambda bump: share_of_limit(rig, config, bump, np.random.default_rng(0))


def test_an_undisturbed_camera_raises_no_alarm(share):
    assert max(share(np.eye(4)) for _ in range(5)) < 1


def test_nor_does_a_lone_box_of_which_the_views_share_only_the_top():
    cell, rng = as_built(0), np.random.default_rng(0)
    cell._rig.lay_out([box()])
    config = CellConfig().calibrated(cell.true_calibration())
    assert max(share_of_limit(cell._rig, config, np.eye(4), rng) for _ in range(3)) < 1


@pytest.mark.parametrize("axis", range(6))
def test_five_millimetres_or_one_degree_is_noticed_on_every_axis(share, axis):
    assert min(share(axis_bump(axis, sign)) for sign in (-1, 1)) > 1


def test_so_is_a_blow_that_loses_the_table(share):
    assert share(from_pose((0, 0, 0, 0.2, 0, 0))) > 1
