"""From a scene to the objects in it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from appliance.config import CellConfig
from appliance.errors import InputError
from appliance.geometry import Array, Points, Transform, from_pose, rigid
from appliance.hse3s.bundle import shipped_tasks
from appliance.hse3s.goal import Goal
from appliance.inference.choose import open_backend
from appliance.inference.settings import InferenceSettings
from appliance.objects.fitting import fitted
from appliance.objects.found import OTHER, Found, ObjectReport
from appliance.objects.goals import at_goal
from appliance.objects.instances import instances_of, votes_of
from appliance.objects.lattice import labels_at
from appliance.objects.poses import KINDS, RIGHT, WHOLE, crop_of, estimate, surfaces_of
from appliance.objects.stored import (
    IN_BUNDLE,
    POINTNET,
    PRECISION,
    SEGMENTER,
    SHIPPED,
    Roles,
    Weights,
    folder_for,
    load_weights,
)
from appliance.perception.rehearsal import rehearsal_cloud
from appliance.perception.scene import Scene, scene_in_base
from appliance.perception.table import WORKSPACE
from appliance.zones import upright_box

_OVERHANG = 0.1  # how far beyond the workspace an object's points are followed
_LEAST_WHOLE = 0.2  # the probability that an instance is one object, below which it is dropped
_POINTS_OF_A_BOX = 300
_FOR_STRANGERS = 1.5  # log-odds. Cans are so rare in training that a doubtful one would pass for a mug.
_SEGMENTERS_SAY = 0.5  # in an object's kind, beside the PointNet's


class Recogniser:
    """`roles` says which kinds are the task's. Any thread may call it."""

    def __init__(self, weights: Weights, task: str, inference: InferenceSettings | None = None) -> None:
        self.manifest, self.roles = weights.manifest, weights.manifest.tasks.get(task, Roles())
        self._kinds = list(self.manifest.kinds)
        self._leanings = _FOR_STRANGERS * (np.array(self._kinds) == OTHER)
        self._ways_up = {
            kind: from_pose([(0, 0, 0, *turn) for turn in [(0, 0, 0), *turns]])
            for kind, turns in self.manifest.kinds.items()
        }
        settings = (inference or InferenceSettings()).model_copy(update={"precision": PRECISION})
        self._backend = open_backend(weights, settings)

    @property
    def backend(self) -> str:
        return self._backend.name

    def warm_up(self) -> None:
        """Compiles the kernels, or loads them, so that the first look is as quick as the rest."""
        self.find(scene_in_base(rehearsal_cloud(WORKSPACE, in_base=True)))

    def find(self, scene: Scene) -> list[Found]:
        """What has its middle over the workspace, the surest first. A scene always gives the same list."""
        points = scene.coarse.points
        points = points[
            scene.workspace.over(points, -_OVERHANG) & (points[:, 2] < scene.workspace.max[2] + _OVERHANG)
        ]
        if not (scene.table_found and len(points)):
            return []
        if not (instances := instances_of(votes_of(points, partial(self._answer, SEGMENTER)))):
            return []
        surfaces, owners = surfaces_of(points), np.full(len(points), -1)
        estimates = estimate([crop_of(each, surfaces) for each in instances], partial(self._answer, POINTNET))
        for number, instance in enumerate(instances):
            owners[instance.members] = number
        owners, found = labels_at(scene.fine.points, points, owners), []
        for number, (instance, frame, size, logits) in enumerate(zip(instances, *estimates, strict=True)):
            kinds = softmax(logits[KINDS] + _SEGMENTERS_SAY * instance.kinds + self._leanings)
            kind, own = self._kinds[np.argmax(kinds)], scene.fine.points[owners == number]
            confidence = kinds.max() * expit(logits[WHOLE]) * (1 if kind == OTHER else expit(logits[RIGHT]))
            if expit(logits[WHOLE]) >= _LEAST_WHOLE and len(own):
                frame, size = fitted(kind, frame, size, own)
                pose, size = _boxed(own) if kind == OTHER else _stood(frame, size, self._ways_up[kind])
                found.append(Found(kind, pose, size, float(confidence), own))
        found = [each for each in found if scene.workspace.over(each.centre[None])[0]]
        return sorted(found, key=lambda each: -each.confidence)

    def at_goal(self, found: Sequence[Found], goal: Goal, scene: Scene) -> list[bool]:
        """`goal` is the planner's, which knows where the cell has its fixture."""
        return at_goal(found, self.roles, goal, scene.world_from_table)

    def reports(self, found: Sequence[Found], goal: Goal, scene: Scene) -> list[ObjectReport]:
        """In the scene's world, and numbered from 1."""
        pairs = enumerate(zip(found, self.at_goal(found, goal, scene), strict=True), 1)
        return [each.report(number, scene.world_from_table, is_there) for number, (each, is_there) in pairs]

    def _answer(self, network: str, maps: Array, state: Array) -> Array:
        answers = self._backend.run(network, maps, state)
        if not np.isfinite(answers).all():
            raise FloatingPointError(f"the {network} answered NaN or infinity")
        return answers


def recogniser_for(task: str, cell: CellConfig, bundle: Path | None = None) -> Recogniser:
    """The one in the task's bundle if that has one, or else the one that ships."""
    weights = load_weights(folder_for(bundle or cell.search.bundles.get(task)))
    if task not in weights.manifest.tasks and (weights.directory != SHIPPED or task not in shipped_tasks()):
        raise InputError(
            f"{weights.directory}: this recogniser knows the tasks {', '.join(weights.manifest.tasks)}, not "
            f"{task!r}: run `gazepick-sim train-objects`, and export it to `{IN_BUNDLE}` in the task's bundle"
        )
    return Recogniser(weights, task, cell.inference)


def _stood(frame: Transform, size: Array, ways_up: Transform) -> tuple[Transform, Array]:
    """From half way up its axis to its base, with the most nearly upright of its ways up."""
    turn = ways_up[np.argmax((frame @ ways_up)[:, 2, 2])]
    size = size @ np.abs(turn[:3, :3])
    return frame @ turn @ rigid(position=(0, 0, -size[2] / 2)), size


def _boxed(points: Points) -> tuple[Transform, Array]:
    """From the middle of its base."""
    middle, size = upright_box(points[:: len(points) // _POINTS_OF_A_BOX + 1])
    low, high = float(points[:, 2].min()), float(points[:, 2].max())
    return rigid(middle[:3, :3], (*middle[:2, 3], low)), np.append(size[:2], high - low)
