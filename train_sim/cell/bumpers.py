"""Tells when the arm or its camera touches anything, by MuJoCo's geometry and not by the appliance's."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Any

import mujoco
import numpy as np

from appliance.geometry import Transform, rigid, turn_about_z
from appliance.hand import Hand
from appliance.motion.links import FLANGE, capsules
from appliance.motion.settings import RobotSettings
from appliance.settings import Box
from train_sim.cell.poses import put
from train_sim.physics import World
from train_sim.shapes.shape import Thing
from train_sim.world_model import build, quaternion

_FIRST_LINK = 2  # those before it stand on the table, and only turn on the spot
_BOX, _CAPSULE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_CAPSULE


class Bumpers:
    """A model of its own, which is posed but never stepped. Its links are free bodies, because MuJoCo
    looks for no contact between the table and a link that is merely put somewhere."""

    def __init__(self, robot: RobotSettings, hand: Hand, things: Sequence[Thing]) -> None:
        spec = build(things, None, robot.obstacles, 0.0)
        for geom in spec.geoms:
            geom.contype, geom.conaffinity = 1, 0
        walls = spec.worldbody.geoms[1:]  # after the table
        links = [spec.worldbody.add_body() for _ in range(FLANGE + 1)]
        for body in links:
            body.add_freejoint()
        parts: dict[str, int] = {}

        def add(name: str, link: int, meets_things: bool, **shape: Any) -> None:
            links[link].add_geom(name=name, contype=0, conaffinity=int(meets_things), **shape)
            parts[name] = link

        def add_box(name: str, meets_things: bool, flange_from_box: Transform, box: Box) -> None:
            pose = flange_from_box @ rigid(position=box.centre)
            add(
                name,
                FLANGE,
                meets_things,
                type=_BOX,
                pos=pose[:3, 3],
                quat=quaternion(pose),
                size=box.size / 2,
            )

        for name, link, start, end, radius in capsules(robot):
            add(name, link, link >= _FIRST_LINK, type=_CAPSULE, fromto=(*start, *end), size=(radius, 0, 0))
        add_box("camera", True, robot.flange_from_camera, robot.camera_body)
        for index, (turn, box) in enumerate(product((0, np.pi), hand.body)):
            add_box(f"hand {index}", False, robot.flange_from_tcp(hand) @ turn_about_z(turn), box)
            for number, wall in enumerate(walls):
                wall.name = f"obstacle {number}"
                spec.add_pair(geomname1=wall.name, geomname2=f"hand {index}")
        for inner, outer in combinations(parts, 2):
            # Neighbours overlap by design, and so do the wrist's own parts, which are two links apart.
            in_wrist = inner.startswith("wrist") and outer in ("wrist_3", "flange", "bracket")
            if parts[outer] >= max(parts[inner] + 2, 3) and not in_wrist:
                spec.add_pair(geomname1=inner, geomname2=outer)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        self._things = len(things)

    def touching(self, world: World, base_from_links: Transform) -> set[str]:
        """The names of the parts that touch a thing, the table, an obstacle or another part."""
        poses = self._data.qpos.reshape(-1, 7)
        poses[: self._things] = world.data.qpos[: 7 * self._things].reshape(-1, 7)
        for base_from_link, pose in zip(base_from_links, poses[self._things :], strict=True):
            put(base_from_link, pose[:3], pose[3:])
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        return {self._model.geom(max(pair)).name for pair in self._data.contact.geom}
