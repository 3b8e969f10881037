"""Half a job: an object is put aside, if no grasp can finish it or if it lies on the supports."""

from dataclasses import replace

import numpy as np

from appliance.geometry import Array, Transform, invert, rigid, transform_points, unit
from appliance.hse3s.trials import SIZES, Stage, Trials
from appliance.perception.scene import THINNEST_OBJECT, Scene
from appliance.placing import in_load, load_of

UPSIDE_DOWN = np.radians(135)
_ROLL = 0.02  # room for it to roll in, once it is let go
_NEIGHBOURS = 1.35  # points so much further from the axis than most are another object's
_BESIDE, _LEAST_BRIM = 0.02, 10  # so near to the object, so many cells
_SIDEWAYS = np.cos(np.radians(35))


def stood_aside(
    scene: Scene, trials: Trials, allowed: Array, rng: np.random.Generator
) -> tuple[Trials, Array]:
    """Each trial with a roomy spot among the `allowed` cells, and whether that has room enough."""
    room, chosen = np.where(allowed, scene.room, 0).clip(0).ravel(), trials.chosen.copy()
    cells = rng.choice(np.flatnonzero(room >= 0.85 * room.max()), len(trials))
    chosen[:, Stage.SPOT] = rigid(position=scene.cell_centres.reshape(-1, 3)[cells])
    return replace(trials, chosen=chosen), room[cells] >= trials.size("radius")


def laid_down(scene: Scene, trials: Trials, allowed: Array, rng: np.random.Generator) -> tuple[Trials, Array]:
    """As `stood_aside`, but on its side.

    The flank away from the hand becomes the object's base, and its old way up becomes its x axis.
    """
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
        sizes[row, SIZES.index("radius")] = np.hypot(load.height / 2, flank) + _ROLL
        sizes[row, SIZES.index("height")] = flank + load.radius
    return stood_aside(scene, replace(trials, chosen=chosen, sizes=sizes), allowed, rng)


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


def lies_across(base_from_object: Transform) -> Array:
    """Whether its top points to the arm's left or right: the views see into it, and the hand can reach it."""
    outwards = unit(base_from_object[:, :2, 3])
    left = outwards[:, 0] * base_from_object[:, 1, 0] - outwards[:, 1] * base_from_object[:, 0, 0]
    return np.abs(left) > _SIDEWAYS
