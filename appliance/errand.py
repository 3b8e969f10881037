"""What is asked of a scene, and whether anything is left to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from appliance.brims import all_stand_in_brims, are_amid_brims
from appliance.focus import Focus
from appliance.geometry import Array, Points, invert
from appliance.hse3s.actions import Aim
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Level
from appliance.hse3s.search import Policy
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import COARSE_VOXEL, THINNEST_OBJECT, Scene
from appliance.placing import PLACE_INSET, is_heaped
from appliance.plan import Reason
from appliance.settings import Box
from appliance.zones import Zone, in_any

STANDING = np.cos(np.radians(15))
_GRIP = 0.015  # from the TCP to where the pads hold
_UPRIGHT, _ON_TABLE = np.cos(np.radians(10)), 0.008
_BESIDE_PADS, _BEHIND, _AHEAD = 0.015, 0.04, 0.03  # from the TCP: what shows of the object that is held
_NEAREST, _HOPELESS = 8, -20.0  # points, and log-odds
_LEAST_OBJECT = 4  # cells under the smallest object
_LEAST_SEEN = 0.5  # of its cells, to call a table empty


@dataclass(frozen=True)
class Errand:
    """Regions are in the world. None is the whole workspace."""

    scene: Scene
    goal: Goal
    pick_region: Box | None
    place_region: Box | None
    spared: Sequence[Zone] = ()  # objects that must not be picked
    focus: Focus | None = None

    def starts(self) -> Points:
        starts = self.scene.starts
        barred = self.focus.bars(starts) if self.focus else np.False_
        return starts[self._to_be_picked(starts) & ~barred]

    def may_pick(self, trials: Trials) -> Array:
        tcps = trials.pick[:, :3, 3]
        spared = self._is_spared(tcps + _GRIP * trials.pick[:, :3, 2])
        return self.scene.within(self.pick_region, tcps) & ~spared & ~self._holds_barred(trials)

    def steering(self, policy: Policy) -> Policy:
        """Ends a trial that has strayed to what is barred. An easy neighbour would else take them all."""
        if not self._barred.any():
            return policy
        tree = KDTree(self.scene.graspable, balanced_tree=False)

        def steered(stage: Stage, level: Level, trials: Trials, maps: Array) -> Array:
            answers = policy(stage, level, trials, maps)
            if stage == Stage.GRASP and isinstance(level.action, Aim):
                nearest = tree.query(trials.gaze[:, :3, 3], _NEAREST)[1].clip(max=tree.n - 1)
                answers[self._barred[nearest].mean(axis=1) > 0.5, 0] = _HOPELESS
            return answers

        return steered

    def would_gain_by_shifting(self, trials: Trials) -> Array:
        """A job must move every fallen object, and one may be easier to take where it has room."""
        return (trials.held[:, 2, 2] <= STANDING) & (self._is_job and not (self.focus and self.focus.onto))

    def spots(self) -> Array:
        """[x, y]: the cells over which an object may be put down."""
        scene, focus, on_table = self.scene, self.focus, self.goal.support == "table"
        allowed = scene.cells_in(self.place_region, PLACE_INSET * on_table)
        if focus and focus.onto:
            allowed &= focus.onto.contains(scene.cell_centres.reshape(-1, 3)).reshape(allowed.shape)
        if focus:
            allowed[scene.cells_under(scene.tops[focus.strangers.contains(scene.tops)])] = False
        return allowed

    def nothing_to_search(self) -> Reason | None:
        scene = self.scene
        if not scene.table_found:
            return Reason.TOO_LITTLE_DEPTH
        if self.focus and self.focus.verdict:
            return self.focus.verdict
        if len(self._object_tops()) < _LEAST_OBJECT:
            seen = (scene.bare | scene.covered)[scene.cells_in(self.pick_region)]
            return Reason.EMPTY_TABLE if seen.size and seen.mean() >= _LEAST_SEEN else Reason.TOO_LITTLE_DEPTH
        if self.goal.seat and is_heaped(scene, self.goal.seat):
            return Reason.NOWHERE_TO_PLACE
        # Whether a mug in the region still has to be stood up is for the search to find out.
        return Reason.ALREADY_PLACED if self.all_in_place_region() and not self.goal.fallen_first else None

    def already_placed(self, trials: Trials) -> Array:
        if self._is_job:
            stands = (trials.held[:, 2, 2] > _UPRIGHT) & (trials.held[:, 2, 3] < _ON_TABLE)
            placed = stands & (self.goal.support == "table")
        else:
            placed = ~self.comes_first(trials.held) & (self.place_region is not None)
        if self._goes_by_brims and (stands := trials.held[:, 2, 2] > _UPRIGHT).any():
            placed[stands] |= are_amid_brims(self.scene, trials.held[stands, :3, 3])
        return self.scene.within(self.place_region, trials.middles) & placed

    def comes_first(self, table_from_object: Array) -> Array:
        """Whether it is a fallen object, in a task that is about those."""
        return (table_from_object[..., 2, 2] <= STANDING) & self.goal.fallen_first

    def all_in_place_region(self) -> bool:
        """Give or take a handle's overhang."""
        if self.place_region is None or self._is_job:
            return False
        region = self.scene.cells_in(self.place_region, -PLACE_INSET)
        return int(np.sum(~region[self.scene.cells_under(self._object_tops())])) < _LEAST_OBJECT

    def all_on_flat_supports(self) -> bool:
        return self._goes_by_brims and all_stand_in_brims(self.scene, self._object_tops(), _LEAST_OBJECT)

    @property
    def _goes_by_brims(self) -> bool:
        """A focus comes from the recogniser, which knows better."""
        is_flat = self.goal.support == "object" and self.goal.support_height[0] < THINNEST_OBJECT
        return is_flat and not self.focus

    def _object_tops(self) -> Points:
        tops = self.scene.tops
        return tops[(tops[:, 2] > THINNEST_OBJECT) & self._to_be_picked(tops)]

    def _is_spared(self, points: Points) -> Array:
        return in_any(self.spared, points, self.scene.world_from_table)

    @property
    def _is_job(self) -> bool:
        return self.focus is not None and self.focus.is_job

    @cached_property
    def _barred(self) -> Array:
        """Which of the scene's graspable points."""
        return self.focus.bars(self.scene.graspable) if self.focus else np.zeros(0, bool)

    def _holds_barred(self, trials: Trials) -> Array:
        """By most of what shows between the fingers."""
        if not self._barred.any():
            return np.zeros(len(trials), bool)
        tcp_from_table, points = invert(trials.pick).astype(np.float32), self.scene.graspable
        x, y, z = (tcp_from_table[:, :3, :3] @ points.T + tcp_from_table[:, :3, 3:]).swapaxes(0, 1)
        between = (np.abs(x) < trials.size("width")[:, None] / 2 + COARSE_VOXEL) & (np.abs(y) < _BESIDE_PADS)
        between &= (z > -_BEHIND) & (z < _AHEAD)
        return 2 * between[:, self._barred].sum(axis=1) > between.sum(axis=1)

    def _to_be_picked(self, points: Points) -> Array:
        """In the pick region, not spared, and neither a fixture nor what is in it."""
        wanted = self.scene.within(self.pick_region, points) & ~self._is_spared(points)
        if seat := self.goal.seat:
            middle = seat.frame(self.scene.world_from_table)[:2, 3]
            wanted &= np.linalg.norm(points[:, :2] - middle, axis=1) > seat.radius
        return wanted
