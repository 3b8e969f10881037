"""The last resort: an object that no grasp can finish where it lies is moved to where one can.

A task's policy knows only the grasps that finish an object, so the `grasp` policy lifts it. Each move is
judged by the plan that the task's policy has for the scene as it would then be.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from appliance.errand import Errand
from appliance.feasibility import Feasibility
from appliance.focus import Focus, Voxels
from appliance.geometry import Array, from_pose, invert, to_pose, transform_points
from appliance.hand import ROBOTIQ_2F85
from appliance.hse3s.bundle import shipped_bundle
from appliance.hse3s.trials import SIZES, Stage, Trials
from appliance.inference.settings import InferenceSettings
from appliance.objects.found import Found
from appliance.perception.scene import Scene
from appliance.perception.voxels import are_near
from appliance.placing import are_by_neck
from appliance.plan import Decision, Plan
from appliance.planner import Planner
from appliance.settings import Length, Pose, Settings
from appliance.turning import UPSIDE_DOWN, as_it_lies, laid_down, lie_on_supports, put_aside, spots_aside

_MOST_OBJECTS, _MOST_IMAGINED, _ROUNDS = 3, 12, 8
_SOUND = 0.4  # a grasp's own value, below which a finger often lands on the object
_PROMISING = 0.9  # the value of the plan that would follow, at which no other move is tried
_HALF_WAY = 0.5  # what that value is worth if the plan would only turn the object over
_IN_HOPE = 0.3  # the worth of a move that only makes room
_CROWDED, _LEAST_NEIGHBOUR = 0.05, 40  # so near to it, so many coarse points
_FALL = 0.012  # from which one that lay on others is let go: its underside was not seen
_A_METRE_OFF_CENTRE = 2.0  # of a grasp's value: it has to be put down as it was picked up


class Movable(Settings):
    """An object, in the table's frame. It is a part of a decision's record."""

    pose: Pose
    radius: Length
    height: Length
    points: Voxels
    floor: float = 0.0  # the height that is to come down on the table

    @classmethod
    def among(cls, objects: Sequence[Found]) -> list["Movable"]:
        """The tops of heaps come first."""
        movable = (
            cls(
                pose=to_pose(each.table_from_object).round(5).tolist(),
                radius=round(each.radius, 4),
                height=round(float(each.size[2]), 4),
                points=Voxels.of(each.points),
                floor=round(max(each.bottom - _FALL, 0.0), 4),
            )
            for each in objects
        )
        return sorted(movable, key=lambda each: -each.floor)[:_MOST_OBJECTS]


@dataclass(frozen=True)
class Shifter:
    planner: Planner
    errand: Errand
    checks: Feasibility
    decide: Callable[[Scene], Decision]  # the task's
    rng: np.random.Generator

    def best(self, objects: Sequence[Movable]) -> Plan | None:
        best, most = None, 0.0
        for plan, promise in islice(self._moves(objects), _MOST_IMAGINED):
            if promise > most:
                best, most = plan, promise
            if most >= _PROMISING:
                break
        return best

    def _moves(self, objects: Sequence[Movable]) -> Iterator[tuple[Plan, float]]:
        """The objects take turns. Each move comes with the value of what could be done after it."""
        if self.checks.hand != ROBOTIQ_2F85:
            return
        scene, planner = self.errand.scene, self.planner
        # It is seldom needed, so it is not kept, and no GPU's engine is built for it.
        on_cpu = InferenceSettings(backend="onnxruntime-cpu")
        lifter = Planner(shipped_bundle("grasp"), planner.robot, planner.workspace, inference=on_cpu)
        checks = replace(self.checks, levels=lifter.schedule.levels)
        grasped = [(each, *self._grasps(lifter, each)) for each in objects]
        for turn, (movable, trials, values) in product(range(_ROUNDS), grasped):
            if not len(trials):
                continue
            own = scene.fine.points[movable.points.contains(scene.fine.points)]
            is_upended = trials.held[0, 2, 2] < np.cos(UPSIDE_DOWN)
            is_laid = is_upended and turn % 2 == 0
            lying = laid_down(scene, trials) if is_laid else as_it_lies(own, trials, movable.floor)
            moved, fit = spots_aside(self.errand, lying, self.rng, roomiest=turn < 2)
            if plan := put_aside(checks, moved[fit], values[fit], across=not is_upended):
                yield plan, self._promise(plan, movable, trials[:1])

    def _grasps(self, lifter: Planner, movable: Movable) -> tuple[Trials, Array]:
        """The best first, each holding the object as the recogniser has it, and their values."""
        scene, errand = self.errand.scene, self.errand
        others = Voxels.of(scene.graspable[~movable.points.contains(scene.graspable)])
        errand = replace(errand, goal=lifter.goal, place_region=None, focus=Focus(left=others))
        checks = replace(self.checks, goal=lifter.goal, refused=[])
        trials = lifter.deliberation(errand, checks, int(self.rng.integers(2**31))).sound_grasps()
        sizes, frame = trials.sizes.copy(), from_pose(movable.pose)
        sizes[:, SIZES.index("radius")], sizes[:, SIZES.index("height")] = movable.radius, movable.height
        trials = replace(trials, sizes=sizes).looking_at(np.tile(frame, (len(trials), 1, 1)))
        trials = trials.concluding(Stage.HELD)
        trials = trials[(trials.value(Stage.GRASP) >= _SOUND) & ~are_by_neck(trials)]
        middle = frame[:3] @ (0, 0, movable.height / 2, 1)
        levers = np.cross(middle - trials.pick[:, :3, 3], trials.pick[:, :3, 0])[:, 2]
        values = trials.value(Stage.OUTCOME)
        rows = np.argsort(_A_METRE_OFF_CENTRE * np.abs(levers) - values, kind="stable")
        return trials[rows], values[rows]

    def _promise(self, plan: Plan, movable: Movable, trial: Trials) -> float:
        scene, goal = self.errand.scene, self.errand.goal
        pick, place = invert(scene.world_from_table) @ np.array([plan.world_from_pick, plan.world_from_place])
        is_own = movable.points.contains(scene.fine.points)
        moved = transform_points(place @ invert(pick), scene.fine.points[is_own])
        if following := self.decide(scene.with_moved(is_own, moved)).plan:
            return following.value * (_HALF_WAY if following.turns_over else 1.0)
        # What it would uncover cannot be imagined: a support, or its own sides.
        frees_support = goal.support == "object" and lie_on_supports(scene, trial, goal.support_height)[0]
        others = scene.starts[~movable.points.contains(scene.starts)]
        crowding = are_near(others, scene.fine.points[is_own], _CROWDED)
        return _IN_HOPE * bool(frees_support or crowding.sum() >= _LEAST_NEIGHBOUR)
