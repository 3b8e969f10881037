"""The arm, as a decision consults it. The networks know no arm, so it also steers their trials."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from appliance.geometry import Array
from appliance.hand import Hand
from appliance.hse3s.actions import Aim
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy
from appliance.hse3s.trials import Stage, Trials
from appliance.motion.router import Router
from appliance.motion.settings import RobotSettings
from appliance.motion.span import can_point
from appliance.perception.scene import Scene

_SHUNNED = 6.0  # in log-odds. Not for good: a grasp that ends out of reach tells the operator why.
_AMPLE_ODDS, _LEAST_TRUST = 0.3, 0.3


@dataclass(frozen=True)
class Reach:
    robot: RobotSettings
    hand: Hand
    scene: Scene
    router: Router
    joints: Array  # that it starts from

    def can_point(self, positions: Array, approaches: Array) -> Array:
        """[position, approach], in the base frame."""
        table = self.scene.world_from_table[2, 3]
        return can_point(self.robot, self.hand, table, positions.copy(), np.ascontiguousarray(approaches))

    def steering(self, policy: Policy) -> Policy:
        """Away from approaches that the arm could never make, and from positions that have few others."""

        def steered(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
            answers = policy(stage, level, trials, maps)
            if stage == Stage.GRASP and isinstance(level.action, Aim):
                gazes, scores = self.scene.world_from_table @ trials.gaze, answers[:, -level.action.outputs :]
                approaches = level.action.motions[:, :3, 2] @ np.swapaxes(gazes[:, :3, :3], 1, 2)
                can = self.can_point(gazes[:, :3, 3], approaches)
                odds = np.sum(softmax(scores, axis=1) * can, axis=1)
                trust = np.clip(np.sqrt(odds / _AMPLE_ODDS), _LEAST_TRUST, 1 - 1e-6)
                answers[:, 0] = logit(expit(answers[:, 0]) * trust)
                scores -= _SHUNNED * ~can
            return answers

        return steered
