"""A batch of trials on their way through the levels. Every frame is given in the table's."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import get_args

import numpy as np
from scipy.special import expit

from appliance.geometry import Array, Transform, invert
from appliance.hse3s.schedule import SIZE_UNIT, Level, Size

SIZES: tuple[Size, ...] = get_args(Size)
STATE_LENGTH = 26
FINGER_ROOMS = (0.026, 0.014)  # how much wider than the object the hand opens: at ease, and in a tight spot


class Stage(IntEnum):
    GRASP = 0
    HELD = 1
    SPOT = 2
    OUTCOME = 3


@dataclass(frozen=True)
class Glance:
    """One step of one trial, to show what it saw and what it chose."""

    level: Level
    table_from_gaze: Transform
    table_from_choice: Transform


@dataclass(frozen=True)
class Trials:
    """One row a trial. What a trial has not yet chosen is all zeros."""

    gaze: Transform
    chosen: Transform  # by stage: the hand at the pick, the object as it lies, and where its base goes
    sizes: Array  # as in SIZES
    finger_room: Array
    log_odds: Array  # by stage, from the last level that spoke
    ceiling: Array  # on the outcome's log-odds, from what the networks cannot see
    trail: Transform  # by step: the gaze before it and after it

    @classmethod
    def starting_at(cls, gaze: Transform) -> "Trials":
        count = len(gaze)
        return cls(
            gaze,
            np.zeros((count, Stage.OUTCOME, 4, 4)),
            np.zeros((count, len(SIZES))),
            np.full(count, FINGER_ROOMS[0]),
            np.zeros((count, len(Stage))),
            np.full(count, np.inf),
            np.zeros((count, 0, 2, 4, 4)),
        )

    def __len__(self) -> int:
        return len(self.gaze)

    def __add__(self, other: "Trials") -> "Trials":
        return Trials(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __getitem__(self, rows: Array | slice) -> "Trials":
        return Trials(*[column[rows] for column in vars(self).values()])

    @property
    def pick(self) -> Transform:
        return self.chosen[:, Stage.GRASP]

    @property
    def held(self) -> Transform:
        return self.chosen[:, Stage.HELD]

    @property
    def spot(self) -> Transform:
        return self.chosen[:, Stage.SPOT]

    @property
    def middles(self) -> Array:
        """Of the held objects, as they lie."""
        return self.held[:, :3, 3] + self.held[:, :3, 2] * self.size("height")[:, None] / 2

    @property
    def most_value(self) -> Array:
        return expit(self.ceiling)

    def size(self, name: Size) -> Array:
        return self.sizes[:, SIZES.index(name)]

    def value(self, stage: Stage) -> Array:
        return expit(self.log_odds[:, stage])

    def state(self, stage: Stage) -> Array:
        """What a network is told beside the gaze: where the table is, and all that earlier stages found."""
        gaze_from_table = invert(self.gaze)
        pick, held = gaze_from_table @ self.pick, gaze_from_table @ self.held
        columns = [
            self.gaze[:, 2, :3],  # which way is up
            np.column_stack([self.gaze[:, 2, 3], self.spot[:, 2, 3]]) / 0.05,
            np.clip(np.column_stack([pick[:, :3, 3], held[:, :3, 3]]) / 0.05, -4, 4),
            pick[:, :3, 0],
            pick[:, :3, 2],
            held[:, :3, 2],
            self.sizes * (stage > Stage.GRASP) / (2 * SIZE_UNIT),
            self.log_odds[:, : Stage.OUTCOME] * (stage == Stage.OUTCOME) / 2,
        ]
        return np.concatenate(columns, axis=1, dtype=np.float32)

    def after(self, stage: Stage, level: Level, answers: Array, rng: np.random.Generator) -> "Trials":
        """Moved, measured and valued as a network's answers say."""
        split = 1 + len(level.measures)
        gaze = self.gaze @ level.action.motion(answers[:, split:], rng)
        sizes, log_odds = self.sizes.copy(), self.log_odds.copy()
        sizes[:, [SIZES.index(name) for name in level.measures]] = np.maximum(
            answers[:, 1:split] * SIZE_UNIT, 0
        )
        log_odds[:, stage] = answers[:, 0]
        trail = np.concatenate([self.trail, np.stack([self.gaze, gaze], axis=1)[:, None]], axis=1)
        return Trials(gaze, self.chosen, sizes, self.finger_room, log_odds, self.ceiling, trail)

    def concluding(self, stage: Stage) -> "Trials":
        """With the gaze as the stage's choice."""
        chosen = self.chosen.copy()
        chosen[:, stage] = self.gaze
        return replace(self, chosen=chosen)

    def looking_at(self, gaze: Transform) -> "Trials":
        return replace(self, gaze=gaze)

    def distinct(self) -> "Trials":
        """The first with each pick. Copies of a trial differ in their spots."""
        return self[np.sort(np.unique(self.pick[:, :3, 3], axis=0, return_index=True)[1])]

    def glances(self, row: int, levels: tuple[Level, ...]) -> tuple[Glance, ...]:
        """Of as many of the levels as the trial has been through."""
        steps = [level for level in levels for _ in range(level.passes)]
        return tuple(Glance(level, *frames) for level, frames in zip(steps, self.trail[row], strict=False))
