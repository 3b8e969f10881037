"""From a trial to poses of the hand, and the checks of those poses against the cloud."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from appliance.clearance import STRAYS, grown, lowest_point, opening_for, touches_approaching, touches_lifting
from appliance.geometry import (
    Array,
    Points,
    Transform,
    from_pose,
    invert,
    rigid,
    transform_points,
    turn_about_z,
)
from appliance.hand import APPROACH, Hand
from appliance.hse3s.goal import Seat
from appliance.hse3s.trials import Trials
from appliance.load import Load
from appliance.part import squeezed
from appliance.perception.scene import Scene

# Under the middle of the base as the hand lets go. Any tilt lowers its edge, so a wide load gets more.
PLACE_GAP, _WIDE_GAP, _WIDE = 0.003, 0.004, (0.04, 0.07)
PLACE_INSET = 0.04  # of its axis from the edge of the workspace or a region
_WRIST_BEHIND = 0.09  # a UR's wrist, from the hand's mounting face
WRIST_HEIGHT = 0.0495  # the least at which its centre clears the table
_WRIST_SPARE = 0.006
_MOST_LEAN = 0.11  # of the tilt at which a load would fall over
_FREE_TURNS = 16  # about gravity, that are tried where the goal leaves them free
_TABLE_GAP = 0.001
_PLACE_MARGIN = 0.006
_FIXTURE_MARGIN, _RISE_STEP = 0.003, 0.003
_INNER, _LEAST_HEAP = 0.8, 12  # of a fixture's radius, and in points of the coarse cloud
LOAD_MARGIN = 0.008  # for the error in the load's estimate, and the noise of its points
_SUPPORT_NOISE = 0.008
_SUPPORT_RADIUS = 0.07
_OVERHEAD = 0.08


def opening_of(hand: Hand, trials: Trials) -> Array:
    return opening_for(hand, trials.size("width"), trials.finger_room)


def can_pick(hand: Hand, scene: Scene, trials: Trials) -> Array:
    """Whether the open hand gets there, and its fingertips stay off the table as they close."""
    can = (trials.size("width") < hand.stroke) & _above_table(hand, trials.pick, trials)
    boxes = hand.boxes(opening_of(hand, trials)[can])
    can[can] = ~touches_approaching(boxes, trials.pick[can], scene.fine.points, STRAYS)
    return can


def can_stand(hand: Hand, trials: Trials, support: float) -> Array:
    """Whether hand and wrist clear the table, once the held object stands on a support of that height."""
    places = letting_go(
        hand, invert(trials.held) @ trials.pick, _most_lean(trials), trials.size("radius"), support
    )
    return _has_headroom(hand, places, trials)


def lowest_wrist(hand: Hand, table_from_tcp: Transform) -> Points:
    """Where the arm's wrist is lowest on the hand's way in or out."""
    approach = table_from_tcp[:, :3, 2]
    return table_from_tcp[:, :3, 3] - approach * (
        hand.length + _WRIST_BEHIND + APPROACH * (approach[:, 2:] > 0)
    )


def most_lean(radius: ArrayLike, height: ArrayLike) -> Array:
    """From which an object that is let go still drops upright, with much to spare."""
    return _MOST_LEAN * np.arctan2(radius, np.divide(height, 2))


def letting_go(
    hand: Hand, object_from_tcp: Transform, allowed_lean: ArrayLike, radius: Array | float, support: float
) -> Transform:
    """The hand's poses over a spot at the height `support`.

    A level hand would put the arm's wrist on the table. The load then leans away by a few degrees, which
    lifts the wrist, and drops upright once it is let go. Without that no short mug could be turned over.
    """
    wrists = lowest_wrist(hand, object_from_tcp)
    out = np.maximum(np.hypot(wrists[:, 0], wrists[:, 1]), 1e-6)
    base = support + np.interp(radius, _WIDE, (PLACE_GAP, _WIDE_GAP))
    lacking = WRIST_HEIGHT + _WRIST_SPARE - base - wrists[:, 2]
    lean = np.clip(lacking / out, 0, allowed_lean)
    zero, rise = np.zeros_like(lean), base + lean * radius * 0.4  # for the far edge of its base
    turn = (lean * wrists[:, 1] / out, -lean * wrists[:, 0] / out, zero)
    return from_pose(np.column_stack([zero, zero, rise, *turn])) @ object_from_tcp


def load_of(trial: Trials) -> Load:
    return Load(
        invert(trial.pick[0]) @ trial.held[0], float(trial.size("radius")[0]), float(trial.size("height")[0])
    )


def are_by_neck(trials: Trials) -> Array:
    widths = enumerate(trials.size("width").tolist())
    return np.array([load_of(trials[row : row + 1]).hangs_by_neck(width) for row, width in widths], bool)


def in_load(load: Load, table_from_tcp: Transform, points: Points) -> Array:
    x, y, z = transform_points(invert(table_from_tcp @ load.tcp_from_object), points).T
    return (np.hypot(x, y) < load.radius + LOAD_MARGIN) & (z > -LOAD_MARGIN) & (z < load.height + LOAD_MARGIN)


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
        if np.count_nonzero(shadow[scene.cells_under(overhead)]) > STRAYS:
            return False
    return not touches_lifting(hand.boxes(trial.size("width")), trial.pick, others, STRAYS)[0]


def clear_places(hand: Hand, scene: Scene, trial: Trials, seat: Seat | None = None) -> Transform:
    """The hand's poses that stand the load on its spot, turned about gravity, less those that touch anything.

    The load's old place counts as taken: the cloud cannot tell it from its neighbours.
    """
    if seat:
        return _seated_places(hand, scene, trial, seat)
    load, spot = load_of(trial), trial.spot[0, :3, 3]
    object_from_tcp = invert(load.tcp_from_object)[None]
    over_spot = letting_go(hand, object_from_tcp, _most_lean(trial), load.radius, spot[2] + load.sag)
    places = rigid(trial.spot[0, :3, :3], spot * (1, 1, 0)) @ _turns(_FREE_TURNS) @ over_spot
    points = scene.coarse.points
    aside, low = np.hypot(*(points[:, :2] - spot[:2]).T), points[:, 2] < spot[2] + _SUPPORT_NOISE
    is_taken = np.count_nonzero((aside < load.radius) & ~low) > STRAYS
    if is_taken or not _above_table(hand, places[:1], trial)[0]:
        return places[:0]
    # The fingers may come close to the support that they have just used, but to nothing else.
    support = low & (aside < _SUPPORT_RADIUS)
    places = places[_clear_of(points[~support], _PLACE_MARGIN, hand, places, trial)]
    return places[_clear_of(points[support], 0.0, hand, places, trial)]


def can_let_go(
    hand: Hand,
    places: Transform,
    width: ArrayLike,
    opening: ArrayLike,
    points: Points,
    margin: float,
    spare: int = 0,
) -> Array:
    """Whether the hand comes down closed, and withdraws open, without touching the points."""
    closed, opened = (grown(hand.boxes(each), margin) for each in (width, opening))
    return ~(
        touches_lifting(closed, places, points, spare) | touches_approaching(opened, places, points, spare)
    )


def is_heaped(scene: Scene, seat: Seat) -> bool:
    """Whether something plainly rises out of the fixture. The spot's level judges all that is less plain."""
    if seat.top is None:
        return False
    points = scene.coarse.points
    points = points[points[:, 2] > seat.top + _SUPPORT_NOISE] - seat.frame(scene.world_from_table)[:3, 3]
    return int(np.sum(np.hypot(*points[:, :2].T) < _INNER * seat.radius)) >= _LEAST_HEAP


