"""The bulky part of a record: what the camera saw, and all else that a decision was made from.

A piece is a JSON header and a zlib body. These are stored formats: add fields with defaults, and change none.
"""

import zlib
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from appliance.cycle.choice import WORTH_ASKING_AGAIN, best_of, hastened, with_whole_load
from appliance.cycle.look import Look
from appliance.cycle.spills import unless_it_spills
from appliance.errand import Errand
from appliance.focus import Focus
from appliance.geometry import from_pose
from appliance.perception.depth import DepthImage, Intrinsics, View
from appliance.perception.scene import Scene
from appliance.plan import Decision, PickReport, PlaceReport, Reason
from appliance.planner import NARROW_THEN_BROAD, Planner
from appliance.settings import Box
from appliance.shifting import Movable, Shifter
from appliance.teaching.showing import Showing
from appliance.zones import Zone

_DEPTH = "<f4"


class Piece(NamedTuple):
    header: str
    body: bytes


class _LookHeader(BaseModel):
    shape: tuple[int, int]
    intrinsics: Intrinsics
    base_from_camera: list[list[float]]  # a matrix, because a rotation vector would not come back bit for bit
    joints: list[float]
    minimum_range: float = 0.0


def pack(look: Look) -> Piece:
    image = look.view.image
    header = _LookHeader(
        shape=(image.depth.shape[0], image.depth.shape[1]),
        intrinsics=image.intrinsics,
        base_from_camera=look.view.base_from_camera.tolist(),
        joints=look.joints.tolist(),
        minimum_range=look.minimum_range,
    )
    return Piece(header.model_dump_json(), zlib.compress(image.depth.astype(_DEPTH).tobytes(), 1))


def unpack(piece: Piece) -> Look:
    header = _LookHeader.model_validate_json(piece.header)
    depth = np.frombuffer(zlib.decompress(piece.body), _DEPTH).reshape(header.shape).copy()
    view = View(DepthImage(depth, header.intrinsics), np.array(header.base_from_camera))
    return Look(view, np.array(header.joints), header.minimum_range)


class Question(BaseModel):
    """All that a planner is asked, but for the scene. A cycle and its replay both ask through this."""

    looks: list[int]  # which of the cycle's, counted from 0
    joints: list[float]
    pick_region: Box | None
    place_region: Box | None
    seed: int
    may_turn_over: bool = False
    failed_picks: list[list[float]] = []  # poses
    searches: int = 1  # at most, each with the next seed
    ends: list[list[float]] = []  # joints at which a route may end, in place of those that it began at
    spared: list[Zone] = []
    focus: Focus | None = None
    shown: Showing | None = None  # it comes first, if it can still be carried out
    movable: list[Movable] = []  # if there is no plan, one of these may be shifted

    def put_to(self, planner: Planner, scene: Scene) -> Decision:
        joints, failed_picks = np.array(self.joints), [from_pose(pose) for pose in self.failed_picks]
        if self.shown:
            decision = self.shown.decide(planner, scene, joints, self.place_region)
            if (decision := with_whole_load(decision, planner)).plan:
                return decision
        if self.focus and self.focus.least_value:
            planner = planner.attempting_from(max(planner.schedule.outcome.threshold, self.focus.least_value))
        ask = partial(
            planner.decide,
            joints=joints,
            pick_region=self.pick_region,
            place_region=self.place_region,
            may_turn_over=self.may_turn_over,
            failed_picks=failed_picks,
            spared=self.spared,
            focus=self.focus,
            searches=NARROW_THEN_BROAD,  # a cycle compares many decisions, by more than their values
        )
        seeds = range(self.seed, self.seed + self.searches)
        unspilled = (unless_it_spills(ask(scene, seed=seed), planner) for seed in seeds)
        decisions = (with_whole_load(each, planner) for each in unspilled)
        decision = best_of((hastened(each, planner, self.ends) for each in decisions), planner.manifest.goal)
        if self.may_turn_over and self.movable and decision.reason in WORTH_ASKING_AGAIN:
            errand = Errand(scene, planner.goal, self.pick_region, self.place_region, self.spared)
            checks = replace(planner.checks(scene, joints), failed_picks=failed_picks)
            if plan := Shifter(planner, errand, checks, ask, np.random.default_rng(self.seed)).best(
                self.movable
            ):
                return hastened(checks.decision(plan), planner, self.ends)
        return decision


class Answer(BaseModel):
    status: str
    reason: Reason | None
    pick: PickReport | None
    place: PlaceReport | None
    dropped: dict[str, int]

    @classmethod
    def of(cls, decision: Decision) -> "Answer":
        plan = decision.plan
        return cls(
            status=decision.status,
            reason=decision.reason,
            pick=plan.pick_report() if plan else None,
            place=plan.place_report() if plan else None,
            dropped=decision.dropped,
        )


class Consultation(BaseModel):
    """The header of a decision. Its body is the Sight."""

    release: str
    config: dict[str, Any]
    question: Question
    answer: Answer | None  # None if the planner failed
    timings_ms: dict[str, float] = {}
