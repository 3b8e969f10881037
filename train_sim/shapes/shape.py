"""An object stands upright along +z, with its base on the origin."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import trimesh

from appliance.geometry import BEARINGS, Array, Points, Transform, aim_z, invert, rigid, transform_points

_AREA_PER_POINT = 0.003**2
_FOOT = 0.001  # a thing stands on what is this near its lowest point
_LEAST_TIPPING = np.radians(5)


class Surface(NamedTuple):
    """In random order, so that any prefix is a sparser sample of the whole."""

    points: Points
    normals: Points

    @property
    def sparse(self) -> Points:
        """Enough for collisions."""
        return self.points[: max(len(self.points) // 3, 700)]


@dataclass(frozen=True, eq=False)
class Shape:
    kind: str
    vertices: Points  # with `faces`, what a camera sees
    faces: Array
    parts: tuple[Points, ...]  # the corners of convex pieces: what physics sees
    mass: float
    usual_mass: float  # of things that look like it: all that a camera can know
    centre_of_mass: Array
    friction: float
    ups: Array = field(default_factory=lambda: np.array([[0.0, 0.0, 1.0]]))  # every way that counts as up
    # The frames in which it is just the same, so far as a goal cares. The first is its own.
    symmetries: Transform = field(default_factory=lambda: np.eye(4)[None])

    @cached_property
    def surface(self) -> Surface:
        mesh = trimesh.Trimesh(self.vertices, self.faces, process=False)
        count = int(np.clip(mesh.area / _AREA_PER_POINT, 1500, 9000))
        # Denser on small faces, so that a pad on a handle or a cap has enough points to be judged by.
        points, faces = trimesh.sample.sample_surface(mesh, count, np.sqrt(mesh.area_faces), seed=0)[:2]
        return Surface(np.array(points, np.float32), np.array(mesh.face_normals[faces], np.float32))

    @cached_property
    def centre(self) -> Array:
        return (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2

    @cached_property
    def radius(self) -> float:
        """Of a sphere about `centre` that holds it."""
        return float(np.linalg.norm(self.vertices - self.centre, axis=1).max())


class Stance(NamedTuple):
    """How a thing would stand."""

    frame: Transform  # its base, with z along its way up
    radius: float
    height: float
    tipping: float  # the least tilt from which it falls over
    support: float = 0.0  # how high it then stands, at least
    nest: Points | None = None  # the fixture around it, in its frame
    leeway: float = 0.0  # how much higher than usual it may be let go, over that fixture


@dataclass(frozen=True, eq=False)
class Thing:
    shape: Shape
    pose: Transform  # base_from_object

    @property
    def centre(self) -> Array:
        return self.pose[:3, :3] @ self.shape.centre + self.pose[:3, 3]

    @property
    def up(self) -> Array:
        """Of the shape's ways up, the one that points most nearly up now."""
        ups = self.shape.ups @ self.pose[:3, :3].T
        return ups[np.argmax(ups[:, 2])]

    @property
    def tilt(self) -> float:
        return float(np.arccos(np.clip(self.up[2], -1, 1)))

    @property
    def bottom(self) -> float:
        return float(self._heights.min())

    @property
    def top(self) -> float:
        return float(self._heights.max())

    def upright(self) -> Stance:
        """On the base that is nearest to being its base now."""
        if len(self.shape.ups) > len(self.shape.symmetries):  # its bases differ, as a block's do
            return self.stance(self.up)
        frames = self.pose @ self.shape.symmetries
        return self._on(frames[np.argmax(frames[:, 2, 2])])

    def stance(self, up: Array) -> Stance:
        """With a direction of the base frame turned upwards."""
        middle = self.pose[:3, 3] + self.pose[:3, 2] * self.shape.centre[2]  # on the axis, despite a handle
        return self._on(rigid(position=middle) @ aim_z(up))

    def _on(self, frame: Transform) -> Stance:
        """The frame is anywhere on the axis."""
        points = transform_points(invert(frame) @ self.pose, self.shape.vertices)
        radii, z = np.hypot(points[:, 0], points[:, 1]), points[:, 2]
        foot = np.ptp(points[z < z.min() + _FOOT, :2] @ BEARINGS, axis=0).min() / 2
        tipping = max(float(np.arctan2(foot, np.ptp(z) / 2)), _LEAST_TIPPING)
        base = frame @ rigid(position=(0, 0, float(z.min())))
        return Stance(base, float(radii.max()), float(np.ptp(z)), tipping)

    @property
    def _heights(self) -> Array:
        return self.shape.vertices @ self.pose[2, :3] + self.pose[2, 3]
