"""From a trial to poses of the hand, and the checks of those poses against the cloud."""

from dataclasses import replace

import numpy as np

from appliance.clearance import grown, lowest_point, opening_for, touches_approaching, touches_lifting
from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points, turn_about_z
from appliance.hand import Hand
from appliance.hse3s.trials import Trials
from appliance.load import Load
from appliance.perception.scene import Scene

PLACE_GAP = 0.003  # under the middle of the base as the hand lets go; any error of tilt lowers its edge
PLACE_INSET = 0.04  # of its axis from the edge of the workspace or a region
_TURNS = turn_about_z(np.arange(16) * np.pi / 8)
_TABLE_GAP = 0.001
_STRAYS = 2  # points that the hand may pass through: fewer than any real surface has
_PLACE_MARGIN = 0.006
_LOAD_MARGIN = 0.008  # for the error in the load's estimate, and the noise of its points
_SUPPORT_NOISE = 0.008
_SUPPORT_RADIUS = 0.07
_OVERHEAD = 0.08


def can_pick(hand: Hand, scene: Scene, trials: Trials) -> Array:
    """Whether the open hand gets there, and its fingertips stay off the table as they close."""
    width = trials.size("width")
    opening = opening_for(hand, width)
    above_table = _above_table(hand, trials.pick, width)
    touching = touches_approaching(hand.boxes(opening), trials.pick, scene.fine.points, _STRAYS)
    return (width < hand.stroke) & above_table & ~touching


def can_stand(hand: Hand, trials: Trials) -> Array:
    """Whether the hand stays above the held object's base, once that is at the bottom."""
    return _above_table(
        hand, rigid(position=(0, 0, PLACE_GAP)) @ invert(trials.held) @ trials.pick, trials.size("width")
    )


def load_of(trial: Trials) -> Load:
    return Load(
        invert(trial.pick[0]) @ trial.held[0], float(trial.size("radius")[0]), float(trial.size("height")[0])
    )


def in_load(load: Load, table_from_tcp: Transform, points: Points) -> Array:
    x, y, z = transform_points(invert(table_from_tcp @ load.tcp_from_object), points).T
    return (
        (np.hypot(x, y) < load.radius + _LOAD_MARGIN) & (z > -_LOAD_MARGIN) & (z < load.height + _LOAD_MARGIN)
    )


def can_lift(hand: Hand, scene: Scene, trial: Trials) -> bool:
    """Whether the closed hand rises without catching anything else, and nothing hangs over its load.

    What merely leans on the load is for the networks to judge.
    """
    load, points = load_of(trial), scene.coarse.points
    others = points[~in_load(load, trial.pick[0], points)]
    core = points[in_load(replace(load, radius=load.radius / 2), trial.pick[0], points)]
    if len(core):
        shadow = np.zeros_like(scene.bare)
        shadow[scene.cells_under(core)] = True
        overhead = others[others[:, 2] > core[:, 2].max() + _OVERHEAD]
        if np.count_nonzero(shadow[scene.cells_under(overhead)]) > _STRAYS:
            return False
    return not touches_lifting(hand.boxes(trial.size("width")), trial.pick, others, _STRAYS)[0]


def clear_places(hand: Hand, scene: Scene, trial: Trials) -> Transform:
    """The hand's poses that stand the load on its spot, turned about gravity, less those that touch anything.

    The load's old place counts as taken: the cloud cannot tell it from its neighbours.
    """
    load, width, spot = load_of(trial), trial.size("width")[0], trial.spot[0, :3, 3]
    places = rigid(position=np.add(spot, (0, 0, PLACE_GAP))) @ _TURNS @ invert(load.tcp_from_object)
    points = scene.coarse.points
    aside, low = np.hypot(*(points[:, :2] - spot[:2]).T), points[:, 2] < spot[2] + _SUPPORT_NOISE
    if np.count_nonzero((aside < load.radius) & ~low) > _STRAYS or not _above_table(hand, places[0], width):
        return places[:0]
    opened = hand.boxes(opening_for(hand, width))
    # The fingers may come close to the support that they have just used, but to nothing else.
    support = low & (aside < _SUPPORT_RADIUS)
    for margin, obstacles in ((_PLACE_MARGIN, points[~support]), (0.0, points[support])):
        places = places[~touches_approaching(grown(opened, margin), places, obstacles, _STRAYS)]
        places = places[~touches_lifting(grown(hand.boxes(width), margin), places, obstacles, _STRAYS)]
    return places


def _above_table(hand: Hand, table_from_tcp: Transform, width: Array) -> Array:
    lowest = [lowest_point(hand, table_from_tcp, opening) for opening in (width, opening_for(hand, width))]
    return np.minimum(*lowest) > _TABLE_GAP
