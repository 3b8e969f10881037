"""`gazepick calibrate`: tour the board, solve, find the table, and store the result if it is good."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from math import degrees

import numpy as np

from appliance.calibration.attended import Attended, Person, attended
from appliance.calibration.board import Sighting, sight
from appliance.calibration.drift import height_of
from appliance.calibration.hand_eye import Fit, solve
from appliance.calibration.result import Calibration, DamagedCalibration, Quality, TableSeen
from appliance.calibration.tour import DISTANCES, LEAST_VIEWS, LEEWAY, board_tour
from appliance.calibration.verdict import Refused, judge_fit, judge_floor, judge_tables
from appliance.config import CellConfig
from appliance.cycle.look import Look
from appliance.devices.camera import Camera
from appliance.devices.robot import Robot
from appliance.devices.settings import Speeds
from appliance.geometry import Transform, aim_z, angle_between, from_pose, to_pose
from appliance.hand import Hand
from appliance.motion.route import Move
from appliance.perception.table import table_under
from appliance.settings import Pose

_BOARD_STREAM = {"width": 848, "height": 480}  # every model has it, and the markers need it
_BOARD_DEPTH = 0.07  # by which a corner can be nearer than the board's middle


def calibrate(config: CellConfig, person: Person) -> Calibration:
    """`config` is the file's alone. The arm moves no faster than by the default speeds."""
    config = _as_believed(config).model_copy(update={"speeds": config.speeds.at_most(Speeds())})
    robot = Robot.of(config)
    tour = board_tour(config.robot, robot.hand, config.workspace)
    camera = Camera(config.camera.model_copy(update=_BOARD_STREAM), DISTANCES[0] - _BOARD_DEPTH, True)
    with attended(config, replace(robot, camera=camera)) as cell:
        identity = camera.identity()
        person.confirm(_briefing(config, identity.name, len(tour) + 1))
        sightings = _sightings(cell, tour, person)

    fit, quality = solve(sightings)
    person.tell(_account(fit, quality, config.robot.flange_from_camera))
    judge_fit(quality, fit.inverse_depth_bias)
    judge_floor(fit.base_from_board, config.workspace)

    calibration = calibration_of(fit, quality, identity.serial)
    config = config.calibrated(calibration)
    with attended(config, Robot.of(config)) as cell:
        with cell.moving():
            looks = list(cell.mover.look(cell.watch))
            cell.mover.go_home(cell.watch)
        calibration = with_tables(calibration, looks, config, robot.hand)
        table = from_pose(calibration.tables[0].table)
        person.tell(
            f"table          z = {1000 * height_of(table, config.workspace):+.1f} mm, "
            f"{degrees(np.arccos(table[2, 2])):.2f} degrees from level\n"
            f"stored in {calibration.write(config.service.state_directory)}"
        )
    return calibration


def calibration_of(fit: Fit, quality: Quality, camera_serial: str) -> Calibration:
    """With the board's plane for a table, until the table itself has been seen."""
    return Calibration(
        made=datetime.now(timezone.utc).replace(microsecond=0),
        camera_serial=camera_serial,
        camera_pose=_pose(fit.flange_from_camera),
        inverse_depth_bias=fit.inverse_depth_bias,
        tables=(TableSeen(camera=(0, 0, 0), table=_pose(fit.base_from_board @ aim_z((0, 0, -1)))),),
        quality=quality,
    )


def with_tables(
    calibration: Calibration, looks: Sequence[Look], config: CellConfig, hand: Hand
) -> Calibration:
    """From the cycle's own two views, to which it will compare what it sees."""
    seen = []
    for look in looks:
        if (table := table_under(look.points(config.robot, hand), config.workspace)) is None:
            raise Refused(
                "the camera finds no level table. Cover a shiny or plain one with a matt, textured mat"
            )
        camera = _pose(look.view.base_from_camera)[:3]
        seen.append(TableSeen(camera=camera, table=_pose(table.world_from_table)))
    judge_tables([from_pose(each.table) for each in seen], config.workspace)
    return calibration.model_copy(update={"tables": tuple(seen)})


def _as_believed(config: CellConfig) -> CellConfig:
    """The drawing comes first, because it is what a person changes when they move the camera."""
    previous = None
    with suppress(DamagedCalibration):
        previous = Calibration.read(config.service.state_directory)
    pose = config.camera.rough_pose or (previous.camera_pose if previous else config.robot.camera_pose)
    return config.with_camera_at(pose)


def _sightings(cell: Attended, tour: list[list[Move]], person: Person) -> list[Sighting]:
    *legs, home = tour
    camera, sightings = cell.robot.camera, []
    with cell.moving():
        cell.mover.go_home(cell.watch)
        for number, leg in enumerate(legs, 1):
            cell.mover.follow(leg, cell.watch)
            (image, infrared), flange, _ = cell.mover.holding_still(
                lambda: (camera.capture(), camera.photograph())
            )
            if sighting := sight(infrared, image, flange):
                sightings.append(sighting)
            person.tell(f"view {number:2}: {f'{len(sighting.corners)} corners' if sighting else 'no board'}")
        cell.mover.follow(home, cell.watch)
    if len(sightings) < LEAST_VIEWS:
        raise Refused(
            f"{len(sightings)} views show the board, and it takes {LEAST_VIEWS}. "
            "Print it with toner, light it, and check its place and camera.rough_pose"
        )
    return sightings


def _briefing(config: CellConfig, camera: str, views: int) -> str:
    robot, (x, y, _) = config.robot, config.workspace.centre
    return (
        f"Clear the table, and tape the board flat in its middle, at x = {x:.2f}, y = {y:.2f}.\n"
        f"The {camera} must be within {100 * LEEWAY:g} cm of {_numbers(robot.camera_pose[:3])} "
        "in the flange's frame.\n"
        "Clear the cell of people, and keep a hand on the emergency stop.\n"
        f"The arm will move through {views} views, with the hand above z = {robot.clear_height:g}."
    )


def _account(fit: Fit, quality: Quality, believed: Transform) -> str:
    found, (along, across) = fit.flange_from_camera, quality.print_scale
    return (
        f"camera's pose  {_numbers(to_pose(found).tolist())}\n"
        f"               {1000 * np.linalg.norm((found - believed)[:3, 3]):.1f} mm and "
        f"{degrees(angle_between(found, believed)):.2f} degrees from where it was believed to be\n"
        f"uncertain by   {1000 * quality.position_spread:.2f} mm and "
        f"{degrees(quality.angle_spread):.3f} degrees\n"
        f"views left out {1000 * quality.sideways_error:.2f} mm sideways and "
        f"{1000 * quality.depth_error:.2f} mm in depth, over {quality.views} views\n"
        f"print          {along:.1%} by {across:.1%} of its size, which is allowed for\n"
        f"depth          {-250 * fit.inverse_depth_bias:+.1f} mm at half a metre, which is corrected"
    )


def _pose(transform: Transform) -> Pose:
    return tuple(to_pose(transform).tolist())


def _numbers(numbers: Sequence[float]) -> str:
    return f"[{', '.join(f'{number:.4f}' for number in numbers)}]"
