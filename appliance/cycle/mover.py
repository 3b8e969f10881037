"""Carries out checked moves, and those above the clear height that need no cloud."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from appliance.config import CellConfig
from appliance.cycle.look import Look
from appliance.devices.device import Watch
from appliance.devices.robot import Robot
from appliance.devices.settings import Speeds
from appliance.faults import Cause, Fault
from appliance.geometry import Points, Transform, invert, rigid
from appliance.motion.kinematics import Joints, forward
from appliance.motion.paths import effort, turn_per_metre
from appliance.motion.retreats import Retreats
from appliance.motion.route import Move, backwards
from appliance.motion.router import Router
from appliance.motion.views import view_joints, views_between
from appliance.motion.world import lying_beside
from appliance.perception.depth import View

_MOST_KINEMATIC_ERROR = 0.02  # a UR is within 3 mm of its nominal kinematics; another model is not
_FEEL_ABOVE, FEEL_BELOW = 0.02, 0.006  # the planned place
_WIDE = 0.05, 0.08  # a turn in the hand lowers the edge of such a load twice as far
_SAME_VIEW = 0.01  # rad
_Image = TypeVar("_Image")


class Mover:
    def __init__(self, config: CellConfig, robot: Robot, retreats: Retreats | None) -> None:
        self.retreats = retreats  # from the last route that the arm set out on
        self._settings, self._workspace, self._robot = config.robot, config.workspace, robot
        self._calibration = config.calibration
        self._speeds, self._release_height = config.speeds, config.arm.release_height
        self._views = view_joints(config.robot, robot.hand, config.workspace)
        self._blind = Router(config.robot, robot.hand, None, config.workspace)
        self._flange_from_tcp = config.robot.flange_from_tcp(robot.hand)
        self._tour: list[Look] = []  # the latest looks
        self._beside: list[Points] = []  # what each shows beside the workspace, worked out once it is needed

    def engage(self) -> None:
        """Takes control of the arm, if it is the one that every check assumes."""
        self._robot.arm.engage()
        state = self._robot.arm.state()
        nominal = forward(self._settings.dh, state.joints) @ self._flange_from_tcp
        if (error := np.linalg.norm((nominal - state.base_from_tcp)[:3, 3])) > _MOST_KINEMATIC_ERROR:
            raise Fault(
                Cause.WRONG_MODEL, f"the TCP is {1000 * error:.0f} mm from a {self._settings.model}'s"
            )

    def follow(self, moves: Sequence[Move], watch: Watch, speeds: Speeds | None = None) -> None:
        for move in moves:
            if move.straight:
                self._go_straight(move.base_from_tcp, watch, speeds)
            else:
                self._robot.arm.move_joints(move.joints, watch, speeds)

    def line_up(self, moves: Sequence[Move], watch: Watch) -> None:
        """Ends by the controller's calibrated kinematics, so that the straight move after it starts true."""
        self.follow(moves, watch)
        if moves and not moves[-1].straight:
            self._go_straight(moves[-1].base_from_tcp, watch)

    def set_down(self, moves: Sequence[Move], radius: float, may_sink: bool, watch: Watch) -> None:
        """The last move goes straight down: to the support, or just above it if that cannot be felt.

        It feels below the end of that move only if it `may_sink` by FEEL_BELOW. `radius` is the load's.
        """
        self.follow(moves[:-1], watch)
        arm, place = self._robot.arm, moves[-1].base_from_tcp
        if arm.can_feel():
            self._go_straight(rigid(position=(0, 0, _FEEL_ABOVE)) @ place, watch)
            arm.lower_until_contact(rigid(position=(0, 0, -FEEL_BELOW * may_sink)) @ place, watch)
        else:
            height = self._release_height * np.interp(radius, _WIDE, (1, 2))
            self._go_straight(rigid(position=(0, 0, height)) @ place, watch)

    def retrace(self, start: Joints, moves: Sequence[Move], watch: Watch) -> None:
        """Back along moves that began at `start`."""
        self.follow(backwards(self._blind.move(False, start), moves), watch)

    def go_home(self, watch: Watch) -> None:
        self._go_blind(self._blind.home, watch)

    def stand_back(self, watch: Watch) -> None:
        """Home, unless it has seen something in the way. Then it stays at its view."""
        self._go_if_free(self._blind.home, watch)

    def get_clear(self, watch: Watch) -> None:
        """An arm with an empty hand that stopped among the objects withdraws, slowly, along its own route."""
        if (
            self._blind.move_to(self._robot.arm.state().joints, self._blind.home, self._robot.hand.stroke)
            is None
        ):
            self._retreat(False, watch)

    def withdraw(self, watch: Watch) -> None:
        """Slowly, and all the way home. Only its own route knows the size of a load."""
        self.engage()
        if self._robot.gripper.holds_part():
            self._retreat(True, watch)
        else:
            self.get_clear(watch)
            self._go_blind(self._blind.home, watch, self._speeds.careful)

    def release(self) -> None:
        """No wider than was checked. It does not watch for the fault, which stands throughout."""
        retreats, gripper = self.retreats, self._robot.gripper
        is_ours = retreats and retreats.opening > gripper.grip().width
        gripper.open_to(retreats.opening if retreats and is_ours else self._robot.hand.stroke, lambda: None)

    def _retreat(self, holding: bool, watch: Watch) -> None:
        state = self._robot.arm.state()
        moves = self.retreats and self.retreats.onwards(
            self._blind, state.joints, state.base_from_tcp, holding
        )
        if not moves:
            raise Fault(Cause.NO_CLEAR_PATH, "the arm does not stand on a path that was checked")
        self.follow(moves, watch, self._speeds.careful)

    def look(self, watch: Watch) -> Iterator[Look]:
        """From each view, and it moves only when asked for one.

        It begins where it stands, or else with the view that is the safer to go to unseen.
        """
        here, self._tour, self._beside = self._robot.arm.state(), [], []
        return self._look_from(sorted(self._views, key=lambda view: not here.is_at(view)), watch)

    def is_view(self, joints: Joints) -> bool:
        """Whether it is one of the two that `look` takes."""
        return bool(np.any(effort(joints, self._views) < _SAME_VIEW))

    def look_from_between(self, watch: Watch) -> Iterator[Look]:
        """From those bearings between the two views that the arm can reach."""
        here = self._robot.arm.state().joints
        return self._look_from(sorted(self._views_between, key=lambda view: effort(here, view)), watch)

    def look_from_all(self, watch: Watch) -> Iterator[Look]:
        yield from self.look(watch)
        yield from self.look_from_between(watch)

    @cached_property
    def _views_between(self) -> Joints:
        return views_between(self._settings, self._robot.hand, self._workspace, self._views)

    def _look_from(self, views: list[Joints], watch: Watch) -> Iterator[Look]:
        camera = self._robot.camera
        for joints in views:
            if not self._go_if_free(joints, watch):
                continue
            image, base_from_flange, stood_at = self.holding_still(camera.capture)
            if self._calibration:
                image = self._calibration.corrected(image)
            view = View(image, base_from_flange @ self._settings.flange_from_camera)
            self._tour.append(Look(view, stood_at, camera.identity().minimum_range))
            yield self._tour[-1]

    def _go_if_free(self, goal: Joints, watch: Watch) -> bool:
        """Unless the looks that ended here showed something in the way, such as a bottle that has rolled."""
        state, looks, hand = self._robot.arm.state(), self._tour, self._robot.hand
        if looks and state.is_at(looks[-1].joints) and not state.is_at(goal):
            for look in looks[len(self._beside) :]:
                self._beside.append(lying_beside(look.points(self._settings, hand), self._workspace))
            router = Router(self._settings, hand, None, self._workspace, np.concatenate(self._beside))
            if moves := router.move_to(state.joints, goal, hand.stroke):
                self.follow(moves, watch)
                return True
            if router.move_to(state.joints, state.joints, hand.stroke):  # else it must leave what is too near
                return False
        self._go_blind(goal, watch)
        return True

    def holding_still(self, expose: Callable[[], _Image]) -> tuple[_Image, Transform, Joints]:
        """What was exposed, with base_from_flange and the joints at that time."""
        before, image, after = self._robot.arm.state(), expose(), self._robot.arm.state()
        if not (after.at_rest and after.is_at(before.joints)):
            raise Fault(Cause.ARM_DISPLACED, "it moved while the camera looked")
        return image, after.base_from_tcp @ invert(self._flange_from_tcp), after.joints

    def _go_straight(self, base_from_tcp: Transform, watch: Watch, speeds: Speeds | None = None) -> None:
        """Slower where a joint would otherwise pass its own speed, as one does near a singularity."""
        arm, speeds = self._robot.arm, speeds or self._speeds
        base_from_flange = base_from_tcp @ invert(self._flange_from_tcp)
        turn = turn_per_metre(self._settings.dh, arm.state().joints, base_from_flange)
        if turn * speeds.straight > speeds.joint:
            speeds = speeds.model_copy(update={"straight": speeds.joint / turn})
        arm.move_straight(base_from_tcp, watch, speeds)

    def _go_blind(self, goal: Joints, watch: Watch, speeds: Speeds | None = None) -> None:
        state = self._robot.arm.state()
        if state.is_at(goal):
            return
        moves = self._blind.move_to(state.joints, goal, self._robot.hand.stroke)
        if moves is None:
            raise Fault(Cause.NO_CLEAR_PATH, "no way from where the arm stands is known to be free")
        self.follow(moves, watch, speeds)
