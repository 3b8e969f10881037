"""An owner's parts: from meshes as CAD programs export them to shapes that stand on the origin."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import trimesh
from numpy.random import Generator
from pydantic import Field, PositiveInt
from scipy.spatial import KDTree

from appliance.errors import InputError
from appliance.geometry import Array, Transform, aim_z, from_pose, invert, rigid, transform_points, unit
from appliance.settings import Settings
from train_sim.shapes.meshes import LARGEST, SMALLEST, mesh_files, read_mesh, solid_of
from train_sim.shapes.shape import Shape

Kilograms = Annotated[float, Field(ge=0.001, le=4)]
Unit = Literal["mm", "cm", "m", "in"]

_METRES: dict[Unit, float] = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254}
_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "z": (0.0, 0.0, 1.0)}
_THINNEST = 0.0005
_MOST_FACES = 4000  # a depth camera sees no more
_ROUND = 36  # turns that stand for all
_MOST_SYMMETRIES = 2 * _ROUND
_MISFIT = 0.003  # of a part and its symmetric twin: what the camera could not tell anyway


class Symmetry(Settings):
    """The part looks the same after a turn about this axis through its middle."""

    axis: Literal["x", "y", "z"] | tuple[float, float, float]  # in the mesh's own frame
    order: Annotated[int, Field(ge=2, le=_ROUND)] | Literal["round"]


class Parts(Settings):
    meshes: Path  # a folder
    units: Unit
    up: Literal["+x", "-x", "+y", "-y", "+z", "-z"] = "+z"
    symmetries: tuple[Symmetry, ...] = ()
    mass: Kilograms | tuple[Kilograms, Kilograms]
    count: tuple[PositiveInt, Annotated[int, Field(ge=1, le=12)]] = (1, 5)

    @property
    def kinds(self) -> tuple[str, ...]:
        return (f"meshes of {self.meshes}",)

    @property
    def models(self) -> tuple["Model", ...]:
        return _models(self)

    def one(self, rng: Generator) -> Shape:
        """Its balance and friction vary a little too."""
        shape = self.models[rng.integers(len(self.models))].shape
        return replace(
            shape,
            mass=rng.uniform(np.min(self.mass), np.max(self.mass)),
            centre_of_mass=shape.centre_of_mass + rng.normal(0, 0.02 * shape.radius, 3),
            friction=rng.uniform(0.3, 0.8),
        )


class Model(NamedTuple):
    path: Path
    shape: Shape
    object_from_file: Array  # it scales too


def tidied(path: Path, mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    """With few enough faces, all facing outwards. The mesh is in metres."""
    mesh = trimesh.Trimesh(mesh.vertices, mesh.faces, validate=True)
    if mesh.is_empty or np.linalg.svd(mesh.vertices - mesh.centroid, compute_uv=False)[-1] < _THINNEST:
        raise InputError(f"{path}: the mesh is flat")
    if len(mesh.faces) > _MOST_FACES:
        mesh = mesh.simplify_quadric_decimation(face_count=_MOST_FACES)
    if not mesh.is_winding_consistent:
        trimesh.repair.fix_winding(mesh)
    # About its own middle, the volume has the right sign even where faces are missing.
    if np.linalg.det(mesh.triangles - mesh.centroid).sum() < 0:
        mesh.invert()
    return mesh


@cache
def _models(parts: Parts) -> tuple[Model, ...]:
    """Every file is checked before the first is split into convex parts, which is slow."""
    meshes = {path: _in_metres(path, parts.units) for path in mesh_files(parts.meshes)}
    return tuple(_model(parts, path, mesh) for path, mesh in meshes.items())


def _in_metres(path: Path, units: Unit) -> trimesh.Trimesh:
    mesh = read_mesh(path)
    length = float(mesh.extents.max())
    if not SMALLEST <= length * _METRES[units] <= LARGEST:
        fitting = [f'"{name}"' for name, metres in _METRES.items() if SMALLEST <= length * metres <= LARGEST]
        raise InputError(
            f"{path}: it is {length:.4g} {units} long, and a part must be {SMALLEST:g} to {LARGEST:g} m"
            + (f": are its units {' or '.join(fitting)}?" if fitting else "")
        )
    return tidied(path, mesh.apply_scale(_METRES[units]))


def _model(parts: Parts, path: Path, mesh: trimesh.Trimesh) -> Model:
    turn = invert(aim_z(np.multiply(_AXES[parts.up[1]], -1 if parts.up[0] == "-" else 1)))
    mesh.apply_transform(turn)
    rotations = _group(path, parts.symmetries, turn)
    # Every symmetry leaves the centroid where it is, so an axis of symmetry passes through that.
    is_turned = np.sum(rotations[:, 2, 2] > 0.999) > 1
    middle = mesh.centroid if is_turned else mesh.bounds.mean(axis=0)
    shift = rigid(position=(-middle[0], -middle[1], -mesh.bounds[0, 2]))
    mesh.apply_transform(shift)
    pivot = rigid(position=mesh.centroid)
    symmetries = pivot @ rotations @ invert(pivot)
    _check_symmetries(path, mesh, symmetries)

    solid, mass = solid_of(mesh), float(np.mean(parts.mass))
    hulls = [trimesh.convex.convex_hull(corners) for corners in solid.parts]
    centre = np.average([hull.center_mass for hull in hulls], axis=0, weights=[hull.volume for hull in hulls])
    shape = Shape(
        parts.kinds[0],
        solid.vertices,
        solid.faces,
        solid.parts,
        mass,
        mass,
        centre,
        0.5,
        symmetries[:, :3, 2],
        symmetries,
    )
    return Model(path, shape, shift @ turn @ np.diag([*[_METRES[parts.units]] * 3, 1.0]))


def _group(path: Path, symmetries: tuple[Symmetry, ...], upright_from_file: Transform) -> Transform:
    """Every turn that the given ones add up to. The first is none."""
    steps = []
    for each in symmetries:
        axis = np.array(_AXES[each.axis] if isinstance(each.axis, str) else each.axis)
        if not axis.any():
            raise InputError(f"{path}: an axis of symmetry is zero")
        angle = 2 * np.pi / (_ROUND if each.order == "round" else each.order)
        steps.append(from_pose([0, 0, 0, *angle * upright_from_file[:3, :3] @ unit(axis)]))
    group = [np.eye(4)]
    for known in group:  # which grows on the way
        for turn in (known @ step for step in steps):
            if np.abs(np.array(group) - turn).max(axis=(1, 2)).min() > 0.02:
                group.append(turn)
        if len(group) > _MOST_SYMMETRIES:
            raise InputError(f"{path}: these symmetries do not go together")
    return np.array(group)


def _check_symmetries(path: Path, mesh: trimesh.Trimesh, symmetries: Transform) -> None:
    points = trimesh.sample.sample_surface(mesh, 60_000, seed=0)[0]
    misfits = KDTree(points).query(transform_points(symmetries, points[:500]))[0]
    if (misfit := np.percentile(misfits, 95, axis=1).max()) > _MISFIT:
        raise InputError(
            f"{path}: it does not have these symmetries: turned, it is {1000 * misfit:.0f} mm off"
        )
