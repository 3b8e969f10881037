"""A fixture: where it stands, its shape, and whether a part sits in it."""

from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from pydantic import Field

from appliance.errors import InputError
from appliance.geometry import Array, Transform, angle_between, invert, rigid
from appliance.hse3s.goal import Seat, Site
from appliance.placing import PLACE_GAP
from appliance.settings import Length
from train_sim.shapes.meshes import read_mesh, solid_of
from train_sim.shapes.parts import Parts, tidied
from train_sim.shapes.shape import Shape, Thing

FIXTURE = "fixture"
_MASS = 30.0  # as good as bolted down
_MOST_FACES = 600
_WIDEST = 0.15  # its radius
_MARGIN = 0.008  # for noise on its outline


class Fixture(Site):
    mesh: Path  # as in the assembly: in the frame and units of the part's mesh, with the part seated
    tolerance_metres: Length = 0.003
    tolerance_degrees: float = Field(default=5.0, gt=0, le=45)
    # Only a grasp that cannot set the part down on its seat lets it fall, and no further than it must.
    most_drop_metres: float = Field(default=PLACE_GAP, ge=PLACE_GAP, le=0.03)

    def shape(self, parts: Parts) -> Shape:
        """It stands on the origin, with the seat straight above that."""
        return _measured(self.mesh, parts)[0]

    def seat(self, parts: Parts) -> Seat:
        (fixture, height), part = _measured(self.mesh, parts), parts.models[0].shape
        radius = np.hypot(*np.concatenate([fixture.vertices, part.vertices])[:, :2].T).max() + _MARGIN
        return Seat(
            position=self.position,
            yaw_degrees=self.yaw_degrees,
            height=round(height, 5),
            radius=round(float(radius), 4),
            top=round(float(fixture.vertices[:, 2].max()), 4),
            turns=int(np.sum(part.ups[:, 2] > 0.999)),
            leeway=round(self.most_drop_metres - PLACE_GAP, 5),
            part=_simplified(part).round(5).tolist(),
        )

    def holds(self, part: Thing, base_from_seat: Transform) -> bool:
        poses = invert(base_from_seat) @ part.pose @ part.shape.symmetries
        near = np.linalg.norm(poses[:, :3, 3], axis=1) <= self.tolerance_metres
        return bool(np.any(near & (angle_between(poses, np.eye(4)) <= np.radians(self.tolerance_degrees))))


def _simplified(part: Shape) -> Array:
    """Its triangles, few enough for a manifest."""
    mesh = trimesh.Trimesh(part.vertices, part.faces)
    return (
        mesh.simplify_quadric_decimation(face_count=_MOST_FACES) if len(mesh.faces) > _MOST_FACES else mesh
    ).triangles


@cache
def _measured(path: Path, parts: Parts) -> tuple[Shape, float]:
    """And the height of its seat."""
    if len(parts.models) > 1:
        raise InputError(
            f"{parts.meshes}: a fixture is for one part, and this folder has {len(parts.models)}"
        )
    mesh = tidied(path, read_mesh(path).apply_transform(parts.models[0].object_from_file))
    (low, high), height = mesh.bounds, -float(mesh.bounds[0, 2])
    if height < -1e-4 or np.any(low[:2] > 0) or np.any(high[:2] < 0) or np.abs(mesh.bounds).max() > _WIDEST:
        raise InputError(
            f"{path}: the fixture must lie under and around the part, within {_WIDEST:g} m of it: "
            "export both from one assembly, in the same units"
        )
    solid = solid_of(mesh.apply_transform(rigid(position=(0, 0, height))))
    return Shape(FIXTURE, solid.vertices, solid.faces, solid.parts, _MASS, _MASS, np.zeros(3), 0.3), height
