"""The hardware of the virtual cell, moving as one: arm, gripper, camera and the things on the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from appliance.geometry import Array, Transform, to_pose
from appliance.hand import Hand
from appliance.motion.kinematics import forward, link_frames, perturbed
from appliance.motion.settings import RobotSettings
from train_sim.cell.airspace import Airspace
from train_sim.cell.bumpers import Bumpers
from train_sim.cell.cameras import MODELS, Model
from train_sim.cell.controller import Controller, Safety
from train_sim.cell.infrared import Print, infrared_image
from train_sim.cell.poses import flanges_along, put
from train_sim.cell.robotiq import Robotiq
from train_sim.cell.scenery import Scenery
from train_sim.cell.witness import Witness
from train_sim.physics import HAND, PAD_FRICTION, World
from train_sim.sensor import Sensor
from train_sim.shapes.shape import Thing
from train_sim.world_model import TIMESTEP

_STEPS = 10
TICK = _STEPS * TIMESTEP
_FORCE_LIMIT, _FORCE_TICKS = 150.0, 3  # a push of so many newtons, for so long, is a protective stop
_TOP_SPEED = 1.05 * np.pi  # of a joint: more is a protective stop too
_LONGEST_SETTLING = 2.0  # after the robot's last motion


@dataclass
class Tally:
    """What the physics saw since it was last cleared."""

    robot_seconds: float = 0.0  # while the arm or the fingers moved
    contacts: int = 0  # of the arm or the camera with anything, and of the hand's body with an obstacle
    touched: set[str] = field(default_factory=set)  # the parts that made them
    grasped: set[int] = field(default_factory=set)  # the things that the fingers last closed on
    carried: set[int] = field(default_factory=set)  # those still in the hand when it opened, elsewhere
    before_grasp: list[Thing] = field(default_factory=list)


class Rig:
    def __init__(
        self,
        robot: RobotSettings,
        hand: Hand,
        sensor: Sensor,
        seed: int,
        on_command: Callable[[], None],
        model: Model = MODELS["D435"],
        pad_friction: float = PAD_FRICTION,
    ) -> None:
        self.robot, self.hand, self.sensor, self.model = robot, hand, sensor, model
        self._rng, self._pad_friction = np.random.default_rng(seed), pad_friction
        self._flange_from_tcp = robot.flange_from_tcp(self.hand)
        self._on_command, self.witness = on_command, Witness()
        self._scenery = Scenery(robot, self.hand)
        self.controller = Controller(
            robot.model, perturbed(robot.dh, self._rng), np.array(robot.home), self.witness.arm_sets_off
        )
        self.gripper = Robotiq(World([], self.hand), self.hand.stroke, self._on_fingers)
        self._grasped_at_move = 0
        self.lay_out([])

    @property
    def world(self) -> World:
        return self.gripper.world

    @property
    def base_from_tcp(self) -> Transform:
        return forward(self.controller.dh, self.controller.joints) @ self._flange_from_tcp

    @property
    def base_from_camera(self) -> Transform:
        return forward(self.controller.dh, self.controller.joints) @ self.robot.flange_from_camera

    @property
    def fingertip_height(self) -> float:
        """Of a closed hand, above the table."""
        return float(self.base_from_tcp[2] @ (0, 0, self.hand.reach, 1))

    @property
    def busy(self) -> bool:
        return self._robot_moving or (self._rested_for < _LONGEST_SETTLING and not self.world.at_rest)

    def lay_out(self, things: Sequence[Thing], board: Print | None = None) -> None:
        """A new table, with the hand empty and open."""
        self._board = board
        self.gripper.open_in(World(things, self.hand, self.robot.obstacles, self._pad_friction))
        self.world.put_hand(self.base_from_tcp, self.hand.stroke)
        self._friction = self.world.model.geom_friction.copy()
        self._bumpers = Bumpers(self.robot, self.hand, things)
        self._airspace = Airspace(self.world, self.hand, self.robot.obstacles)
        self._palm = self.world.data.joint(self.world.model.body("hand").jntadr[0])
        self.tally = Tally()
        self._touching: set[str] = set()
        self._rested_for, self._pushed_for, self._gripping = 0.0, 0, False
        self._stopped_at = 0.0  # the push at a protective stop, until it has eased
        self.camera_covered = False
        self._images: dict[object, Array] = {}
        self._images_are_current = False

    def bump_camera(self, camera_from_bumped: Transform) -> None:
        pose = tuple(to_pose(self.robot.flange_from_camera @ camera_from_bumped).tolist())
        self.robot, self._images_are_current = self.robot.model_copy(update={"camera_pose": pose}), False

    def grease_pads(self, greased: bool) -> None:
        model = self.world.model
        on_hand = model.body_rootid[model.geom_bodyid] == model.body("hand").id
        model.geom_friction[on_hand] = 1e-4 if greased else self._friction[on_hand]

    def tick(self) -> None:
        if self._robot_moving:
            self.tally.robot_seconds += TICK
        self._rested_for = 0.0 if self._robot_moving else self._rested_for + TICK
        self._images_are_current = False
        self._note_grip()
        arm_moves, joints_before = self.controller.moving, self.controller.joints
        path = self.controller.advance(TIMESTEP, _STEPS)
        self._lead_hand(flanges_along(self.controller.dh, path) @ self._flange_from_tcp)
        self.gripper.advance(TICK)
        if arm_moves:
            self._feel(joints_before)

    def depth(self, width: int | None = None) -> Array:
        sensor = self._sensor_of(width)
        return self._image(
            sensor, lambda: self.model.depth(sensor, self._in_sight(), self.base_from_camera, self._rng)
        )

    def infrared(self, width: int, projecting: bool) -> Array:
        sensor = self._sensor_of(width)
        return self._image(
            (sensor, projecting),
            lambda: infrared_image(
                sensor, self._board, self._in_sight(), self.base_from_camera, projecting, self._rng
            ),
        )

    def _lead_hand(self, base_from_tcps: Transform) -> None:
        world, data = self.world, self.world.data
        target = data.mocap_pos[0], data.mocap_quat[0]
        if self._airspace.is_open_along(base_from_tcps) and not self.gripper.moving:
            put(base_from_tcps[-1], *target)
            self._palm.qpos, self._palm.qvel = np.concatenate(target), 0.0
            return
        for base_from_tcp in base_from_tcps:
            put(base_from_tcp, *target)
            world.step()

    def _sensor_of(self, width: int | None) -> Sensor:
        return self.model.sensor(self.sensor, width or self.sensor.size[0])

    def _image(self, kind: object, draw: Callable[[], Array]) -> Array:
        """The same array until the view changes. Nothing is drawn while the arm moves: it would be a blur."""
        if not (self._images_are_current or self.controller.moving):
            self._images, self._images_are_current = {}, True
        if kind not in self._images:
            self._images[kind] = draw()
        return np.zeros_like(self._images[kind]) if self.camera_covered else self._images[kind]

    def _in_sight(self) -> list[Thing]:
        links = link_frames(self.controller.dh, self.controller.joints)
        return self.world.things + self._scenery.things(links, self.world.opening)

    @property
    def _robot_moving(self) -> bool:
        return self.controller.moving or self.gripper.moving

    def _on_fingers(self, letting_go: bool) -> None:
        self.witness.fingers_set_off(letting_go)
        self._on_command()

    def _note_grip(self) -> None:
        gripping = self.gripper.closing and (self._gripping or not self.gripper.moving)
        if gripping != self._gripping:
            held = {thing for thing in self.world.touching(HAND) if thing >= 0}
            if gripping:
                self.tally.grasped, self.tally.carried = held, set()
                self.tally.before_grasp = self.world.things
                self._grasped_at_move = self.controller.moves
            elif self.controller.moves > self._grasped_at_move:
                self.tally.carried |= held
        self._gripping = gripping

    def _feel(self, joints_before: Array) -> None:
        touching = self._bumpers.touching(self.world, link_frames(self.controller.dh, self.controller.joints))
        struck, self._touching = touching - self._touching, touching
        self.tally.contacts += len(struck)
        self.tally.touched |= struck
        push = self.world.push() if self.world.data.ncon else 0.0
        self.controller.feel(push, joints_before)
        if push <= _FORCE_LIMIT:
            self._stopped_at = 0.0
        # Once it is unlocked, the arm may back away from what stopped it, but not push harder.
        self._pushed_for = self._pushed_for + 1 if push > max(_FORCE_LIMIT, self._stopped_at) else 0
        if struck or self._pushed_for >= _FORCE_TICKS or np.abs(self.controller.speeds).max() > _TOP_SPEED:
            self.controller.set_safety(Safety.PROTECTIVE_STOP)
            self._pushed_for, self._stopped_at = 0, push
