"""Labelled clouds, as the appliance would have them. A run keeps them in files, each from its own seed."""

import pickle
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points, turn_about_z
from appliance.perception.depth import DepthImage
from appliance.perception.scene import scene_in_base
from appliance.perception.table import WORKSPACE
from train_sim.recognition.contents import contents
from train_sim.recognition.tables import tables
from train_sim.recognition.truth import NOBODY, WALL, Truth, kind_names, owners_of, truth_of
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.shape import Thing
from train_sim.tasks import Task

EXAMPLES_A_FILE = 100
_LEAST_POINTS = 20
_FILLED = 0.35  # of the mugs that stand


class Example(NamedTuple):
    """In the table's frame, moved to the middle of the workspace."""

    points: Points  # at the coarse spacing
    owners: Array  # indices of the truths
    truths: list[Truth]

    def varied(self, rng: Generator, may_mirror: bool) -> "Example":
        move = rigid(position=(*rng.normal(0, 0.01, 2), 0)) @ turn_about_z(rng.uniform(0, 2 * np.pi))
        if may_mirror and rng.random() < 0.5:
            move[:, 1] *= -1
        scale = rng.uniform(0.92, 1.08)
        points, owners = transform_points(move, np.float32(scale) * self.points), self.owners
        truths = [truth.moved(move, scale) for truth in self.truths]
        for index, truth in enumerate(truths):
            if truth.kind == "mug" and truth.twins[0, 2, 2] > 0.999 and rng.random() < _FILLED:
                own = np.flatnonzero(owners == index)
                hidden, surface = contents(truth, points[own], rng)
                points = np.concatenate([np.delete(points, own[hidden], axis=0), surface])
                owners = np.append(np.delete(owners, own[hidden]), np.full(len(surface), index, owners.dtype))
        return Example(points, owners, truths)


@dataclass(frozen=True)
class _OtherSensor(Sensor):
    """Some cameras' filters round off edges, and draw a skin across hollows. Others err pixel by pixel."""

    blur: float = 0.0  # in full-size pixels
    speckle: float = 0.0  # metres of noise that no two pixels share
    dropout: float = 0.0  # the share of pixels that are lost, each by itself

    def capture(self, things: Sequence[Thing], base_from_camera: Transform, rng: Generator) -> DepthImage:
        image = super().capture(things, base_from_camera, rng)
        depth, seen = image.depth, image.depth > 0
        if self.blur:
            total, weight = (
                cv2.GaussianBlur(each, (0, 0), self.blur * self.scale)
                for each in (depth, seen.astype(np.float32))
            )
            smooth = total / np.maximum(weight, 1e-6)
            depth = np.where(np.abs(smooth - depth) < rng.uniform(0.004, 0.025), smooth, depth)
        if self.speckle:
            depth = depth + np.float32(self.speckle) * rng.standard_normal(depth.shape, np.float32)
            seen &= rng.random(depth.shape, np.float32) >= self.dropout
        return DepthImage(depth * seen, image.intrinsics)


def make_examples(tasks: Sequence[Task], count: int, rng: Generator) -> list[Example]:
    names, examples = kind_names(tasks), []
    for things in tables(tasks, count, rng):
        scene = scene_in_base(_look(things, rng))
        points = scene.coarse.points[WORKSPACE.over(scene.coarse.points, -0.1)]
        if len(points) >= _LEAST_POINTS:
            to_middle = rigid(position=WORKSPACE.centre * (-1, -1, 0))
            points, from_base = (
                transform_points(to_middle, points),
                to_middle @ invert(scene.world_from_table),
            )
            things = sorted(things, key=lambda thing: thing.shape.kind == WALL)
            truths = [truth_of(thing, names, from_base) for thing in things if thing.shape.kind != WALL]
            owners = owners_of(points, things, from_base)
            owners[owners >= len(truths)] = NOBODY
            examples.append(Example(points, owners, truths))
    return examples


def _look(things: list[Thing], rng: Generator) -> Points:
    """Wider than what the policies see: more waves in the table, more single views, and other cameras."""
    azimuth = rng.uniform(0, 2 * np.pi)
    if rng.random() < 0.3:
        cameras = cameras_around([azimuth], np.radians(rng.triangular(22, 35, 88)), rng.uniform(0.45, 0.8))
    else:
        azimuths = [azimuth, azimuth + np.pi + rng.normal(0, 0.3)]
        cameras = cameras_around(azimuths, np.radians(rng.uniform(38, 62)), rng.uniform(0.48, 0.68))
    changes = {
        "scale": rng.triangular(0.45, 0.45, 1.05),
        "ripple": rng.uniform(0, 0.25) * (rng.random() < 0.3),
        "blur": rng.uniform(1, 5) * (rng.random() < 0.3),
    }
    if rng.random() < 0.25:
        changes |= {"subpixel": rng.uniform(0, 0.08), "speckle": rng.uniform(0, 0.003)}
        changes |= {"dropout": float(rng.choice([0.02, rng.uniform(0, 0.4)]))}
    return _OtherSensor(**asdict(Sensor.random(rng)) | changes).observe(things, cameras, rng)


def stored_examples(tasks: Sequence[Task], seed: int, number: int, count: int, folder: Path) -> list[Example]:
    """Those of one file, which is made if it is not there."""
    path = folder / f"{number:04}-{count}.pt"
    if not path.exists():
        examples = make_examples(tasks, count, np.random.default_rng([seed, 0, number]))
        folder.mkdir(exist_ok=True)
        torch.save([_packed(example) for example in examples], path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
    try:
        return [_unpacked(*each) for each in torch.load(path, weights_only=True)]
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(f"{path}: damaged, so delete it: {describe(error)}") from error


def _packed(example: Example) -> tuple[object, ...]:
    truths = example.truths
    return (
        torch.from_numpy(example.points),
        torch.from_numpy(example.owners),
        torch.from_numpy(np.concatenate([np.empty((0, 4, 4)), *(truth.twins for truth in truths)])).float(),
        torch.from_numpy(np.concatenate([np.empty((0, 3)), *(truth.sizes for truth in truths)])).float(),
        [(truth.kind, len(truth.twins), truth.is_round) for truth in truths],
    )


def _unpacked(
    points: torch.Tensor,
    owners: torch.Tensor,
    twins: torch.Tensor,
    sizes: torch.Tensor,
    things: list[tuple[str, int, bool]],
) -> Example:
    ends = np.cumsum([count for _, count, _ in things])
    truths = [
        Truth(kind, twins.numpy()[end - count : end], sizes.numpy()[end - count : end], is_round)
        for (kind, count, is_round), end in zip(things, ends, strict=True)
    ]
    return Example(points.numpy(), owners.numpy(), truths)
