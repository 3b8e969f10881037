"""Tells when the arm or its camera touches anything, by MuJoCo's geometry and not by the appliance's."""

from collections.abc import Sequence

import mujoco
import numpy as np

from appliance.geometry import Transform, rigid
from appliance.motion.links import FLANGE, capsules
from appliance.motion.settings import RobotSettings
from train_sim.physics import World
from train_sim.shapes.shape import Thing
from train_sim.world_model import build, quaternion

_FIRST_LINK = 2  # those before it stand on the table, and only turn on the spot


class Bumpers:
    """A model of its own, which is posed but never stepped. Its links are free bodies, because MuJoCo
    looks for no contact between the table and a link that is merely put somewhere."""

    def __init__(self, robot: RobotSettings, things: Sequence[Thing]) -> None:
        spec = build(things, None, (), robot.obstacles, 0.0)
        for geom in spec.geoms:
            geom.contype, geom.conaffinity = 1, 0
        links = {link: spec.worldbody.add_body() for link in range(_FIRST_LINK, FLANGE + 1)}
        for body in links.values():
            body.add_freejoint()
        for name, link, start, end, radius in capsules(robot):
            if link in links:
                shape = {
                    "type": mujoco.mjtGeom.mjGEOM_CAPSULE,
                    "fromto": (*start, *end),
                    "size": (radius, 0, 0),
                }
                links[link].add_geom(name=name, contype=0, conaffinity=1, **shape)
        housing = robot.flange_from_camera @ rigid(position=robot.camera_body.centre)
        shape = {"type": mujoco.mjtGeom.mjGEOM_BOX, "pos": housing[:3, 3], "quat": quaternion(housing)}
        links[FLANGE].add_geom(
            name="camera", contype=0, conaffinity=1, size=robot.camera_body.size / 2, **shape
        )
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._things = len(things)

    def touching(self, world: World, base_from_links: Transform) -> set[str]:
        """The names of the parts that touch a thing, the table or an obstacle."""
        links, poses = base_from_links[_FIRST_LINK:], self._data.qpos.reshape(-1, 7)
        poses[: self._things] = world.data.qpos[: 7 * self._things].reshape(-1, 7)
        poses[self._things :] = np.hstack([links[:, :3, 3], quaternion(links)])
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return {self._model.geom(max(pair)).name for pair in self._data.contact.geom}
