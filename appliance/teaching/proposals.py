"""Grasps to choose from, for an object that the policy has declined.

The networks offer what they would have done but for their doubts. For an object that they know nothing of,
its box offers pinches across each pair of faces, with each face as the one to stand on.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from appliance.feasibility import Feasibility
from appliance.geometry import Points, aim_z, from_pose, invert, rigid, transform_points
from appliance.hse3s.trials import Stage, Trials
from appliance.planner import Planner
from appliance.teaching.outline import resting_box
from appliance.teaching.showing import vouched

_FROM_THE_NETWORKS, _FOR_A_FACE = 3, 2
_LIKELY = 0.25  # the networks' grasps come first from this value
_DIFFERENT = 0.02, np.cos(np.radians(25))
_PITCHES = np.radians(np.arange(-90, 91, 15))
_SHIFTS = (0.0, -0.2, 0.2)  # from the middle, as a share of the box
_BITES = (0.022, 0.034, 0.046)  # how far the fingertips reach past the surface
_SPARE = 0.006  # of the stroke
_A_METRE_OFF = 12.0  # from the middle, against the cosines of the hand's tilt at the pick and at the place


def proposals(planner: Planner, checks: Feasibility, points: Points) -> Iterator[Trials]:
    """Each has passed the checks short of a route."""
    search = planner.search(checks, planner.schedule.unpruned(), seed=0)
    learned = checks.possible(search.held_objects(search.grasps(points)))
    values = learned.value(Stage.GRASP) * learned.value(Stage.HELD)
    learned = _different(learned[np.argsort(-values)], _FROM_THE_NETWORKS)
    is_likely = values.max(initial=0) >= _LIKELY
    # A box cannot say which way round a part goes into its fixture.
    faces = [] if planner.goal.seat else list(_across_the_box(checks, points))
    for trials in [learned, *faces] if is_likely else [*faces, learned]:
        yield from (trials[row : row + 1] for row in range(len(trials)))


def _across_the_box(checks: Feasibility, points: Points) -> Iterator[Trials]:
    """For each way up, the longest first."""
    hand, (box, size) = checks.hand, resting_box(points)
    picks, widths = [], []
    for across, pitch, shift, bite in product((0, 1), _PITCHES, _SHIFTS, _BITES):
        closing = np.eye(3)[across]
        axes = rigid(np.column_stack([closing, np.cross((0, 0, -1), closing), (0, 0, -1)]))
        axes = axes @ from_pose((0, 0, 0, pitch, 0, 0))
        approach, aside = axes[:3, 2], axes[:3, 1]
        surface = np.min(size / 2 / np.maximum(np.abs(approach), 1e-6))
        tips = shift * (np.abs(aside) @ size) * aside + (bite - surface) * approach
        picks.append(rigid(axes[:3, :3], tips - approach * (hand.pad.max[2] + hand.advance_at(size[across]))))
        widths.append(size[across])
    fits = np.array(widths) < hand.stroke - _SPARE
    box_from_picks, width = np.array(picks)[fits], np.array(widths)[fits]
    off = np.linalg.norm(box_from_picks[:, :3, 3] + box_from_picks[:, :3, 2] * hand.reach / 2, axis=1)
    faces = product(np.argsort(-size), (1, -1)) if checks.goal.support != "none" else [(2, 1)]
    for axis, sign in faces:
        up = sign * np.eye(3)[axis]
        held = box @ rigid(position=-up * size[axis] / 2) @ aim_z(up)
        radius = np.percentile(np.hypot(*transform_points(invert(held), points)[:, :2].T), 98)
        sizes = np.column_stack([width, np.tile((radius, size[axis]), (len(width), 1))])
        trials = vouched(box @ box_from_picks, np.tile(held, (len(width), 1, 1)), sizes)
        ease = -box_from_picks[:, 2, 2] - 0.5 * box_from_picks[:, :3, 2] @ up - _A_METRE_OFF * off
        yield _different(checks.possible(trials[np.argsort(-ease)]), _FOR_A_FACE)


def _different(trials: Trials, count: int) -> Trials:
    """The first few that a person could tell apart."""
    rows: list[int] = []
    for row, pick in enumerate(trials.pick):
        others = trials.pick[rows]
        near = np.linalg.norm(others[:, :3, 3] - pick[:3, 3], axis=1) < _DIFFERENT[0]
        if len(rows) < count and not np.any(near & (others[:, :3, 2] @ pick[:3, 2] > _DIFFERENT[1])):
            rows.append(row)
    return trials[np.array(rows, int)]
