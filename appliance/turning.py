"""Half a job: an object is put aside, if no grasp can finish it or if it lies on the supports."""

from dataclasses import replace

import numpy as np

from appliance.errand import Errand
from appliance.feasibility import Feasibility
from appliance.geometry import Array, Points, Transform, invert, rigid, transform_points, turn_about_z, unit
from appliance.hse3s.trials import SIZES, Stage, Trials
from appliance.perception.scene import THINNEST_OBJECT, Scene
from appliance.placing import clear_places, in_load, load_of
from appliance.plan import Plan

UPSIDE_DOWN = np.radians(135)
_INSETS = 0.1, 0.06  # it may roll, and must stay where it can be picked. The second is for a crowded table.
_A_METRE_OUT, _AS_GOOD = 0.3, 0.015  # from the middle, and of two spots: both in metres of room
_NEIGHBOURS = 1.35  # points so much further from the axis than most are another object's
_BESIDE, _LEAST_BRIM = 0.02, 10  # so near to the object, so many cells
_SIDEWAYS = np.cos(np.radians(35))


def spots_aside(
    errand: Errand, trials: Trials, rng: np.random.Generator, roomiest: bool = True
) -> tuple[Trials, Array]:
    """Each trial with a spot from which it may be picked again, and whether that has room enough."""
    scene, chosen = errand.scene, trials.chosen.copy()
    centres, needed = scene.cell_centres.reshape(-1, 3), trials.size("radius").min(initial=np.inf)
    rooms = [(scene.cells_in(errand.pick_region, inset) * scene.room).clip(0).ravel() for inset in _INSETS]
    room = next((each for each in rooms if each.max() >= needed), rooms[-1])
    outwards = np.linalg.norm((centres - scene.workspace.centre)[:, :2], axis=1)
    merits = np.where(room >= min(needed, room.max()), room - _A_METRE_OUT * outwards, -np.inf)
    cells = rng.choice(np.flatnonzero(merits >= merits.max() - (_AS_GOOD if roomiest else 1)), len(trials))
    chosen[:, Stage.SPOT] = rigid(position=centres[cells])
    return replace(trials, chosen=chosen), room[cells] >= trials.size("radius")


def put_aside(checks: Feasibility, moved: Trials, values: Array, across: bool) -> Plan | None:
    """The trials have their new bases and spots. With `across`, x points left or right."""

    def places(trial: Trials) -> Transform:
        turns = checks.scene.world_from_table @ clear_places(checks.hand, checks.scene, trial)
        return turns[_lies_across(turns @ load_of(trial).tcp_from_object)] if across else turns

    checks.refused.clear()  # it was other places that they had no route to
    found = checks.first(moved, values, places_for=places)
    return replace(found, turns_over=True) if isinstance(found, Plan) else None


def as_it_lies(points: Points, trials: Trials, floor: float) -> Trials:
    """For trials that all hold the object with these points. Its new base is at the height `floor`.

    If it lies, its way up becomes its x axis.
    """
    frame, height = trials.held[0], trials.size("height")[0]
    ends = transform_points(frame, np.array([(0, 0, 0), (0, 0, height)]))
    x, y, _ = frame[:3, 2 if abs(frame[2, 2]) < -np.cos(UPSIDE_DOWN) else 0]
    base = rigid(position=(*ends.mean(axis=0)[:2], floor)) @ turn_about_z(np.arctan2(y, x))
    sizes = trials.sizes.copy()
    sizes[:, SIZES.index("radius")] = np.linalg.norm(points[:, :2] - base[:2, 3], axis=1).max()
    sizes[:, SIZES.index("height")] = points[:, 2].max() - floor
    return replace(trials, sizes=sizes).looking_at(np.tile(base, (len(trials), 1, 1))).concluding(Stage.HELD)


def laid_down(scene: Scene, trials: Trials) -> Trials:
    """The flank away from the hand becomes the object's base, and its old way up becomes its x axis."""
    chosen, sizes = trials.chosen.copy(), trials.sizes.copy()
    for row in range(len(trials)):
        held, load = trials.held[row], load_of(trials[row : row + 1])
        hand = invert(held) @ trials.pick[row]
        up = unit((hand[:3, 3] - 0.05 * hand[:3, 2]) * (1, 1, 0))
        points = transform_points(
            invert(held), scene.fine.points[in_load(load, trials.pick[row], scene.fine.points)]
        )
        # The flank may be hidden, but the object is round: all but the handle's side show its radius.
        radii = np.hypot(points[:, 0], points[:, 1])
        radii = np.append(radii[points @ up < 0.7 * radii], 0.0)
        flank = np.percentile(radii[radii <= _NEIGHBOURS * np.median(radii)], 97)
        axes = np.column_stack([(0, 0, 1), np.cross(up, (0, 0, 1)), up])
        chosen[row, Stage.HELD] = held @ rigid(axes, (0, 0, load.height / 2) - flank * up)
        sizes[row, SIZES.index("radius")] = np.hypot(load.height / 2, flank)
        sizes[row, SIZES.index("height")] = flank + load.radius
    return replace(trials, chosen=chosen, sizes=sizes)


def lie_on_supports(scene: Scene, trials: Trials, support_height: tuple[float, float]) -> Array:
    """Whether each would hold a fallen object, beside which part of a flat support shows."""
    (low, high), heights = support_height, scene.tops[:, 2]
    brims = scene.tops[(low <= heights) & (heights <= high)]
    lie = (np.abs(trials.held[:, 2, 2]) < -np.cos(UPSIDE_DOWN)) & (high < 2 * THINNEST_OBJECT)
    for row in np.flatnonzero(lie):
        load = load_of(trials[row : row + 1])
        around = replace(load, radius=load.radius + _BESIDE)
        lie[row] = np.sum(in_load(around, trials.pick[row], brims)) >= _LEAST_BRIM
    return lie


def _lies_across(base_from_object: Transform) -> Array:
    """Whether its top points to the arm's left or right: the views see into it, and the hand can reach it."""
    outwards = unit(base_from_object[:, :2, 3])
    left = outwards[:, 0] * base_from_object[:, 1, 0] - outwards[:, 1] * base_from_object[:, 0, 0]
    return np.abs(left) > _SIDEWAYS
