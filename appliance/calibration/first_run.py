"""`gazepick first-run`: each thing that the cell does, slowly, and one at a time."""

from contextlib import closing

import numpy as np

from appliance.calibration.attended import Attended, Person, attended
from appliance.calibration.drift import drift_of
from appliance.calibration.touch import touch_table
from appliance.config import CellConfig
from appliance.cycle.cell import Cell
from appliance.cycle.orders import Order, Refusal, Report
from appliance.devices.robot import Robot
from appliance.devices.settings import Speeds
from appliance.errors import InputError
from appliance.faults import Cause, Fault
from appliance.perception.scene import THINNEST_OBJECT, Scene, scene_in_base
from appliance.planner import Planner, planner_for

_SLOW = Speeds().careful
_MOST_CLOSED_WIDTH = 0.002
_LEAST_OBJECT = 4  # cells of the table's map


def first_run(config: CellConfig, task: str, person: Person) -> None:
    if not config.robot.is_calibrated:
        raise Fault(Cause.NOT_CALIBRATED)
    config = config.model_copy(update={"speeds": config.speeds.at_most(_SLOW)})
    planner = planner_for(task, config)
    with attended(config, Robot.of(config)) as cell:
        _try_hand(cell, person)
        touch_table(cell, _look(cell, person), person)
    _pick(config, task, planner, person)


def _try_hand(cell: Attended, person: Person) -> None:
    person.confirm(
        "Clear the table, take the board away, and keep a hand on the emergency stop.\n"
        "The arm will go home, and the hand will close and open."
    )
    gripper = cell.robot.gripper
    with cell.moving():
        cell.mover.go_home(cell.watch)
        gripper.activate(cell.watch)
        closed = gripper.grasp(cell.watch)
        gripper.open_to(cell.robot.hand.stroke, cell.watch)
    if closed.width > _MOST_CLOSED_WIDTH:
        raise InputError(f"the closed hand reads {1000 * closed.width:.0f} mm: check gripper.closed_count")


def _look(cell: Attended, person: Person) -> Scene:
    config = cell.config
    person.confirm("The arm will look at the table from both sides. Watch the camera's cable.")
    with cell.moving():
        looks = list(cell.mover.look(cell.watch))
        cell.mover.go_home(cell.watch)
    clouds = [look.points(config.robot, cell.robot.hand) for look in looks]
    scene = scene_in_base(np.concatenate(clouds), config.workspace)
    if not scene.table_found:
        raise InputError(
            "the camera finds no table at the workspace's floor: check the lens and the workspace"
        )
    if config.calibration:
        drift = drift_of([look.view for look in looks], clouds, config.calibration, config.workspace)
        if drift.share_of_limit(config.camera) > 1:
            raise InputError(f"{drift}: calibrate again")
    if np.sum(scene.tops[:, 2] > THINNEST_OBJECT) >= _LEAST_OBJECT:
        raise InputError("the camera sees something on the table: clear it")
    return scene


def _pick(config: CellConfig, task: str, planner: Planner, person: Person) -> None:
    """Through the service's own cycle, so both orders are in the records."""
    with closing(Cell(config, {task: planner})) as cell:
        cell.warmed_up.wait()
        person.confirm(
            f"Lay out objects for the task {task}, and clear the cell of people.\n"
            "The arm will look and plan, and touch nothing."
        )
        plan = _carry_out(cell, Order(task=task, dry_run=True), "planned")
        assert plan.pick
        where = ", ".join(f"{number:.3f}" for number in plan.pick.pose[:3])
        person.confirm(f"It found a grasp at [{where}]. The arm will look again, and pick and place.")
        _carry_out(cell, Order(task=task), "placed")
    person.tell("Placed. The cell is ready for service.")


def _carry_out(cell: Cell, order: Order, wanted: str) -> Report:
    for (
        device
    ) in cell.robot.devices.values():  # which may not yet have noticed that the guard is closed again
        device.check()
    try:
        report = cell.submit(order).result()
    except Refusal as refusal:
        raise InputError(
            f"{refusal.detail} Start the service to reset it, or to end a help request."
        ) from refusal
    if isinstance(report.reason, Cause):
        raise Fault(report.reason)
    if report.status != wanted:
        raise InputError(f"the order ended as {report.status} ({report.reason and report.reason.value})")
    return report
