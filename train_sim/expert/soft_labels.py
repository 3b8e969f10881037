"""Splits a list of good grasps into each level's choices.

A grasp votes for the choice that leads towards it, as far as it agrees with what is already decided.
"""

from functools import cache

import numpy as np

from appliance.geometry import Array, Transform, from_pose, invert
from appliance.hse3s.actions import Aim, Choice, Shift, Spin
from appliance.kernels import kernel, rotated, transformed
from train_sim.expert.grasps import Grasps

_NEAR = 0.009  # standard deviations of agreement: in position,
_ALIKE = np.radians(11)  # and in direction


def votes(action: Choice, base_from_gaze: Transform, grasps: Grasps) -> tuple[Array, Array]:
    """Each gaze's votes for each choice, and the merit of the best grasp that it can still reach."""
    positions, approaches, closings = _axes(grasps)
    gaze_from_base = invert(base_from_gaze)
    tally, best = np.zeros((len(base_from_gaze), action.outputs)), np.zeros(len(base_from_gaze))
    if isinstance(action, Shift):
        _vote_on_shifts(gaze_from_base, positions, grasps.merits, action.step, action.nodes, tally, best)
    elif isinstance(action, Aim):
        directions = np.ascontiguousarray(action.motions[:, :3, 2])
        _vote_on_aims(gaze_from_base, positions, approaches, grasps.merits, directions, tally, best)
        # The power keeps rare directions alive: the arm may not reach from the common ones.
        tally = (tally @ _likeness(action)) ** 0.7
    elif isinstance(action, Spin):
        _vote_on_spins(gaze_from_base, positions, approaches, closings, grasps.merits, tally, best)
    else:
        raise ValueError(f"grasps cannot vote on a {type(action).__name__.lower()}")
    return tally, best


def votes_for_direction(action: Aim, directions: Array) -> Array:
    return np.exp((directions @ action.motions[:, :3, 2].T - 1) / (0.6 * _spacing(action)) ** 2)


def votes_for_heading(action: Spin, headings: Array, turns: int) -> Array:
    """For a thing that is the same after each of so many `turns`."""
    wanted, offered = (np.arctan2(each[:, 1], each[:, 0]) for each in (headings, action.motions[:, :3, 0]))
    spread = 0.6 * np.radians(action.over_degrees) / action.angles * turns
    return np.exp((np.cos(turns * (wanted[:, None] - offered)) - 1) / spread**2)


def pull(base_from_gaze: Transform, grasps: Grasps) -> tuple[Transform, Array]:
    """The motion to the middle of the good grasps nearby, and their width. NaN where there are none.

    Where good grasps form a sheet, as along a rim, their middle lies on it and away from its ends.
    """
    rows = _pull(invert(base_from_gaze), *_axes(grasps), grasps.merits, grasps.widths)
    return from_pose(np.nan_to_num(rows[:, :6])), rows[:, 6]


def _axes(grasps: Grasps) -> tuple[Array, Array, Array]:
    positions, approaches, closings = (np.ascontiguousarray(grasps.poses[:, :3, axis]) for axis in (3, 2, 0))
    return positions, approaches, closings


def _spacing(action: Aim) -> float:
    return float(np.sqrt(2 * np.pi * (1 - np.cos(np.radians(action.within_degrees))) / action.directions))


@cache
def _likeness(action: Aim) -> Array:
    return votes_for_direction(action, action.motions[:, :3, 2])


@kernel
def _apart(gaze_from_base: Transform, positions: Array, index: int) -> float:
    """Squared, in standard deviations."""
    x, y, z = transformed(gaze_from_base, positions, index)
    return (x * x + y * y + z * z) / _NEAR**2


@kernel
def _vote_on_shifts(
    gazes: Transform, positions: Array, merits: Array, step: float, nodes: int, tally: Array, best: Array
) -> None:
    for gaze in range(len(gazes)):
        into_gaze = gazes[gaze]
        for index in range(len(merits)):
            x, y, z = transformed(into_gaze, positions, index)
            i, j, k = x / step + nodes / 2, y / step + nodes / 2, z / step + nodes / 2
            if min(i, j, k) >= 0 and max(i, j, k) < nodes:
                tally[gaze, (int(i) * nodes + int(j)) * nodes + int(k)] += merits[index]
                best[gaze] = max(best[gaze], merits[index])


@kernel
def _vote_on_aims(
    gazes: Transform,
    positions: Array,
    approaches: Array,
    merits: Array,
    directions: Array,
    tally: Array,
    best: Array,
) -> None:
    for gaze in range(len(gazes)):
        into_gaze = gazes[gaze]
        for index in range(len(merits)):
            apart = _apart(into_gaze, positions, index)
            if apart > 7:
                continue
            x, y, z = rotated(into_gaze, approaches, index)
            nearest, cosine = 0, -1.0
            for choice in range(len(directions)):
                dot = directions[choice, 0] * x + directions[choice, 1] * y + directions[choice, 2] * z
                if dot > cosine:
                    nearest, cosine = choice, dot
            tally[gaze, nearest] += merits[index] * np.exp(-apart / 2)
            best[gaze] = max(best[gaze], merits[index] * np.exp(-apart / 8))


@kernel
def _vote_on_spins(
    gazes: Transform,
    positions: Array,
    approaches: Array,
    closings: Array,
    merits: Array,
    tally: Array,
    best: Array,
) -> None:
    angles = tally.shape[1]
    for gaze in range(len(gazes)):
        into_gaze = gazes[gaze]
        for index in range(len(merits)):
            apart = _apart(into_gaze, positions, index)
            if apart > 10:
                continue
            apart += 2 * (1 - rotated(into_gaze, approaches, index)[2]) / _ALIKE**2
            if apart > 12:
                continue
            x, y, _ = rotated(into_gaze, closings, index)
            choice = (np.arctan2(y, x) / np.pi + 1.5) * angles
            weight = merits[index] * np.exp(-apart / 2)
            tally[gaze, int(choice) % angles] += weight * (1 - choice % 1)
            tally[gaze, int(choice + 1) % angles] += weight * (choice % 1)
            best[gaze] = max(best[gaze], merits[index] * np.exp(-apart / 12))


@kernel
def _pull(
    gazes: Transform, positions: Array, approaches: Array, closings: Array, merits: Array, widths: Array
) -> Array:
    """Rows of a pose and a width. The turns are small enough to average as vectors."""
    rows = np.zeros((len(gazes), 7))
    for gaze in range(len(gazes)):
        into_gaze, total = gazes[gaze], 0.0
        for index in range(len(merits)):
            apart = _apart(into_gaze, positions, index)
            if apart > 14:
                continue
            ax, ay, az = rotated(into_gaze, approaches, index)
            cx, cy, cz = rotated(into_gaze, closings, index)
            if cx < 0:  # the fingers are alike
                cx, cy, cz = -cx, -cy, -cz
            trace = cx + (az * cx - ax * cz) + az
            apart += (3 - trace) / _ALIKE**2
            if apart > 24:
                continue
            angle = np.arccos(min((trace - 1) / 2, 1.0))
            gain = 0.5 / np.sinc(angle / np.pi)
            turn = (gain * (ax * cy - ay * cx - ay), gain * (ax - cz), gain * (cy - (ay * cz - az * cy)))
            x, y, z = transformed(into_gaze, positions, index)
            weight = merits[index] ** 2 * np.exp(-0.7 * apart)
            for column, number in enumerate((x, y, z, *turn, widths[index])):
                rows[gaze, column] += weight * number
            total += weight
        rows[gaze] /= total
    return rows
