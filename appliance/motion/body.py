"""Everything that moves, as solids on links: the arm, the camera, the hand and its load."""

from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from appliance.geometry import Array, Transform
from appliance.hand import Hand
from appliance.kernels import kernel
from appliance.load import Load
from appliance.motion.kinematics import Joints, fill_link_frames
from appliance.motion.links import FLANGE, capsules
from appliance.motion.settings import RobotSettings
from appliance.motion.solids import CENTRE, HALF_SIZE, RADII, Z, box, capsule, cylinder

_ROOTED = ("base", "shoulder", "shoulder_joint", "upper_arm")  # they lead the table of capsules
# Two links apart, yet held at a fixed distance by the wrist's own build.
_NEVER_MEET = set(product(("wrist_1", "wrist_2"), ("wrist_3", "flange", "bracket")))


class Body(NamedTuple):
    dh: Array
    limits: Joints  # (min or max, joint)
    solids: Array  # each in its link's frame, from the base outwards
    links: Array
    pairs: Array  # of solids that can meet. The load's are listed even when there is none
    first_swinging: int  # the solids before it turn on the spot
    first_aloft: int  # those before it are held off the table by the base and the elbow
    first_of_hand: int  # from it on come the hand, then the load if there is one
    doubt: float = 0.0  # what the last solid, if it is a load, keeps from the arm beyond the usual gap


@lru_cache(maxsize=16)
def body_of(robot: RobotSettings, hand: Hand, opening: float) -> Body:
    """With an empty hand, whose fingers may be anywhere from closed to `opening`."""
    arm = _arm_of(robot, 2 + len(hand.body))
    boxes = hand.boxes([0.0, opening])
    pad, finger, housings = np.split(np.swapaxes(boxes, 0, 1), [1, 1 + len(hand.finger)])
    flange_from_tcp = robot.flange_from_tcp(hand)
    parts = [_around_both_sides(part, flange_from_tcp) for part in (pad, finger, *housings)]
    return arm._replace(solids=np.concatenate([arm.solids, parts]))


def holding(empty: Body, load: Load, flange_from_tcp: Transform) -> Body:
    held = cylinder(flange_from_tcp @ load.tcp_from_object, load.radius, load.height)
    return empty._replace(solids=np.concatenate([empty.solids, held[None]]), doubt=float(load.doubt))


def _around_both_sides(boxes: Array, flange_from_tcp: Transform) -> Array:
    corners = boxes.reshape(-1, 3)
    low, high = corners.min(axis=0), corners.max(axis=0)
    return box((-high[0], low[1], low[2]), high, flange_from_tcp)


@lru_cache(maxsize=4)
def _arm_of(robot: RobotSettings, parts_of_hand: int) -> Body:
    arm = capsules(robot)
    camera = box(robot.camera_body.min, robot.camera_body.max, robot.flange_from_camera)
    solids = np.array([*(capsule(part.start, part.end, part.radius) for part in arm), camera])
    on_flange = ["camera", *["hand"] * parts_of_hand, "load"]
    names = [part.name for part in arm] + on_flange
    links = [part.link for part in arm] + [FLANGE] * len(on_flange)
    pairs = [
        (inner, outer)
        for inner, outer in combinations(range(len(links)), 2)
        if links[outer] >= max(links[inner] + 2, 3) and (names[inner], names[outer]) not in _NEVER_MEET
    ]
    limits = np.array([robot.joint_min, robot.joint_max])
    return Body(robot.dh, limits, solids, np.array(links), np.array(pairs), 2, len(_ROOTED), len(solids))


@kernel
def posed(body: Body, joints: Joints) -> Array:
    """Its solids in the base frame."""
    frames = np.empty((FLANGE + 1, 4, 4))
    fill_link_frames(body.dh, joints, frames)
    local, links = body.solids, body.links
    solids = np.empty_like(local)
    for index in range(len(local)):
        link = links[index]
        for axis in range(3):
            x, y, z = frames[link, axis, 0], frames[link, axis, 1], frames[link, axis, 2]
            for row in range(CENTRE, Z + 1):
                solids[index, row, axis] = (
                    x * local[index, row, 0] + y * local[index, row, 1] + z * local[index, row, 2]
                )
            solids[index, CENTRE, axis] += frames[link, axis, 3]
            solids[index, HALF_SIZE, axis] = local[index, HALF_SIZE, axis]
            solids[index, RADII, axis] = local[index, RADII, axis]
    return solids
