"""The pieces of a record that a policy can learn from. They are stored formats, as in `recording`."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import BaseModel

from appliance.config import CellConfig
from appliance.cycle.look import Look, cloud_of
from appliance.cycle.orders import Miss
from appliance.cycle.recording import Consultation, Piece, Question, unpack
from appliance.cycle.records import Record, Records
from appliance.errors import InputError, describe
from appliance.geometry import Points, invert
from appliance.hse3s.trials import Trials
from appliance.perception.scene import Scene, scene_in_base
from appliance.teaching.showing import Showing
from appliance.zones import Zone

_POINT = "<f4"
Result = Literal["placed", "dropped", "stopped"] | Miss


class Attempt(BaseModel):
    """What came of the plan of one of the cycle's decisions."""

    decision: int  # counted from 0
    base_from_chosen: list[list[list[float]]]  # the pick, the object as it lay, and its spot
    sizes: list[float]
    log_odds: list[float]
    shown: bool  # by an operator
    result: Result
    looks_after: list[int]

    def trial(self, scene: Scene) -> Trials:
        chosen = invert(scene.world_from_table) @ np.array([self.base_from_chosen])
        sizes, log_odds = np.array([self.sizes]), np.array([self.log_odds])
        return replace(Trials.starting_at(chosen[:, 0]), chosen=chosen, sizes=sizes, log_odds=log_odds)


class Correction(BaseModel):
    """What an operator said of the scene of the cycle's last decision. The body is that scene's points."""

    zone: Zone  # around the object
    showing: Showing | None  # None: it must not be picked

    def piece(self, points: Points) -> Piece:
        return Piece(self.model_dump_json(), zlib.compress(points.astype(_POINT).tobytes(), 1))


def points_of(correction: Piece) -> Points:
    return np.frombuffer(zlib.decompress(correction.body), _POINT).reshape(-1, 3)


@dataclass(frozen=True)
class Situation:
    """The state that the policy was in at one decision."""

    consultation: Consultation
    config: CellConfig
    looks: list[Look]

    @property
    def question(self) -> Question:
        return self.consultation.question

    @cached_property
    def cloud(self) -> Points:
        return cloud_of(self.looks, self.config)

    @cached_property
    def scene(self) -> Scene:
        return scene_in_base(self.cloud, self.config.workspace)


@dataclass(frozen=True)
class Recollection:
    """One cycle, read back. It has no situations once the quota has taken its views."""

    record: Record
    looks: list[Look]
    situations: list[Situation]
    attempts: list[Attempt]
    corrections: list[Correction]

    @classmethod
    def of(cls, records: Records, record: Record) -> "Recollection":
        number = record.number
        try:
            looks = [unpack(piece) for piece in records.pieces(number, "look")]
            decisions = map(Consultation.model_validate_json, records.headers(number, "decision"))
            situations = [
                Situation(
                    each, CellConfig.model_validate(each.config), [looks[i] for i in each.question.looks]
                )
                for each in decisions
            ]
            attempts = list(map(Attempt.model_validate_json, records.headers(number, "attempt")))
            corrections = list(map(Correction.model_validate_json, records.headers(number, "correction")))
        except (ValueError, IndexError, zlib.error) as error:
            name = record.order.request_id
            raise InputError(f"the record of {name!r} is damaged: {describe(error)}") from error
        return cls(record, looks, situations, attempts, corrections)
