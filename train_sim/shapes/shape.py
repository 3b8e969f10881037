"""An object stands upright along +z, with its base on the origin."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import trimesh

from appliance.geometry import Array, Points, Transform

_AREA_PER_POINT = 0.003**2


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
    centre_of_mass: Array
    friction: float
    ups: Array = field(default_factory=lambda: np.array([[0.0, 0.0, 1.0]]))  # every way that counts as up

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

    @property
    def _heights(self) -> Array:
        return self.shape.vertices @ self.pose[2, :3] + self.pose[2, 3]
