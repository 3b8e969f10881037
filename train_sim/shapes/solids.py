"""Building blocks of shapes. Each has a skin for the camera and convex parts for physics."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import trimesh
from numpy.typing import ArrayLike

from appliance.geometry import Array, Points, unit


@dataclass(frozen=True)
class Solid:
    vertices: Points
    faces: Array
    parts: tuple[Points, ...]

    def __add__(self, other: "Solid") -> "Solid":
        faces = np.concatenate([self.faces, other.faces + len(self.vertices)])
        return Solid(np.concatenate([self.vertices, other.vertices]), faces, self.parts + other.parts)


def box(size: ArrayLike, base: ArrayLike = (0.0, 0.0, 0.0)) -> Solid:
    mesh = trimesh.creation.box(size)
    vertices = np.array(mesh.vertices) + base + (0, 0, np.asarray(size)[2] / 2)
    return Solid(vertices, np.array(mesh.faces), (vertices,))


def ring(radius: float, z: float, flatness: float = 1.0, squareness: float = 2.0, sides: int = 24) -> Points:
    """A superellipse: `flatness` is its depth over its width, and `squareness` is 2 for an ellipse."""
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = circle / np.linalg.norm(circle, ord=squareness, axis=1, keepdims=True)
    return np.column_stack([outline * (radius, radius * flatness), np.full(sides, z)])


def stack(rings: list[Points]) -> Solid:
    """A filled body through the rings, from the bottom up. Neighbours share a part while it stays convex."""
    profile = np.array([(np.ptp(outline[:, 0]), outline[0, 2]) for outline in rings])
    steps = np.diff(profile, axis=0)
    hollows = np.flatnonzero(steps[:-1, 0] * steps[1:, 1] - steps[:-1, 1] * steps[1:, 0] < -1e-7) + 1
    cuts = [0, *hollows, len(rings) - 1]
    parts = (np.concatenate(rings[low : high + 1]) for low, high in pairwise(cuts))
    return Solid(*_skin(rings), tuple(parts))


def vessel(profile: Array, wall: float, floor: float, recess: float, squareness: float = 2.0) -> Solid:
    """Open at the top. `profile` is rows of outer radius and height; `recess` hollows the underside."""
    outer = [ring(radius, z, squareness=squareness) for radius, z in profile]
    inner_profile = [(np.interp(max(z, floor), *profile.T[::-1]) - wall, max(z, floor)) for _, z in profile]
    inner = [ring(radius, z, squareness=squareness) for radius, z in inner_profile]
    foot = [
        ring(profile[0, 0] - inset, z, squareness=squareness) for inset, z in ((0.006, recess), (0.004, 0))
    ]
    parts = [np.concatenate([outer[0], ring(inner_profile[0][0], floor, squareness=squareness)])]
    for layer in range(len(profile) - 1):
        shell = np.stack([*outer[layer : layer + 2], *inner[layer : layer + 2]])
        parts += [
            shell.take(range(side, side + 3), 1, mode="wrap").reshape(-1, 3) for side in range(0, 24, 2)
        ]
    return Solid(*_skin(foot + outer + inner[::-1]), tuple(parts))


def tube(path: Points, width: float, thickness: float, squareness: float) -> Solid:
    """Along a path in the x-z plane. `width` is along y."""
    tangents = unit(np.gradient(path, axis=0))
    section = ring(width / 2, 0.0, thickness / width, squareness, sides=8)
    sideways = np.array([0.0, 1.0, 0.0])
    rings = [
        centre + section[:, :1] * sideways + section[:, 1:2] * np.cross(tangent, sideways)
        for centre, tangent in zip(path, tangents, strict=True)
    ]
    parts = (np.concatenate(rings[start : start + 3]) for start in range(0, len(rings) - 1, 2))
    return Solid(*_skin(rings), tuple(parts))


def _skin(rings: list[Points]) -> tuple[Points, Array]:
    """Joins each ring to the next and caps both ends."""
    sides = len(rings[0])
    caps = [np.broadcast_to(rings[end].mean(axis=0), (sides, 3)) for end in (0, -1)]
    vertices = np.concatenate([caps[0], *rings, caps[1]])
    here = np.arange(len(vertices) - sides)
    after = here - here % sides + (here + 1) % sides
    lower = np.column_stack([here, after, after + sides])[sides:]
    upper = np.column_stack([here, after + sides, here + sides])[:-sides]
    return vertices, np.concatenate([lower, upper])
