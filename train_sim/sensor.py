"""A stereo depth camera like a RealSense D435: noise that grows with range, holes and smeared edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from appliance.geometry import Array, Points, Transform, from_pose, invert, rigid, transform_points, unit
from appliance.kernels import kernel
from appliance.perception.depth import DepthImage, Intrinsics, View, fuse
from appliance.perception.table import WORKSPACE
from train_sim.raster import rasterise
from train_sim.shapes.shape import Thing

_BASELINE = 0.05
_FOCAL = 447.0  # pixels, at the full width
_WIDTH, _HEIGHT = 848, 480
_NEAREST = 0.195
_PERIOD = 1024
_LATTICE = np.random.default_rng(0).standard_normal((_PERIOD, _PERIOD), np.float32)
_TABLE = np.array([(-0.3, -0.8, 0.0), (1.3, -0.8, 0.0), (1.3, 0.8, 0.0), (-0.3, 0.8, 0.0)])


@dataclass(frozen=True)
class Sensor:
    scale: float = 1.0  # of the image, from 848 x 480
    subpixel: float = 0.12  # noise of the disparity, in full-size pixels
    grain: float = 6.0  # how many full-size pixels share their noise
    ripple: float = 0.0  # broad waves in the disparity, in full-size pixels
    holes: float = 0.02  # the share of the image that is lost in blobs
    grazing: float = 0.2  # surfaces whose cosine to the ray is below about this are lost
    smear: float = 0.3  # the share of edges that get depths between foreground and background
    shift: float = 0.0007  # standard deviations of the error in the camera's pose
    twist: float = np.radians(0.1)

    @classmethod
    def random(cls, rng: Generator) -> "Sensor":
        """From a well-tuned camera to a poor one."""
        quality = rng.uniform(0, 1.5)
        return cls(
            scale=rng.uniform(0.45, 1.0),
            subpixel=float(np.exp(rng.uniform(np.log(0.04), np.log(0.3)))),
            grain=rng.uniform(2, 9),
            ripple=rng.uniform(0, 0.2) * (rng.random() < 0.2),
            holes=float(rng.choice([0.0, rng.uniform(0, 0.08), rng.uniform(0, 0.08), rng.uniform(0, 0.3)])),
            grazing=rng.uniform(0.05, 0.35),
            smear=float(rng.choice([0.0, rng.uniform(0, 0.8)])),
            shift=0.001 * quality,
            twist=np.radians(0.12) * quality,
        )

    @property
    def size(self) -> tuple[int, int]:
        return round(_WIDTH * self.scale), round(_HEIGHT * self.scale)

    @property
    def intrinsics(self) -> Intrinsics:
        width, height = self.size
        return Intrinsics(fx=_FOCAL * self.scale, fy=_FOCAL * self.scale, cx=width / 2, cy=height / 2)

    def capture(self, things: Sequence[Thing], base_from_camera: Transform, rng: Generator) -> DepthImage:
        camera_from_base = invert(base_from_camera)
        triangles = [transform_points(camera_from_base, _table_triangles()).reshape(-1, 3, 3)] + [
            transform_points(camera_from_base @ thing.pose, thing.shape.vertices)[thing.shape.faces]
            for thing in things
        ]
        lens = self.intrinsics
        depth, facing = rasterise(np.concatenate(triangles), lens.fx, lens.cx, lens.cy, *self.size)

        def field(grain: float) -> Array:
            top, left = rng.integers(_PERIOD, size=2)
            return _smooth_noise(_LATTICE, top, left, grain * self.scale, *self.size)

        lost = (facing < self.grazing * (1 + 0.4 * field(10))) | (
            field(rng.uniform(10, 40)) > _quantile(self.holes)
        )
        smeared = field(12) > _quantile(self.smear)
        noise = (0.92 * field(self.grain) + 0.4 * field(1.5)) * self.subpixel * self.scale
        if self.ripple:
            noise += field(rng.uniform(30, 120)) * self.ripple * self.scale
        measured = _match(depth, lens.fx * _BASELINE, lost, smeared, noise, field(5) * 0.8 * self.scale)
        return DepthImage(np.round(measured, 3), lens)

    def views(self, things: Sequence[Thing], cameras: Sequence[Transform], rng: Generator) -> list[View]:
        """As the appliance would have them, believing each camera to be a little off its true pose."""
        errors = from_pose(rng.normal(size=(len(cameras), 6)) * np.repeat([self.shift, self.twist], 3))
        return [
            View(self.capture(things, pose, rng), pose @ error)
            for pose, error in zip(cameras, errors, strict=True)
        ]

    def observe(self, things: Sequence[Thing], cameras: Sequence[Transform], rng: Generator) -> Points:
        """The cloud that the appliance would fuse."""
        return fuse(self.views(things, cameras, rng))

    def silhouettes(self, things: Sequence[Thing], base_from_camera: Transform) -> Array:
        """For each pixel, the index of the thing that is truly nearest there, or -1."""
        lens, nearest = self.intrinsics, np.full(self.size[::-1], np.inf, np.float32)
        indices = np.full(nearest.shape, -1, np.int16)
        for index, thing in enumerate(things):
            corners = transform_points(invert(base_from_camera) @ thing.pose, thing.shape.vertices)
            depth, _ = rasterise(corners[thing.shape.faces], lens.fx, lens.cx, lens.cy, *self.size)
            nearer = (depth > 0) & (depth < nearest)
            indices[nearer], nearest[nearer] = index, depth[nearer]
        return indices


def cameras_around(
    azimuths: Sequence[float], elevation: float = np.pi / 4, distance: float = 0.55
) -> list[Transform]:
    """Looking at the middle of the workspace."""
    poses = []
    for azimuth in azimuths:
        forward = -unit((np.cos(azimuth), np.sin(azimuth), np.tan(elevation)))
        right = unit(np.cross(forward, (0, 0, 1)))
        position = WORKSPACE.centre * (1, 1, 0) - distance * forward
        poses.append(rigid(np.column_stack([right, np.cross(forward, right), forward]), position))
    return poses


def _table_triangles() -> Points:
    """In tiles, because the rasteriser drops a triangle that reaches behind the camera."""
    steps = np.arange(16) / 16
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]) / 16
    shares = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 1, 2) + corners
    return _TABLE[0] + shares.reshape(-1, 2) @ (_TABLE[[1, 3]] - _TABLE[0])


def _quantile(share: float) -> float:
    """What that share of unit noise exceeds."""
    return float(ndtri(1 - share))


@kernel
def _smooth_noise(lattice: Array, top: int, left: int, grain: float, width: int, height: int) -> Array:
    """A window of the lattice, magnified. About unit variance."""
    noise = np.empty((height, width), np.float32)
    step = 1 / max(grain, 1.0)
    gain = 1.5 if grain > 1 else 1.0
    lines = np.empty((int(height * step) + 2, width), np.float32)
    for line in range(len(lines)):
        nodes = lattice[(top + line) % _PERIOD]
        for column in range(width):
            node = int(column * step)
            across = column * step - node
            here, there = nodes[(left + node) % _PERIOD], nodes[(left + node + 1) % _PERIOD]
            lines[line, column] = gain * (here + across * (there - here))
    for row in range(height):
        above, below, down = lines[int(row * step)], lines[int(row * step) + 1], np.float32(row * step % 1)
        for column in range(width):
            noise[row, column] = above[column] + down * (below[column] - above[column])
    return noise


@kernel
def _match(
    depth: Array, focal_baseline: float, lost: Array, smeared: Array, noise: Array, wobble: Array
) -> Array:
    """What stereo matching makes of the true depth."""
    measured = np.zeros_like(depth)
    height, width = depth.shape
    for row in range(1, height - 1):
        horizon = np.inf  # in the right imager, everything from here rightwards is already taken
        for column in range(width - 3, 1, -1):
            z = depth[row, column]
            if z < _NEAREST:
                continue
            match = column - focal_baseline / z
            hidden = match > horizon + 0.5 or match < 0
            horizon = min(horizon, match)
            if hidden or lost[row, column]:
                continue
            z = depth[row, column + min(2, max(-2, round(wobble[row, column])))] or z
            if smeared[row, column]:
                above, below = depth[row - 1, column] or z, depth[row + 1, column] or z
                left, right = depth[row, column - 1] or z, depth[row, column + 1] or z
                if max(above, below, left, right) - min(above, below, left, right) < 0.08:
                    z = (z + above + below + left + right) / 5
            measured[row, column] = focal_baseline / (focal_baseline / z + noise[row, column])
    return measured
