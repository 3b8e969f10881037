"""One MuJoCo scene. The hand holds things by contact and friction alone."""

from collections.abc import Sequence

import mujoco
import numpy as np

from appliance.geometry import Transform, rigid
from appliance.hand import Hand
from appliance.settings import Box
from train_sim.shapes.shape import Thing
from train_sim.world_model import FINGER_STIFFNESS, TIMESTEP, build, quaternion

# What a body is. Things go by their index.
TABLE, HAND = -1, -2

GRIP_FORCE = 60.0
PAD_FRICTION = 0.7
FINGER_SPEED = 0.15  # of the opening, in m/s


class World:
    def __init__(
        self,
        things: Sequence[Thing],
        hand: Hand | None = None,
        obstacles: Sequence[Box] = (),
        pad_friction: float = PAD_FRICTION,
    ) -> None:
        spec = build(things, hand, obstacles, pad_friction)
        spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP  # things at rest then cost nothing
        spec.option.sleep_tolerance = 1e-3
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self._shapes = [thing.shape for thing in things]
        self._stroke = hand.stroke if hand else 0.0
        roles = [TABLE, *range(len(things)), *[HAND] * (4 if hand else 0)]
        self._role_of_geom = np.array(roles)[self.model.geom_bodyid]
        self._drive = self._goal = self._drive_step = 0.0  # each finger's travel from fully open
        self.grip(self._stroke)
        mujoco.mj_forward(self.model, self.data)

    @property
    def things(self) -> list[Thing]:
        positions, rotations = self.data.xpos[1:], self.data.xmat[1:].reshape(-1, 3, 3)
        return [Thing(shape, rigid(rotations[i], positions[i])) for i, shape in enumerate(self._shapes)]

    @property
    def opening(self) -> float:
        return self._stroke - float(self.data.joint("close0").qpos[0] + self.data.joint("close1").qpos[0])

    @property
    def fingers_moving(self) -> bool:
        return abs(self.data.joint("close0").qvel[0]) > 0.003 or (
            self._drive != self._goal and not self._stalled()
        )

    @property
    def at_rest(self) -> bool:
        speeds = np.abs(self.data.qvel[: 6 * len(self._shapes)].reshape(-1, 2, 3))
        return bool(np.all(speeds[:, 0] < 0.003) and np.all(speeds[:, 1] < 0.06))

    def put_hand(self, base_from_tcp: Transform, opening: float) -> None:
        """Puts the hand there at once, without travelling."""
        pose = np.concatenate([base_from_tcp[:3, 3], quaternion(base_from_tcp)])
        self.data.mocap_pos[0], self.data.mocap_quat[0] = pose[:3], pose[3:]
        self.data.joint(self.model.body("hand").jntadr[0]).qpos = pose
        self._drive = self._goal = (self._stroke - opening) / 2
        self.data.ctrl[:] = self.data.joint("close0").qpos = self.data.joint("close1").qpos = self._drive
        mujoco.mj_forward(self.model, self.data)

    def grip(self, opening: float, force: float = GRIP_FORCE, speed: float = FINGER_SPEED) -> None:
        """Starts the fingers towards an opening. They stall on whatever resists with `force`."""
        squeeze = force / FINGER_STIFFNESS
        self._goal = (self._stroke - opening) / 2 + (squeeze if opening <= 0 else 0.0)
        self._drive_step = speed / 2 * TIMESTEP
        self.model.actuator_forcerange[:] = -force, force
        if self.model.nu:
            self._drive = min(self._drive, (self._stroke - self.opening) / 2 + squeeze)

    def follow(self, base_from_tcp: Transform) -> None:
        """Leads the hand through the poses, one a time step."""
        for position, orientation in zip(base_from_tcp[:, :3, 3], quaternion(base_from_tcp), strict=True):
            self.data.mocap_pos[0], self.data.mocap_quat[0] = position, orientation
            self.step()

    def step(self, count: int = 1) -> None:
        while count and self._drive != self._goal:
            gap = self._goal - self._drive
            self._drive = (
                self._goal if abs(gap) < self._drive_step else self._drive + np.sign(gap) * self._drive_step
            )
            self.data.ctrl[:] = self._drive
            mujoco.mj_step(self.model, self.data)
            count -= 1
        if count:
            mujoco.mj_step(self.model, self.data, nstep=count)

    def settle(self, longest: float = 3.0) -> bool:
        """Until things have been still twice running: a thing that rocks is still for an instant."""
        still = 0
        for _ in range(round(longest / 0.08)):
            self.step(round(0.08 / TIMESTEP))
            still = still + 1 if self.at_rest else 0
            if still == 2:
                return True
        return False

    def touching(self, role: int) -> set[int]:
        """What a thing or the HAND touches: things by index, TABLE or HAND."""
        pairs = self._role_of_geom[self._contacts()]
        return set(pairs[pairs[:, 0] == role, 1].tolist() + pairs[pairs[:, 1] == role, 0].tolist())

    def push(self) -> float:
        """The net force of all contacts on the hand, which is what the arm feels."""
        total, force = np.zeros(3), np.zeros(6)
        sides = self._role_of_geom[self.data.contact.geom] == HAND
        for index in np.flatnonzero(sides.any(axis=1)):
            mujoco.mj_contactForce(self.model, self.data, index, force)
            total += (force[:3] @ self.data.contact.frame[index].reshape(3, 3)) * (
                1 if sides[index, 1] else -1
            )
        return float(np.linalg.norm(total))

    def _contacts(self) -> np.ndarray:
        """Sleeping things report no contacts, so they are looked for in a copy that is awake."""
        awake = mujoco.MjData(self.model)
        awake.qpos[:] = self.data.qpos
        mujoco.mj_kinematics(self.model, awake)
        mujoco.mj_collision(self.model, awake)
        return awake.contact.geom.copy()

    def _stalled(self) -> bool:
        return bool(abs(self.data.actuator_force[0]) >= self.model.actuator_forcerange[0, 1])
