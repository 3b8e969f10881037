"""The board, the solver and the verdict, on images that the virtual cell's rig draws."""

import re
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from appliance.calibration.board import sight
from appliance.calibration.hand_eye import solve
from appliance.calibration.procedure import calibration_of
from appliance.calibration.tour import LEAST_VIEWS, board_tour
from appliance.calibration.verdict import Refused, judge_fit, judge_floor
from appliance.cli import app
from appliance.config import CellConfig
from appliance.errors import InputError
from appliance.geometry import rigid
from appliance.hand import ROBOTIQ_2F85
from appliance.motion.settings import RobotSettings
from appliance.settings import Box
from tests.appliance.calibration.survey import error_of, image_of, sightings_of
from train_sim.cell.infrared import Print
from train_sim.cell.rehearsal import as_built


@pytest.fixture(scope="module")
def toured():
    rig = as_built(3)._rig
    rig.lay_out([], Print(heading=1.0, scale=(0.94, 0.95)))
    return rig, sightings_of(rig, CellConfig(), np.random.default_rng(0))


def test_the_mounting_is_found_despite_a_shrunken_print_and_biased_depth(toured):
    rig, sightings = toured
    fit, quality = solve(sightings)
    judge_fit(quality, fit.inverse_depth_bias)
    millimetres, degrees = error_of(rig, calibration_of(fit, quality, ""))
    assert millimetres < 1 and degrees < 0.2
    assert quality.print_scale == pytest.approx((0.94, 0.95), abs=0.003)
    assert fit.inverse_depth_bias == pytest.approx(rig.model.inverse_depth_bias, abs=0.003)


def test_a_board_that_slid_half_way_through_is_refused(toured):
    sightings, slid = toured[1][::2], rigid(position=(0.005, 0, 0))
    later = [replace(each, base_from_flange=slid @ each.base_from_flange) for each in sightings[7:]]
    fit, quality = solve(sightings[:7] + later)
    with pytest.raises(Refused):
        judge_fit(quality, fit.inverse_depth_bias)


def test_the_projector_hides_the_board(toured):
    rig = toured[0]
    assert sight(rig.infrared(848, False), image_of(rig, 848), np.eye(4))
    assert not sight(rig.infrared(848, True), image_of(rig, 848), np.eye(4))


def test_a_table_that_is_not_the_floor_of_the_workspace_is_refused():
    with pytest.raises(Refused, match=r"z = 0\.030"):
        judge_floor(rigid(position=(0, 0, 0.03)), CellConfig().workspace)


def test_the_tour_goes_round_a_wall_and_is_refused_under_a_low_roof():
    workspace, wall = CellConfig().workspace, Box(min=(-0.5, 0.42, 0), max=(1, 0.45, 1.2))
    tour = board_tour(RobotSettings(obstacles=(wall,)), ROBOTIQ_2F85, workspace)
    assert len(tour) > LEAST_VIEWS
    assert max(move.base_from_tcp[1, 3] for leg in tour for move in leg) < wall.min[1]
    with pytest.raises(InputError, match="cannot tour"):
        board_tour(
            RobotSettings(obstacles=(Box(min=(0, -1, 0.4), max=(1, 1, 0.5)),)), ROBOTIQ_2F85, workspace
        )


def test_the_board_is_printed_on_a4_and_never_over_a_file(tmp_path):
    command = ["board", "--out", str(path := tmp_path / "board.pdf")]
    assert CliRunner().invoke(app, command).exit_code == 0
    points = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) ", path.read_bytes()).groups()
    assert np.array(points, float) * 25.4 / 72 == pytest.approx((297, 210))
    assert isinstance(CliRunner().invoke(app, command).exception, InputError)