def can_seat(hand: Hand, scene: Scene, trials: Trials, seat: Seat) -> Array:
    """Whether the hand clears the table and the fixture, with the part over its seat in any of its turns."""
    return _over_seat(hand, scene, trials, seat, seat.leeway, 0.0)[1].sum(axis=0) > 0


def _seated_places(hand: Hand, scene: Scene, trial: Trials, seat: Seat) -> Transform:
    """As low as the hand can be without grazing the fixture. The part falls the rest of the way.

    The spot's level has judged whether the fixture is free.
    """
    others = scene.coarse.points[~_is_fixture(scene, seat)]
    lower = [(rise, _FIXTURE_MARGIN) for rise in np.arange(0, seat.leeway - 1e-6, _RISE_STEP)]
    for rise, margin in (*lower, (seat.leeway, 0.0)):
        places, clear = _over_seat(hand, scene, trial, seat, rise, margin)
        places = places[clear]
        if len(places := places[_clear_of(others, _PLACE_MARGIN, hand, places, trial)]):
            break
    return places


def _over_seat(
    hand: Hand, scene: Scene, trials: Trials, seat: Seat, rise: float, margin: float
) -> tuple[Transform, Array]:
    """By turn and by trial: the hand's pose, and whether it clears the table and the fixture there."""
    in_hand = squeezed(hand, seat, invert(trials.pick) @ trials.held, opening_of(hand, trials))
    upright = letting_go(hand, invert(in_hand), 0.0, trials.size("radius"), rise)
    places = seat.frame(scene.world_from_table) @ _turns(seat.turns)[:, None] @ upright
    fixture = scene.coarse.points[_is_fixture(scene, seat)]
    clear = np.array([_clear_of(fixture, margin, hand, turned, trials) for turned in places])
    return places, clear & _has_headroom(hand, places[0], trials)


def _is_fixture(scene: Scene, seat: Seat) -> Array:
    middle = seat.frame(scene.world_from_table)[:2, 3]
    return np.linalg.norm(scene.coarse.points[:, :2] - middle, axis=1) < seat.radius


def _turns(count: int) -> Transform:
    return turn_about_z(np.linspace(0, 2 * np.pi, count, endpoint=False))


def _clear_of(points: Points, margin: float, hand: Hand, places: Transform, trials: Trials) -> Array:
    """There is a trial for each place, or one for all."""
    return can_let_go(hand, places, trials.size("width"), opening_of(hand, trials), points, margin, STRAYS)


def _has_headroom(hand: Hand, places: Transform, trials: Trials) -> Array:
    return _above_table(hand, places, trials) & (lowest_wrist(hand, places)[:, 2] > WRIST_HEIGHT)


def _most_lean(trials: Trials) -> Array:
    return most_lean(trials.size("radius"), trials.size("height"))


def _above_table(hand: Hand, table_from_tcp: Transform, trials: Trials) -> Array:
    openings = np.array([trials.size("width"), opening_of(hand, trials)])
    return lowest_point(hand, table_from_tcp, openings).min(axis=0) > _TABLE_GAP
