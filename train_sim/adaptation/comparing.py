"""A new bundle and its parent on the same cases: the standard scenes, and the records that were held back."""

import numpy as np
from scipy.special import expit

from appliance.cycle.experience import Correction, Situation
from appliance.geometry import from_pose, invert
from appliance.hse3s.bundle import Bundle, fingerprint
from appliance.hse3s.comparison import Comparison, Tally
from appliance.hse3s.foresight import Foreseen
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.inference.settings import InferenceSettings
from appliance.planner import Planner, planner_for
from train_sim.adaptation.harvest import Share
from train_sim.adaptation.model import joined
from train_sim.evaluate import Setup, with_floating_hand
from train_sim.learning.replay import Batch

_SAME_UP = np.cos(np.radians(25))
_GRIP = 0.015  # by which the TCP may lie outside the object


def compare(task: str, parent: Bundle, child: Bundle, held_back: Share, scenes: int, seed: int) -> Comparison:
    """`task` is a name or a file."""
    pair = parent, child
    return Comparison(
        parent=fingerprint(parent.manifest),
        standard_scenes=_standard(Setup(task, parent.directory, seed=seed, rival=child.directory), scenes),
        held_back_corrections=Tally.of(*(_obedience(each, held_back.corrections) for each in pair)),
        held_back_attempts=Tally.of(*(_foresight(each, held_back.attempts) for each in pair)),
    )


def _standard(setup: Setup, scenes: int) -> Tally:
    before = list(with_floating_hand(setup, scenes))
    after = [each.rival for each in before if each.rival]
    return Tally.of(*([each.outcome == "success" for each in episodes] for episodes in (before, after)))


def _obedience(bundle: Bundle, corrections: list[tuple[Situation, Correction]]) -> list[bool]:
    if not corrections:
        return []
    # This machine need not have the cell's back end.
    cell = corrections[0][0].config.model_copy(update={"inference": InferenceSettings()})
    planner = planner_for(bundle.manifest.task, cell, bundle.directory)
    return [_obeys(planner, *each) for each in corrections]


def _obeys(planner: Planner, situation: Situation, correction: Correction) -> bool:
    """It leaves what was forbidden. Where help was needed it finds a plan, and not for the wrong way up."""
    question = situation.question.model_copy(
        update={"shown": None, "focus": None, "failed_picks": [], "may_turn_over": False}
    )
    decision = question.put_to(planner, situation.scene)
    if (plan := decision.plan) is None:
        return correction.showing is None
    table = decision.scene.world_from_table
    tcp = (invert(table) @ plan.world_from_pick)[:3, 3]
    is_that_one = correction.zone.contains(tcp[None], table, _GRIP)[0]
    if correction.showing is None or not is_that_one:
        return not is_that_one
    up = (plan.world_from_pick @ plan.load.tcp_from_object)[:3, 2]
    return bool(
        planner.goal.support == "none" or up @ from_pose(correction.showing.object_pose)[:3, 2] > _SAME_UP
    )


def _foresight(bundle: Bundle, attempts: list[Batch]) -> list[bool]:
    """Without a model the forecast is the levels' own, which is the last of a row's numbers."""
    if not attempts:
        return []
    (maps, states, labels), model = joined(attempts), bundle.manifest.schedule.model
    log_odds = OnnxCpu(bundle).run(model.name, maps, states)[:, Foreseen.PLACED] if model else states[:, -1]
    return (np.abs(expit(log_odds) - labels[:, Foreseen.PLACED]) < 0.5).tolist()
