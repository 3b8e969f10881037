"""Brings the closed fingertips down to where the camera sees the table.

They meet it there only if the hand's length, the bracket's thickness and the calibration are all right.
"""

from math import ceil, inf

import numpy as np

from appliance.calibration.attended import Attended, Person
from appliance.calibration.drift import height_of
from appliance.errors import InputError
from appliance.faults import Cause, Fault
from appliance.geometry import Transform, aim_z, invert, rigid, turn_about_z
from appliance.motion.body import body_of
from appliance.motion.collisions import Travel
from appliance.motion.paths import STEP, effort, every_winding, follow_line, stances
from appliance.motion.route import Move
from appliance.motion.router import Router
from appliance.motion.world import world_of
from appliance.perception.scene import Scene

_HOVER_MM = 60  # more than any bracket that was forgotten
_MOST_HOVER_ERROR_MM = 4  # a rule's error, and less than the first step leaves
_STEPS_MM = (6, 4, 3, 2, 1, 0, -1, -2)
_MOST_ERROR_MM = 2
_CREEP = 0.01  # m/s


def touch_table(cell: Attended, scene: Scene, person: Person) -> None:
    """Raises unless they meet it within the tolerance. Either way the arm then goes home."""
    config, arm = cell.config, cell.robot.arm
    table = rigid(
        position=(*config.workspace.centre[:2], height_of(scene.world_from_table, config.workspace))
    )
    moves = _way_down(cell, scene, table)

    person.confirm(f"The hand will close, and stop {_HOVER_MM} mm above the middle of the table.")
    with cell.moving():
        cell.mover.go_home(cell.watch)
        start = arm.state().joints
        cell.robot.gripper.activate(cell.watch)
        cell.robot.gripper.grasp(cell.watch)
        cell.mover.line_up(moves, cell.watch)
        left_at = arm.state().joints

    def go_to(height_mm: float, speed: float) -> None:
        nonlocal left_at
        with cell.moving():
            if not arm.state().is_at(left_at):
                raise Fault(Cause.ARM_DISPLACED, "it is not where the last step left it")
            pose = rigid(position=(0, 0, (height_mm - _HOVER_MM) / 1000)) @ moves[-1].base_from_tcp
            speeds = config.speeds.model_copy(update={"straight": min(speed, config.speeds.straight)})
            left_at = arm.move_straight(pose, cell.watch, speeds).joints

    # Positive if the fingertips are lower than they are believed to be.
    error_mm = _HOVER_MM - person.measure_mm("Measure from the table to the fingertips, in mm")
    if abs(error_mm) <= _MOST_HOVER_ERROR_MM:
        error_mm = -inf
        for height_mm in _STEPS_MM:
            person.confirm(f"Hands clear. The fingertips will go down to {height_mm} mm.")
            go_to(height_mm, _CREEP)
            if not person.answer("Does a bank card still slide under them?"):
                error_mm = height_mm
                break

    person.confirm("Hands clear. The arm will go back up, and open its hand.")
    go_to(_HOVER_MM, config.speeds.straight)
    with cell.moving():
        cell.mover.retrace(start, moves, cell.watch)
        cell.robot.gripper.open_to(cell.robot.hand.stroke, cell.watch)
    person.tell(_verdict(error_mm, config.robot.bracket))


def _way_down(cell: Attended, scene: Scene, table: Transform) -> list[Move]:
    """From home to the hover, from which the line down is clear for the arm and the camera too."""
    robot, hand, workspace = cell.config.robot, cell.robot.hand, cell.config.workspace
    router, body = Router(robot, hand, scene, workspace), body_of(robot, hand, 0.0)
    world = world_of(robot, scene, workspace)
    hover = table @ rigid(position=(0, 0, _HOVER_MM / 1000 + hand.reach)) @ aim_z((0, 0, -1))
    flanges = hover @ turn_about_z(np.arange(8) * np.pi / 4) @ invert(robot.flange_from_tcp(hand))
    joints, _ = every_winding(stances(body, world, flanges, 0.0, False), body.limits)
    steps = ceil((_HOVER_MM - _STEPS_MM[-1]) / 1000 / STEP)
    for goal in joints[np.argsort(effort(router.home, joints))]:
        can_descend = len(follow_line(body, world, goal, (0.0, 0.0, -1.0), steps, Travel.AT_WORK)) > steps
        if can_descend and (moves := router.move_to(router.home, goal, 0.0)):
            return moves
    raise InputError("the hand cannot come down in the workspace's middle: check robot.obstacles")


def _verdict(error_mm: float, bracket: float) -> str:
    if error_mm == -inf:
        raise InputError(
            f"the fingertips stay over {_MOST_ERROR_MM} mm above the table: "
            "robot.bracket is too thick, or the calibration is off"
        )
    if abs(error_mm) > _MOST_ERROR_MM:
        raise InputError(
            f"the fingertips are {abs(error_mm):g} mm {'lower' if error_mm > 0 else 'higher'} than expected: "
            f"if robot.bracket should be {bracket + error_mm / 1000:.3f}, set it. If not, calibrate again"
        )
    return f"The fingertips meet the table within {max(abs(error_mm), 1):g} mm of where the camera sees it."
