"""A decision as a person is shown it. Positions are in the base frame, and transforms are 4 x 4 by rows."""

from base64 import b64encode
from typing import TypeAlias

import numpy as np
from pydantic import BaseModel, Field

from appliance.cycle.recording import Answer
from appliance.geometry import Array, Points, invert, transform_points
from appliance.hse3s.actions import Aim, Spin, Stay
from appliance.hse3s.gaze import draw
from appliance.hse3s.trials import Glance
from appliance.perception.scene import Scene
from appliance.plan import Decision, Plan

Rows: TypeAlias = list[list[float]]

_MOST_POINTS = 12_000
_SLACK = 0.008  # around the load's bounds


class GazeSight(BaseModel):
    level: str
    side_m: float
    pixels: int
    maps: str = Field(description="Base64 of three square maps of bytes: along z, y and x. 0 is empty.")
    choice: Rows = Field(description="In the gaze's unit cube: nothing, a point, or the ends of a line.")


class PlanSight(BaseModel):
    base_from_pick: Rows
    base_from_place: Rows
    opening_m: float
    load: Rows = Field(description="The points of the chosen object, in the TCP's frame.")
    path: Rows = Field(description="The TCP's waypoints from the pick to the place.")
    gazes: list[GazeSight]
    shown: bool = Field(default=False, description="By an operator.")


class Sight(BaseModel):
    answer: Answer
    points: Rows = Field(description="What stands on the table, less the chosen object.")
    plan: PlanSight | None

    @classmethod
    def of(cls, decision: Decision) -> "Sight":
        scene, plan = decision.scene, decision.plan
        points = scene.fine.points[scene.workspace.over(scene.fine.points, -0.1)]
        points = transform_points(scene.world_from_table, points[:: 1 + len(points) // _MOST_POINTS])
        if plan is None:
            return cls(answer=Answer.of(decision), points=rows(points), plan=None)
        chosen = _in_load(plan, points)
        moves = plan.route.lift + plan.route.transfer + plan.route.lower if plan.route else []
        planned = PlanSight(
            base_from_pick=rows(plan.world_from_pick),
            base_from_place=rows(plan.world_from_place),
            opening_m=plan.opening,
            load=rows(transform_points(invert(plan.world_from_pick), points[chosen])),
            path=rows(np.array([plan.world_from_pick, *(move.base_from_tcp for move in moves)])[:, :3, 3]),
            gazes=[_gaze(scene, glance) for glance in plan.glances],
            shown=plan.shown,
        )
        return cls(answer=Answer.of(decision), points=rows(points[~chosen]), plan=planned)


def rows(array: Array) -> Rows:
    return np.asarray(array, dtype=float).round(4).tolist()


def _in_load(plan: Plan, points: Points) -> Array:
    load = plan.load
    x, y, z = transform_points(invert(plan.world_from_pick @ load.tcp_from_object), points).T
    return (np.hypot(x, y) < load.radius + _SLACK) & (np.abs(z - load.height / 2) < load.height / 2 + _SLACK)


def _gaze(scene: Scene, glance: Glance) -> GazeSight:
    gaze, action = glance.level.gaze, glance.level.action
    motion = invert(glance.table_from_gaze) @ glance.table_from_choice
    if isinstance(action, Aim | Spin):
        axis, ends = (2, (0.0, 0.4)) if isinstance(action, Aim) else (0, (-0.4, 0.4))
        choice = min(gaze.sides) * np.outer(ends, motion[:3, axis])
    else:
        choice = np.empty((0, 3)) if isinstance(action, Stay) else motion[None, :3, 3]
    return GazeSight(
        level=glance.level.name,
        side_m=gaze.sides[0],
        pixels=gaze.pixels,
        maps=b64encode(draw(scene, gaze, glance.table_from_gaze[None])[0, ::2].tobytes()).decode(),
        choice=rows((choice - gaze.centre) / gaze.sides + 0.5),
    )
