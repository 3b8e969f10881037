"""What a cell's records hold for one task, split into what is learned from and what is held back."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from appliance.cycle.experience import Attempt, Correction, Recollection, Situation
from appliance.cycle.look import cloud_of
from appliance.cycle.orders import Miss
from appliance.cycle.records import Record, Records
from appliance.geometry import Array, from_pose, invert, transform_points
from appliance.hand import Hand
from appliance.hse3s.trials import Trials
from appliance.perception.scene import THINNEST_OBJECT
from appliance.teaching.outline import resting_box
from train_sim.adaptation.corrections import Taught
from train_sim.adaptation.outcomes import row
from train_sim.adaptation.twins import Twin
from train_sim.learning.replay import Batch

_ONE_IN = 5  # cycles is held back
_MOST_CORRECTIONS, _MOST_CYCLES = 300, 3000  # the newest
# Of the points that are taken for the object, once it is put down.
_NEW, _LEAST_NEW, _FURTHEST = 0.007, 40, 0.2


@dataclass
class Share:
    corrections: list[tuple[Situation, Correction]] = field(default_factory=list)
    attempts: list[Batch] = field(default_factory=list)  # a row each


@dataclass
class Harvest:
    learned: Share = field(default_factory=Share)
    held_back: Share = field(default_factory=Share)
    failed_corrections: int = 0  # that were carried out, did not place, and are left out


def harvest(records: Records, task: str) -> Harvest:
    crop, corrected = Harvest(), 0
    cycles = records.with_experience(task)
    for index in reversed(range(len(cycles))):
        record = cycles[index]
        is_corrected = corrected < _MOST_CORRECTIONS and records.headers(record.number, "correction")
        if not is_corrected and index < len(cycles) - _MOST_CYCLES:
            continue
        cycle = Recollection.of(records, record)
        is_held_back = zlib.crc32(record.order.request_id.encode()) % _ONE_IN == 0
        share = crop.held_back if is_held_back else crop.learned
        share.attempts += _attempts(cycle)
        for correction in cycle.corrections if is_corrected else ():
            if correction.showing and _began_with_a_failure(records, cycles[index + 1 : index + 2]):
                crop.failed_corrections += 1
            else:
                share.corrections.append((cycle.situations[-1], correction))
                corrected += 1
    return crop


def taught_by(situation: Situation, correction: Correction, hand: Hand) -> Taught | None:
    """None if this release no longer finds the object in the recorded views."""
    scene, showing, trial = situation.scene, correction.showing, None
    points = showing.grasped(scene, hand) if showing else scene.fine.points
    points = points[correction.zone.contains(points, scene.world_from_table)]
    if not len(points):
        return None
    if showing is None:
        box, size = resting_box(points)
        base, height = box @ from_pose((0, 0, -size[2] / 2, 0, 0, 0)), size[2]
    elif trial := showing.trial(scene, hand):
        base, height = trial.held[0], trial.size("height")[0]
        trial = (showing.spot and showing.at_spot(scene, trial, None)) or trial
    else:
        return None
    return Taught(scene, points, *Twin.of(points, base, height), trial)


def _began_with_a_failure(records: Records, following: list[Record]) -> bool:
    """Whether the next order carried a correction out, to no good end."""
    for record in following:
        attempts = [Attempt.model_validate_json(each) for each in records.headers(record.number, "attempt")]
        if attempts and attempts[0].shown:
            return not _was_placed(record, attempts, 0)
    return False


def _was_placed(record: Record, attempts: list[Attempt], index: int) -> bool:
    """An operator's dispute is of the cycle's last attempt."""
    return (attempts[index].result == "placed") != (record.report.disputed and index == len(attempts) - 1)


def _attempts(cycle: Recollection) -> Iterator[Batch]:
    """The policy's own. A stop says nothing of a plan, and neither does a place that nobody could confirm."""
    for index, attempt in enumerate(cycle.attempts):
        placed = _was_placed(cycle.record, cycle.attempts, index)
        if attempt.shown or (not placed and attempt.result in ("stopped", Miss.PLACE_NOT_CONFIRMED)):
            continue
        situation = cycle.situations[attempt.decision]
        scene, answer = situation.scene, situation.consultation.answer
        assert answer and answer.pick and answer.place, "an attempt follows a plan"
        # The arm may have had the hand the other way round than the trial.
        pick, place = invert(scene.world_from_table) @ from_pose([answer.pick.pose, answer.place.pose])
        trial, dropped = attempt.trial(scene), attempt.result == "dropped"
        yield row(scene, trial, place @ invert(pick), placed, dropped, _end(cycle, attempt, trial))


def _end(cycle: Recollection, attempt: Attempt, trial: Trials) -> Array | None:
    """The middle of what is new around the spot, in the looks that followed."""
    if not attempt.looks_after:
        return None
    situation = cycle.situations[attempt.decision]
    scene, spot = situation.scene, trial.spot[0, :3, 3]
    cloud = cloud_of([cycle.looks[index] for index in attempt.looks_after], situation.config)
    points = transform_points(invert(scene.world_from_table), cloud)
    points = points[points[:, 2] > spot[2] + THINNEST_OBJECT]
    points = points[np.linalg.norm(points[:, :2] - spot[:2], axis=1) < _FURTHEST]
    new = points[np.isinf(KDTree(scene.fine.points).query(points, distance_upper_bound=_NEW)[0])]
    return np.percentile(new, (5, 95), axis=0).mean(axis=0) if len(new) >= _LEAST_NEW else None
