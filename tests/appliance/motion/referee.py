"""Replays moves in small steps, and has MuJoCo measure how near the robot comes to the true shapes."""

from itertools import product

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from appliance.geometry import interpolate, invert, rigid
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.motion.kinematics import forward, inverse_near, link_frames
from appliance.motion.links import FLANGE, capsules

_SWINGING = ("upper_arm", "elbow", "forearm_root", "forearm", "wrist_1", "wrist_2", "wrist_3", "flange")
_INNER = ("base", "shoulder", "shoulder_joint", "upper_arm", "elbow", "forearm")


def replay(robot, start, moves):
    """The joints all along the way, as the controller would interpolate them."""
    flange_from_tcp, way = robot.flange_from_tcp(HAND), [np.array(start)]
    for move in moves:
        here = forward(robot.dh, way[-1]) @ flange_from_tcp
        if move.straight:
            steps = int(np.linalg.norm((move.base_from_tcp - here)[:3, 3]) / 0.007) + 2
            for pose in interpolate(here, move.base_from_tcp, np.linspace(0, 1, steps)):
                way.append(inverse_near(robot.dh, pose @ invert(flange_from_tcp), way[-1]))
            np.testing.assert_allclose(way[-1], move.joints, atol=1e-6, err_msg="the line changed branch")
        else:
            way += list(
                np.linspace(way[-1], move.joints, int(np.abs(move.joints - way[-1]).max() / 0.02) + 2)
            )
    return np.array(way)


class Referee:
    def __init__(self, robot, opening, posts=(), boxes=(), load=None):
        self._robot, self._spec = robot, mujoco.MjSpec()
        self._links = [self._spec.worldbody.add_body(mocap=True) for _ in range(FLANGE + 1)]
        for part in capsules(robot):
            self._links[part.link].add_geom(
                name=part.name, type=_type("capsule"), fromto=[*part.start, *part.end], size=[part.radius] * 3
            )
        flange, world, tcp = self._links[FLANGE], self._spec.worldbody, robot.flange_from_tcp(HAND)
        camera = _box(
            flange, "camera", robot.flange_from_camera, robot.camera_body.min, robot.camera_body.max
        )
        hand = [
            _box(flange, f"hand {index} {side}", tcp, low * (side, 1, 1), high * (side, 1, 1))
            for (index, (low, high)), side in product(enumerate(HAND.boxes(opening)), (1, -1))
        ]
        if load:
            hand.append(_cylinder(flange, "load", tcp @ load.tcp_from_object, load.radius, load.height))
        fixed = [_box(world, f"box {i}", np.eye(4), each.min, each.max) for i, each in enumerate(boxes)]
        world.add_geom(name="table", type=_type("plane"), size=[1, 1, 1])
        objects = [
            _cylinder(world, f"post {index}", rigid(position=(x, y, 0)), radius, height)
            for index, (x, y, radius, height) in enumerate(posts)
        ]
        self._always = [
            *product([*_SWINGING, camera], ["table", *objects]),
            *product([*_SWINGING, camera, *hand], fixed),
            *product(["wrist_3", "flange", camera, *hand], _INNER),
        ]
        self._in_transit = list(product(hand, ["table", *objects]))
        self._model = self._spec.compile()
        self._data = mujoco.MjData(self._model)

    def nearest(self, way, at_work=False):
        """The least distance on the way, up to 2 cm, and between what."""
        names = self._always if at_work else self._always + self._in_transit
        first, second = np.array([[self._model.geom(name).id for name in pair] for pair in names]).T
        spheres = np.where(self._model.geom_rbound > 0, self._model.geom_rbound, np.inf)
        least = (0.02, ("", ""))
        for joints in way:
            frames = link_frames(self._robot.dh, joints)
            self._data.mocap_pos[:], self._data.mocap_quat[:] = frames[:, :3, 3], _wxyz(frames)
            mujoco.mj_kinematics(self._model, self._data)
            centres = np.linalg.norm(self._data.geom_xpos[first] - self._data.geom_xpos[second], axis=1)
            for pair in np.flatnonzero(centres < spheres[first] + spheres[second] + 0.02):
                distance = mujoco.mj_geomDistance(
                    self._model, self._data, first[pair], second[pair], 0.02, None
                )
                least = min(least, (distance, names[pair]))
        return least


def _type(name):
    return getattr(mujoco.mjtGeom, f"mjGEOM_{name.upper()}")


def _wxyz(frames):
    return np.roll(Rotation.from_matrix(frames[..., :3, :3]).as_quat(), 1, axis=-1)


def _box(body, name, frame, low, high):
    centre = (frame @ rigid(position=np.add(low, high) / 2))[:3, 3]
    body.add_geom(
        name=name, type=_type("box"), pos=centre, quat=_wxyz(frame), size=abs(np.subtract(high, low)) / 2
    )
    return name


def _cylinder(body, name, foot, radius, height):
    centre = foot[:3, 3] + foot[:3, 2] * height / 2
    body.add_geom(
        name=name, type=_type("cylinder"), pos=centre, quat=_wxyz(foot), size=[radius, height / 2, 0]
    )
    return name
