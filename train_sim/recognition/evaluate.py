"""Runs the appliance's recogniser on simulated tables, and compares what it finds with what is there."""

from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from appliance.config import CellConfig
from appliance.geometry import Array, Transform, angle_between, invert
from appliance.motion.kinematics import forward
from appliance.motion.views import view_joints
from appliance.objects.found import OTHER, Found
from appliance.objects.masks import detections
from appliance.objects.recogniser import recogniser_for
from appliance.perception.depth import View, fuse
from appliance.perception.scene import Scene, scene_in_base
from train_sim.physics import World
from train_sim.recognition.scores import Mask, Outcome, Score
from train_sim.recognition.tables import mid_job
from train_sim.recognition.truth import WALL, Truth, kind_names, truth_of
from train_sim.scenes import dump
from train_sim.sensor import Sensor
from train_sim.shapes.families import FAMILIES, weigh
from train_sim.shapes.meshes import read_solids
from train_sim.shapes.shape import Shape, Thing
from train_sim.tasks import Stock, Task


class _MeshStock(Stock):
    folder: Path

    def one(self, rng: Generator) -> Shape:
        solids = list(read_solids(self.folder).values())
        return weigh(self.kinds[0], solids[rng.integers(len(solids))], rng)


class Sitting(NamedTuple):
    """One table, as it is and as it was seen."""

    things: list[Thing]
    at_goal: list[bool | None]  # None for a thing that is not the task's
    views: list[View]
    silhouettes: list[Array]
    scene: Scene


class Bench:
    """The default cell's views, by the default camera."""

    def __init__(
        self, task: Task, bundle: Path | None, meshes: Path | None, is_mid_job: bool, views: int = 2
    ) -> None:
        cell = CellConfig(hand=task.hand)
        self.task, self._meshes, self._is_mid_job = task, meshes, is_mid_job
        self.recogniser = recogniser_for(task.name, cell, bundle)
        self.recogniser.warm_up()
        self._names = {kind: kind for kind in FAMILIES} | kind_names([task])
        self._names = {
            kind: name for kind, name in self._names.items() if name in self.recogniser.manifest.kinds
        }
        stances = view_joints(cell.robot, cell.hand, cell.workspace)[:views]
        self._cameras = [forward(cell.robot.dh, joints) @ cell.robot.flange_from_camera for joints in stances]

    def sitting(self, seed: int, number: int) -> Sitting:
        """Unless it is in mid-job, the table of that episode of `gazepick-sim evaluate`."""
        task, rng, sensor = self.task, np.random.default_rng([seed, number]), Sensor()
        if self._is_mid_job and self._meshes:
            stock = _MeshStock(kinds=task.objects.kinds, count=task.objects.count, folder=self._meshes)
            task = task.model_copy(update={"objects": stock})
        world = mid_job(task, rng) if self._is_mid_job else World(dump(task, rng, self._meshes))
        things = world.things
        at_goal = [
            task.judge(world, index) == "success" if thing.shape.kind in task.objects.kinds else None
            for index, thing in enumerate(things)
        ]
        views = sensor.views(things, self._cameras, rng)
        silhouettes = [sensor.silhouettes(things, camera) for camera in self._cameras]
        return Sitting(things, at_goal, views, silhouettes, scene_in_base(fuse(views)))

    def score(self, sitting: Sitting) -> Score:
        things, scene, started = sitting.things, sitting.scene, (perf_counter(), process_time())
        found = self.recogniser.find(scene)
        seconds = perf_counter() - started[0], process_time() - started[1]
        said = self.recogniser.at_goal(found, self.task.goal, scene)
        truths = [truth_of(thing, self._names, invert(scene.world_from_table)) for thing in things]

        kinds = [
            WALL if thing.shape.kind == WALL else t.kind for thing, t in zip(things, truths, strict=True)
        ]

        masks, shown = [], []
        shared = np.zeros((len(found), len(things)))
        of_found, of_things = np.zeros(len(found)), np.zeros(len(things))
        for view, silhouettes in zip(sitting.views, sitting.silhouettes, strict=True):
            areas = _areas(silhouettes, len(things))
            shown += [kind for kind, area in zip(kinds, areas, strict=True) if area and kind != WALL]
            # Masks never overlap, so a thing has one hit at most.
            for detection in detections(found, scene, view):
                common, area = _areas(silhouettes[detection.mask], len(things)), detection.mask.sum()
                overlaps, number = common / (areas + area - common), found.index(detection.found)
                best, kind = int(np.argmax(overlaps)), detection.found.kind
                is_hit = bool(overlaps[best] > 0.5 and kinds[best] == kind)
                masks.append(Mask(kind, detection.found.confidence, is_hit))
                shared[number] += common
                of_found[number] += area
            of_things += areas

        # A thing is found by whatever covers half of it, in both views together.
        covers = shared > 0.5 * (of_found[:, None] + of_things - shared)
        outcomes = []
        for index, (thing, truth) in enumerate(zip(things, truths, strict=True)):
            family = thing.shape.kind if thing.shape.kind in FAMILIES else truth.kind
            outcome = Outcome(family, truth.kind, sitting.at_goal[index])
            for number in np.flatnonzero(covers[:, index]).tolist():
                outcome = outcome._replace(said_kind=found[number].kind, said_at_goal=said[number])
                outcome = outcome._replace(**_errors(found[number], truth))
            outcomes.append(outcome)
        # What claims to be at the goal answers for the thing that it mostly lies on, however small it is.
        for number in np.flatnonzero(np.array(said, bool) & ~covers.any(axis=1)).tolist():
            index = int(np.argmax(shared[number]))
            outcomes[index] = outcomes[index]._replace(said_at_goal=True)
        return Score(masks, shown, outcomes, *seconds)


def _areas(indices: Array, things: int) -> Array:
    return np.bincount(indices[indices >= 0], minlength=things)


def _errors(found: Found, truth: Truth) -> dict[str, Any]:
    """From the twin that is least turned from it."""
    if found.kind != truth.kind or truth.kind == OTHER:
        return {}
    frame: Transform = found.table_from_object
    tilts = np.arccos(np.clip(truth.twins[:, :3, 2] @ frame[:3, 2], -1, 1))
    turns = tilts if truth.is_round else angle_between(truth.twins, frame)
    best = np.argmin(turns)
    base = truth.twins[best] @ (0, 0, -truth.sizes[best, 2] / 2, 1)
    return {
        "shift": float(np.linalg.norm(base[:3] - found.base)),
        "turn": float(turns[best]),
        "tilt": float(tilts.min()),
        "stretch": float(np.abs(truth.sizes[best] - found.size).max()),
    }
