"""Which of the objects that were found are already as their task wants them."""

from collections.abc import Sequence

import numpy as np

from appliance.geometry import Transform, angle_between, invert, transform_points, turn_about_z
from appliance.hse3s.goal import Goal, Seat
from appliance.objects.found import Found
from appliance.objects.stored import Roles

UPRIGHT = np.radians(10)
SURE = 0.5  # the least confidence for an object to count as at its goal
_GAP = 0.008  # between a base and what it stands on, as both are estimated
_SEAT_METRES, _SEAT_DEGREES = 0.002, 3.0  # added to a fixture's tolerances, for the error of a pose


def at_goal(found: Sequence[Found], roles: Roles, goal: Goal, world_from_table: Transform) -> list[bool]:
    """For each. In doubt it is not, and nothing on the table is where the goal has no support."""

    def is_there(each: Found) -> bool:
        if goal.seat:
            return _is_seated(each, goal.seat, roles, world_from_table)
        if goal.support == "table":
            return each.base[2] < _GAP
        supports = (other for other in found if other is not each and other.kind in roles.supports)
        return goal.support == "object" and any(stands_on(each, support) for support in supports)

    return [
        bool(
            each.kind in roles.objects and each.confidence >= SURE and each.tilt <= UPRIGHT and is_there(each)
        )
        for each in found
    ]


def stands_on(upper: Found, lower: Found) -> bool:
    """Both are upright, and the middle of the one's base is on the other's top."""
    x, y, z = transform_points(invert(lower.table_from_object), upper.base[None])[0]
    across = np.array([x, y]) / (lower.size[:2] / 2)
    is_over = np.linalg.norm(across, 2 if lower.kind == "coaster" else np.inf) <= 1
    return bool(max(upper.tilt, lower.tilt) <= UPRIGHT and is_over and abs(z - lower.size[2]) < _GAP)


def _is_seated(part: Found, seat: Seat, roles: Roles, world_from_table: Transform) -> bool:
    fits = seat.frame(world_from_table) @ turn_about_z(np.arange(seat.turns) * 2 * np.pi / seat.turns)
    shift = np.linalg.norm(part.base - fits[0, :3, 3])
    turn = np.degrees(angle_between(fits, part.table_from_object).min())
    return bool(shift <= roles.seat_metres + _SEAT_METRES and turn <= roles.seat_degrees + _SEAT_DEGREES)
