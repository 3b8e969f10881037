"""What an order wants of the objects on the table. There is no I/O here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from appliance.cycle.census import Census
from appliance.cycle.survey import Survey
from appliance.cycle.towers import AROUND_AXIS, Tower, breadth, towers_in
from appliance.focus import Focus, Voxels
from appliance.geometry import Array, Points
from appliance.objects.found import Found
from appliance.objects.goals import SURE, UPRIGHT, stands_on
from appliance.perception.scene import Scene
from appliance.placing import PLACE_INSET
from appliance.plan import Reason
from appliance.settings import Box
from appliance.zones import Zone, in_any

_LEAST_OBJECT = 40  # coarse points. Fewer may be a handle, or noise.
_MOST_SITES = 3
# The least value of a plan. A poorer one may drag its object from under others, or come down on a neighbour.
_FOR_A_PREFERENCE, _FOR_A_WIDE_BLOCK = 0.97, 0.99
_SAME_SPOT = 0.025
_ROOMY, _WAY_IN = 0.07, 0.18  # the radius of a spot, and the length of a hand with its approach
_HANDS_ROOM = 0.1  # between a support's middle and what is still to be picked
_NOTHING_YET = Focus(verdict=Reason.NO_GOOD_GRASP)  # which is worth more views
_DONE = Focus(verdict=Reason.ALREADY_PLACED)


@dataclass(frozen=True)
class Intent:
    foci: Sequence[Focus | None]  # the planner is given one after another, until it has a plan
    last_word: Focus | None = None  # if it has none, even from all the views
    finished: int | None = None
    remaining: int | None = None
    sites: Sequence[Tower] = ()  # that may be built on
    movable: Callable[[], Sequence[Found]] = tuple  # the objects that may be shifted, as the last resort

    def in_turn(self, has_all_views: bool) -> Iterator[Focus | None]:
        """All but the last of the foci are only preferences."""
        preferred = {"least_value": _FOR_A_WIDE_BLOCK if self.sites else _FOR_A_PREFERENCE}
        yield from (each and each.model_copy(update=preferred) for each in self.foci[:-1])
        yield self.foci[-1]
        if has_all_views and self.last_word:
            yield self.last_word


@dataclass(frozen=True)
class Table:
    """A survey, with what bounds the order."""

    survey: Survey
    spared: Sequence[Zone] = ()
    pick_region: Box | None = None
    place_region: Box | None = None
    confirmed: Sequence[Array] = ()  # the spots at which this job has seen its objects stand
    unfinished: Sequence[Array] = ()  # and those at which it, or this order, put one aside or saw it go wrong

    def for_any(self) -> Intent:
        """One pick and place, of whichever object the policy likes.

        The recogniser takes longer than a decision, and earns that only where finished work must be left.
        """
        if not (self._goal_is_final and self.survey.surveyor.knows_strangers and self.survey.found):
            return Intent([None], movable=self._movable)
        finished = self._finished
        focus = self._leaving(finished)
        if finished and not self._has_more_than(focus):
            return Intent([_DONE])
        return Intent([focus], _DONE if finished and not self._pending else None, movable=self._movable)

    def for_one(self, chosen: Found | None) -> Intent:
        """Whatever its kind. None if it is no longer there."""
        if chosen is None:
            return Intent([Focus(verdict=Reason.OBJECT_MOVED)])
        if self._goal_is_final and chosen in self._finished:
            return Intent([_DONE])
        return Intent([self._only([chosen])], movable=lambda: [chosen] * (chosen in self._movable()))

    def for_all(self, census: Census | None = None) -> Intent:
        """Until each is at its goal, and the census lacks none."""
        if (support := self.survey.surveyor.goal.support) == "none":
            return Intent([None])
        focus = self._leaving(self._finished).model_copy(update={"is_job": True})
        counts = len(self._finished), len(self._pending)
        if self._pending or not self._finished:
            first = self._keeping_room(focus) if support == "table" else self._keeping_clear()
            return Intent([*first, focus], None, *counts, movable=self._movable)
        if census and census.lacks_one(self.survey.scene, counts[0]):
            return Intent([focus], Focus(verdict=Reason.OUT_OF_REACH), *counts)
        return Intent([focus if self._has_more_than(focus) else _DONE], _DONE, *counts)

    def for_tower(self, height: int, begun: Tower | None) -> Intent:
        """On the tallest stack, the widest block first. Until the cell has built on one, another will do."""
        scene, blocks = self.survey.scene, self.survey.own
        towers = [each for each in towers_in(scene, blocks, begun) if self._is_in_place_region(each.top)]
        layers = len(towers[0].tops) if towers else 0
        counts = layers, max(height - layers, 0)
        if layers >= height:
            return Intent([_DONE], None, *counts)
        built = towers[: layers > 1]
        sites = built if begun in built else towers[:_MOST_SITES]
        foci = [focus for site in sites for focus in self._building_on(site, built)]
        foci += [*self._building_on(sites[0], built)][-1:] if len(sites) > 1 else []  # with any fair plan
        is_short = layers + len(self._loose(towers[:1])) < height  # so far as it shows: a heap hides some
        lack = Focus(verdict=Reason.TOO_FEW_OBJECTS if is_short else Reason.NOWHERE_TO_PLACE)
        return Intent(foci or [_NOTHING_YET], lack if is_short or not foci else None, *counts, sites)

    def _keeping_room(self, focus: Focus) -> Iterator[Focus]:
        """What is put down stays there, so it had better be far from what is still to be picked."""
        scene, pending = self.survey.scene, self._pending
        roomy = scene.cell_centres[scene.cells_in(self.place_region, PLACE_INSET) & (scene.room > _ROOMY)]
        if len(pending) < 2 or not len(roomy):
            return
        gaps = KDTree(np.concatenate([_way_in(each) for each in pending])).query(roomy[:, :2])[0]
        yield focus.model_copy(update={"onto": Voxels.of(roomy[gaps >= min(0.7 * gaps.max(), _WAY_IN)])})

    def _keeping_clear(self) -> Iterator[Focus]:
        """What is put on a support stays there, and would be in the hand's way to whatever lies beside it."""
        survey, pending = self.survey, self._pending
        free = [
            each
            for each in survey.found
            if each.kind in survey.surveyor.roles.supports
            and self._is_in_place_region(each.top)
            and not any(stands_on(other, each) for other in self._finished)
        ]
        if not free or len(pending) < 2:
            return
        gaps = np.array([[_gap(each, support) for support in free] for each in pending])
        if gaps.min() < _HANDS_ROOM:
            first = int(np.argmin(np.minimum(gaps, _HANDS_ROOM).sum(axis=1)))
            support = free[np.argmax(np.delete(gaps, first, axis=0).min(axis=0))]
            onto = _cells_around(support.top, _SAME_SPOT, survey.scene)
            for each in (onto, None):
                yield self._only([pending[first]]).model_copy(update={"onto": each, "is_job": True})

    def _building_on(self, site: Tower, built: list[Tower]) -> Iterator[Focus]:
        scene, loose = self.survey.scene, sorted(self._loose([site, *built]), key=breadth, reverse=True)
        for count in sorted({1, (len(loose) + 1) // 2, len(loose)}) if loose else ():
            how = {"onto": _cells_around(site.top, AROUND_AXIS, scene), "is_job": True}
            yield self._only(loose[:count], site.contains(scene.graspable)).model_copy(update=how)

    def _loose(self, towers: list[Tower]) -> list[Found]:
        return [
            each
            for each in self.survey.own
            if self._may_be_picked(each) and not any(tower.holds(each) for tower in towers)
        ]

    def _movable(self) -> list[Found]:
        surveyor = self.survey.surveyor
        if not surveyor.roles.objects or surveyor.stacks or surveyor.goal.support == "none":
            return []
        return [each for each in self._pending if each in self.survey.own and each.confidence >= SURE]

    def count_sure(self) -> int:
        """The task's objects, finished or not, of which there is no doubt."""
        own = set(self.survey.own) & {*self._finished, *self._pending}
        return sum(each.confidence >= SURE for each in own)

    @property
    def _goal_is_final(self) -> bool:
        """A single order may move a standing mug or a stacked block, but no bottle from its coaster."""
        surveyor = self.survey.surveyor
        return surveyor.goal.support != "table" and not surveyor.stacks

    @cached_property
    def _finished(self) -> list[Found]:
        return [
            each
            for each, is_there in zip(self.survey.found, self.survey.at_goal, strict=True)
            if self._is_confirmed(each)
            or (is_there and self._is_in_place_region(each.centre) and not self._is_unfinished(each))
        ]

    def _is_confirmed(self, found: Found) -> bool:
        """Its support may be hidden under it. Only a sure recogniser overrules what the cell saw before."""
        is_support = found.kind in self.survey.surveyor.roles.supports
        may_stand = found.tilt <= UPRIGHT or found.confidence < SURE
        return _is_at(found, self.confirmed) and may_stand and not is_support

    def _is_unfinished(self, found: Found) -> bool:
        """What the cell did overrules the recogniser, which can take a jar on its lid for upright."""
        return self._goal_is_final and _is_at(found, self.unfinished)

    @cached_property
    def _pending(self) -> list[Found]:
        """Also what may be one of the task's objects: a job must not be called done over it."""
        settled = self._finished + self.survey.strangers
        return [
            each
            for each in self.survey.found
            if each not in settled
            and each.kind not in self.survey.surveyor.roles.supports
            and self._may_be_picked(each)
            and Voxels.of(each.points).contains(self.survey.scene.starts).sum() >= _LEAST_OBJECT
        ]

    def _is_in_place_region(self, point: Array) -> bool:
        return bool(self.survey.scene.within(self.place_region, point[None])[0])

    def _may_be_picked(self, found: Found) -> bool:
        return bool(self._are_on_offer(found.centre[None])[0])

    def _are_on_offer(self, points: Points) -> Array:
        scene = self.survey.scene
        return scene.within(self.pick_region, points) & ~in_any(self.spared, points, scene.world_from_table)

    def _has_more_than(self, focus: Focus) -> bool:
        """Whether anything is on offer that it does not bar, recognised or not."""
        starts = self.survey.scene.starts
        return bool(np.sum(self._are_on_offer(starts) & ~focus.bars(starts)) >= _LEAST_OBJECT)

    def _only(self, wanted: Sequence[Found], but: Array | bool = False) -> Focus:
        points, strangers = self.survey.scene.graspable, set(self.survey.strangers) - set(wanted)
        others = points[~_voxels(wanted).contains(points) | but]
        return Focus(left=Voxels.of(others), strangers=_voxels(strangers))

    def _leaving(self, left: Sequence[Found]) -> Focus:
        return Focus(left=_voxels(left), strangers=_voxels(self.survey.strangers))


def _is_at(found: Found, spots: Sequence[Array]) -> bool:
    return any(np.linalg.norm((found.centre - spot)[:2]) < _SAME_SPOT for spot in spots)


def _gap(found: Found, support: Found) -> float:
    return float(np.linalg.norm(found.points[:, :2] - support.top[:2], axis=1).min())


def _cells_around(point: Array, reach: float, scene: Scene) -> Voxels:
    cells = scene.cell_centres.reshape(-1, 3)
    return Voxels.of(cells[np.all(np.abs(cells - point)[:, :2] <= reach, axis=1)])


def _way_in(found: Found) -> Points:
    """Seen from above: the object, and where a hand would come from to reach into its upper end."""
    beyond = found.top + np.outer(np.linspace(0, _WAY_IN, 10), found.table_from_object[:3, 2])
    return np.concatenate([found.points[::10], beyond])[:, :2]


def _voxels(objects: Iterable[Found]) -> Voxels:
    return Voxels.of(*(each.points for each in objects))
