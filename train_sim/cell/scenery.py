"""What the camera sees beside the table and its things: the obstacles, and the robot itself."""

import numpy as np
import trimesh

from appliance.geometry import Transform, aim_z, rigid
from appliance.hand import Hand
from appliance.motion.links import FLANGE, capsules
from appliance.motion.settings import RobotSettings
from appliance.settings import Box
from train_sim.shapes.shape import Shape, Thing

_TILE = 0.15  # the rasteriser drops a triangle that reaches behind the camera
_MIRRORS = np.array([np.eye(4), np.diag([-1.0, 1.0, 1.0, 1.0])])


class Scenery:
    def __init__(self, robot: RobotSettings, hand: Hand) -> None:
        self._hand, self._flange_from_tcp = hand, robot.flange_from_tcp(hand)
        self._obstacles = [Thing(_shape(_tiled(box)), np.eye(4)) for box in robot.obstacles]
        self._cube = _shape(trimesh.creation.box(bounds=[(0, 0, 0), (1, 1, 1)]))
        self._limbs: list[tuple[int, Shape]] = []
        for _, link, start, end, radius in capsules(robot):
            if link < FLANGE:  # the rest is behind the lens
                axis = np.subtract(end, start)
                middle = rigid(position=np.add(start, end) / 2) @ aim_z(axis)
                limb = trimesh.creation.capsule(float(np.linalg.norm(axis)), radius, (8, 8), middle)
                self._limbs.append((link, _shape(limb)))

    def things(self, base_from_links: Transform, opening: float) -> list[Thing]:
        sides = base_from_links[FLANGE] @ self._flange_from_tcp @ _MIRRORS
        hand = [
            Thing(self._cube, side @ rigid(np.diag(high - low), low))
            for side in sides
            for low, high in self._hand.boxes(opening)
        ]
        return [*self._obstacles, *(Thing(limb, base_from_links[link]) for link, limb in self._limbs), *hand]


def _tiled(box: Box) -> trimesh.Trimesh:
    mesh = trimesh.creation.box(bounds=[box.min, box.max])
    for _ in range(int(np.log2(max(box.size.max() / _TILE, 1)))):
        mesh = mesh.subdivide()
    return mesh


def _shape(mesh: trimesh.Trimesh) -> Shape:
    return Shape("scenery", np.array(mesh.vertices), np.array(mesh.faces), (), 0.0, 0.0, np.zeros(3), 0.0)
