"""One trial at a time, as a Gymnasium environment. Importing this registers `gazepick/SenseMoveEffect-v0`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from appliance.geometry import Array
from appliance.hse3s.actions import Choice
from appliance.hse3s.gaze import CHANNELS
from appliance.hse3s.schedule import SIZE_UNIT, Level
from appliance.hse3s.trials import SIZES, STATE_LENGTH, Stage, Trials
from train_sim.environment.choose import environment_for, task_for

_MOST_UNITS = 8.0  # of a nudge
_LARGEST_SIZE = 0.3
_LARGEST_STATE = 60.0  # a height of 3 m

Parts = dict[str, Any]


class _Waiting(Exception):
    """The search has come to a gaze that the agent has yet to answer."""

    def __init__(self, stage: Stage, level: Level, trials: Trials, maps: Array) -> None:
        self.stage, self.level, self.trials, self.maps = stage, level, trials, maps


class SenseMoveEffect(gymnasium.Env[Parts, Parts]):
    """A step answers one gaze. Each level reads its own parts of the action, and ignores the others.

    The appliance's search calls its policy, and Gymnasium wants the reverse. One trial is cheap, so each
    step runs that search again with the answers so far, and stops it at the first gaze without one.
    """

    def __init__(self, task: str = "mugs", preset: str | None = None) -> None:
        self._environment = environment_for(task_for(task, preset), preset)
        self.levels = self._environment.task.schedule.levels
        self._pixels = max(level.gaze.pixels for level in self.levels)
        self._choices = max(
            (level.action.outputs for level in self.levels if isinstance(level.action, Choice)), default=1
        )
        self.observation_space = spaces.Dict(
            level=spaces.Discrete(len(self.levels)),
            maps=spaces.Box(0, 255, (CHANNELS, self._pixels, self._pixels), np.uint8),
            state=spaces.Box(-_LARGEST_STATE, _LARGEST_STATE, (STATE_LENGTH,)),
        )
        self.action_space = spaces.Dict(
            choice=spaces.Discrete(self._choices),
            nudge=spaces.Box(-1, 1, (6,)),
            sizes=spaces.Box(0, 1, (len(SIZES),)),
        )

    def reset(self, *, seed: int | None = None, options: Parts | None = None) -> tuple[Parts, Parts]:
        super().reset(seed=seed)
        self._answers: list[Array] = []
        while True:  # until the camera has seen something
            rng = np.random.default_rng(self.np_random.integers(1 << 63))
            self._episode = self._environment.episode(self._environment.lesson(rng), rng)
            self._seed = rng.integers(1 << 63)
            if isinstance(reached := self._run(), _Waiting):
                self._gaze = reached
                return self._observation(), self._info()

    def step(self, action: Parts) -> tuple[Parts, float, bool, bool, Parts]:
        self._answers.append(self._as_answer(action))
        ended, reached = self._gaze.stage, self._run()
        if isinstance(reached, _Waiting):
            self._gaze, trials, effect = reached, reached.trials, reached.stage != ended
        else:
            trials, effect = reached, len(reached) > 0
        earns = effect and ended in self._episode.effects
        reward = float(self._episode.reward(ended, trials)[0]) if earns else 0.0
        return self._observation(), reward, isinstance(reached, Trials), False, self._info()

    def _run(self) -> _Waiting | Trials:
        answers = iter(self._answers)

        def policy(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
            if (answer := next(answers, None)) is None:
                raise _Waiting(stage, level, trials, maps)
            return answer[None]

        try:
            return self._episode.try_out(policy, 1, np.random.default_rng(self._seed))
        except _Waiting as waiting:
            return waiting

    def _as_answer(self, action: Parts) -> Array:
        """What a network would say to act so, with no opinion of the value."""
        level = self._gaze.level
        sizes = [action["sizes"][SIZES.index(name)] * _LARGEST_SIZE / SIZE_UNIT for name in level.measures]
        if isinstance(level.action, Choice):
            allowed = np.flatnonzero(self._mask())
            chosen = (
                action["choice"] if action["choice"] in allowed else allowed[action["choice"] % len(allowed)]
            )
            motion = np.where(np.arange(level.action.outputs) == chosen, 0.0, -np.inf)
        else:
            motion = _MOST_UNITS * np.asarray(action["nudge"])[: level.action.outputs]
        return np.concatenate([[0.0], sizes, motion])

    def _observation(self) -> Parts:
        gaze, spare = self._gaze, (0, self._pixels - self._gaze.level.gaze.pixels)
        return {
            "level": np.int64([level.name for level in self.levels].index(gaze.level.name)),
            "maps": np.pad(gaze.maps[0], ((0, 0), spare, spare)),
            "state": gaze.trials.state(gaze.stage)[0],
        }

    def _info(self) -> Parts:
        return {"level": self._gaze.level.name, "action_mask": self._mask()}

    def _mask(self) -> Array:
        level, mask = self._gaze.level, np.zeros(self._choices, np.int8)
        if isinstance(level.action, Choice):
            mask[: level.action.outputs] = np.ravel(self._episode.allowed(level, self._gaze.trials))
        return mask


gymnasium.register("gazepick/SenseMoveEffect-v0", f"{__name__}:SenseMoveEffect")
