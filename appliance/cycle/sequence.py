"""One cycle: look, plan, pick, place, look again. A Fault ends it wherever it is.

After a miss, or once an object has been put aside, it starts again from the look. Having placed,
the arm waits at the view that confirmed it, so the next cycle's first image is fresh and costs no move.
"""

import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from time import monotonic
from typing import Any, Protocol

from appliance.calibration.drift import drift_of
from appliance.config import CellConfig
from appliance.cycle.choice import WORTH_ASKING_AGAIN
from appliance.cycle.evidence import judge_grasp, judge_place, judge_seat
from appliance.cycle.guidance import Guidance
from appliance.cycle.help import Call, HelpRequest
from appliance.cycle.look import Look
from appliance.cycle.machine import Phase
from appliance.cycle.mover import FEEL_BELOW, Mover
from appliance.cycle.orders import Miss, Order, Report
from appliance.cycle.posture import postures_of
from appliance.cycle.purpose import Purpose
from appliance.cycle.recording import Question
from appliance.cycle.scribe import Recorder
from appliance.deliberation import GOOD
from appliance.devices.device import Watch, pause
from appliance.devices.robot import Robot
from appliance.errors import describe
from appliance.faults import Cause, Fault
from appliance.focus import Focus
from appliance.motion.retreats import Retreats
from appliance.motion.route import Route
from appliance.motion.router import Router
from appliance.perception.scene import Scene
from appliance.plan import Decision, Plan, Reason
from appliance.planner import Planner
from appliance.shifting import Movable
from appliance.stopwatch import Stopwatch

MOST_MISSES = 3
MOST_TURNS = 3
MOST_SEARCHES = 10  # for one decision
_SEARCHES_FOR_A_PREFERENCE = 3
_LET_GO_WRONGLY = (Miss.NOT_UPRIGHT, Miss.MISPLACED)
_LEAST_RELEASE = 0.001  # by which the fingers must be able to open
_CONFIRMING_DRIFT = 0.7  # of the limit, at a second look: a bump near the limit must not pass by luck
_SETTLING_S = 2.0  # before that look: a bottle that has just been let go may still rock
_log = logging.getLogger(__name__)


class Supervisor(Protocol):
    """The cell, as a cycle sees it."""

    @property
    def help(self) -> HelpRequest | None: ...

    def watch(self) -> None:
        """Raises the Fault that must end the cycle, if there is one."""

    def enter(self, phase: Phase) -> None: ...


@dataclass
class Cycle:
    config: CellConfig
    robot: Robot
    mover: Mover
    planner: Planner
    order: Order
    report: Report  # filled in on the way, so that a fault leaves what was known by then
    recorder: Recorder
    supervisor: Supervisor
    guidance: Guidance
    purpose: Purpose

    def __post_init__(self) -> None:
        self.watch: Watch = self.supervisor.watch
        self._failed_picks: list[list[float]] = []
        self._decisions = count()  # each searches with seeds of its own
        self._suspects_bump = False
        self._timed = Stopwatch()

    def run(self) -> None:
        try:
            while self.report.status == "running":
                self._work()
            if self.report.status != "placed" or self.supervisor.help:
                with self._phase(Phase.HOME):
                    self.mover.stand_back(self.watch)
        finally:
            self.report.timings_ms = self._timed.read()

    def _work(self) -> None:
        looks = self._look()
        if self._gives_way() or self._seems_bumped(list(looks.values())):
            return
        # Those views are not enough if one was blocked, if they led to a miss, or if they lead to no plan.
        decision = None if self.report.misses or len(looks) < 2 else self._decide(looks, are_all=False)
        if decision is None or decision.reason in WORTH_ASKING_AGAIN or self._is_doubtful(decision):
            with self._phase(Phase.LOOK):
                looks |= self._taken(self.mover.look_from_between(self.watch))
            if self._gives_way():
                return
            decision = self._decide(looks, are_all=True)
        if decision.plan is None:
            self._give_up(decision)
        elif self.order.dry_run:
            self.report.status = "planned"
        elif self.purpose.job and self.purpose.job.is_stuck:
            self.report.status, self.report.reason = "needs_help", Call.REPEATED_MISSES
        elif not self._gives_way():
            self.purpose.set_out(decision.plan, decision.scene)
            self._account_for(decision.plan, self._recorded_attempt(decision.plan, decision.scene))

    def _is_doubtful(self, decision: Decision) -> bool:
        """More views are worth more to a job: it cannot leave the hard objects, and one mishap ends it."""
        if (plan := decision.plan) is None:
            return False
        is_poor = plan.value < GOOD or plan.turns_over
        return plan.is_doubted or (is_poor and self.purpose.job is not None)

    def _give_up(self, decision: Decision) -> None:
        report = self.report
        if decision.status == "needs_help" or decision.status == "failed":
            report.status, report.reason = decision.status, decision.reason
        elif report.misses and report.misses[-1] in _LET_GO_WRONGLY:  # and the planner takes it for done
            report.status, report.reason = "failed", report.misses[-1]
        elif report.turned_over and decision.reason is Reason.EMPTY_TABLE:  # it rolled away, once put aside
            report.status, report.reason = "failed", Miss.MISPLACED
        else:
            report.status, report.reason = "nothing_to_pick", decision.reason

    def _seems_bumped(self, looks: list[Look]) -> bool:
        """A person is called only if a second look agrees: an object may have rolled between the views."""
        config, suspected = self.config, self._suspects_bump
        if config.calibration is None:
            return False
        with self._timed("drift"):
            clouds = [look.points(config.robot, config.hand) for look in looks]
            drift = drift_of([look.view for look in looks], clouds, config.calibration, config.workspace)
        self._suspects_bump = drift.share_of_limit(config.camera) > (_CONFIRMING_DRIFT if suspected else 1)
        if self._suspects_bump:
            _log.warning("drift", extra={"detail": str(drift)})
            if suspected:
                self.report.status, self.report.reason = "needs_help", Call.CAMERA_MOVED
            else:
                until = monotonic() + _SETTLING_S
                while monotonic() < until:
                    pause(self.watch)
        return self._suspects_bump

    def _account_for(self, plan: Plan, miss: Miss | None) -> None:
        """Leaves the report running if there is more to try."""
        report = self.report
        if miss is None and plan.turns_over:
            report.turned_over += 1
        elif miss is None:
            report.status = "placed"
        else:
            report.misses.append(miss)
            self.purpose.missed(miss)
            self._failed_picks.append(plan.pick_report().pose)
            if miss is Miss.PLACE_NOT_CONFIRMED:  # it may be there after all, and one order is one object
                report.status, report.reason = "failed", miss
            elif len(report.misses) == MOST_MISSES:
                report.status, report.reason = "needs_help", Call.REPEATED_MISSES

    @property
    def _drops(self) -> bool:
        return self.planner.manifest.goal.support == "none"

    def _gives_way(self) -> bool:
        """To a person, or a job's stop. Ask only at a safe point: with an empty hand, clear of the table."""
        if request := self.supervisor.help:
            self.report.status, self.report.reason = "needs_help", request.reason
        elif self.purpose.job and self.purpose.job.is_stopping:
            self.report.status = "stopped"
        return self.report.status != "running"

    def _look(self) -> dict[int, Look]:
        with self._phase(Phase.LOOK):
            self.mover.engage()
            if self.robot.gripper.holds_part():
                raise Fault(Cause.PART_IN_HAND)
            # The operator has confirmed this, by ending the fault that stopped the arm.
            self.mover.get_clear(self.watch)
            self.robot.gripper.activate(self.watch)
            return self._taken(self.mover.look(self.watch))

    def _taken(self, looks: Iterator[Look]) -> dict[int, Look]:
        """By their numbers in the record."""
        taken = {}
        for look in looks:
            taken[self.recorder.saw(look)] = look
            if self._gives_way():
                break
        return taken

    def _decide(self, looks: dict[int, Look], are_all: bool) -> Decision:
        """`are_all`: no more views will be taken."""
        survey = self.purpose.survey(list(looks.values()))
        with self._phase(Phase.PLAN), _planning():
            spared = self.guidance.spared_in(survey.scene) if self.guidance else []
            shown = self.guidance.showing_in(survey) if self.guidance and not self.report.misses else None
            with self._timed("objects"):
                intent = self.purpose.intent(survey, spared)
            for focus in intent.in_turn(are_all):
                self.watch()
                movable = Movable.among(intent.movable()) if are_all and focus is intent.foci[-1] else []
                decision = self._ask(looks, survey.scene, focus, spared=spared, shown=shown, movable=movable)
                if decision.reason not in WORTH_ASKING_AGAIN:
                    break
        return decision

    def _ask(self, looks: dict[int, Look], scene: Scene, focus: Focus | None, **more: Any) -> Decision:
        order, decision, is_preference = self.order, None, bool(focus and focus.least_value)
        question = Question(
            looks=list(looks),
            joints=self.robot.arm.state().joints.tolist(),
            pick_region=self.config.region(order.pick_region),
            place_region=self.config.region(order.place_region),
            seed=zlib.crc32(order.request_id.encode()) + MOST_SEARCHES * next(self._decisions),
            may_turn_over=not order.dry_run and self.report.turned_over < MOST_TURNS,
            failed_picks=self._failed_picks,
            searches=_SEARCHES_FOR_A_PREFERENCE if is_preference else MOST_SEARCHES,
            ends=[look.joints.tolist() for look in looks.values() if self.mover.is_view(look.joints)],
            focus=focus,
            **more,
        )
        try:
            decision = question.put_to(self.planner, scene)
            if plan := decision.plan:
                self.report.pick, self.report.place = plan.pick_report(), plan.place_report()
                self.report.shown |= plan.shown
        finally:  # a question that broke the planner is the one most worth replaying
            self.recorder.decided(question, decision)
        return decision

    def _recorded_attempt(self, plan: Plan, scene: Scene) -> Miss | None:
        try:
            miss = self._attempt(plan, scene)
        except Fault as fault:
            self.recorder.attempted(
                plan, scene, "dropped" if fault.cause is Cause.PART_DROPPED else "stopped"
            )
            raise
        self.recorder.attempted(plan, scene, miss or "placed")
        return miss

    def _attempt(self, plan: Plan, scene: Scene) -> Miss | None:
        assert plan.route, "a planner that knows the robot gives a route"
        with self._phase(Phase.PICK):
            router = Router(self.config.robot, self.robot.hand, scene, self.config.workspace)
            may_sink = router.can_sink(plan.route, plan.opening, FEEL_BELOW)
            if miss := self._pick(plan, plan.route, router):
                return miss
        with self._phase(Phase.PLACE):
            self._place(plan, plan.route, may_sink)
        if self._drops or plan.turns_over:  # where it comes to rest is not planned
            return None
        with self._phase(Phase.CONFIRM):
            return self._confirm(plan, scene)

    def _confirm(self, plan: Plan, before: Scene) -> Miss | None:
        """Each further view is asked only while there are doubts, and then all are judged together."""
        looks, postures = [], postures_of(self.order.task, self.config.search)
        seat = self.planner.goal.seat
        for look in self.mover.look_from_all(self.watch):
            self.recorder.saw(look)
            looks.append(look)
            if seat and seat.part:
                miss = judge_seat(seat, before, looks)
            else:
                miss = judge_place(plan, before, looks, postures)
            if not miss or (len(looks) > 1 and miss is not Miss.PLACE_NOT_CONFIRMED):
                break
        self.purpose.survey(looks)
        return miss

    def _pick(self, plan: Plan, route: Route, router: Router) -> Miss | None:
        """After a miss the arm is back where it began."""
        gripper = self.robot.gripper
        self.mover.retreats = Retreats.of(router, route, plan.opening)
        stored = self.recorder.set_out(self.mover.retreats)
        gripper.open_to(plan.opening, self.watch)
        while not stored.done():  # or a process that is killed on the way leaves the next one no way out
            pause(self.watch)
        self.mover.line_up(route.to_pick, self.watch)
        self.mover.follow(route.approach, self.watch)
        grip = gripper.grasp(self.watch, self.config.gripper.force_for(plan.by_neck, route.base_from_pick))
        if grip.holding and grip.width > self.robot.hand.stroke - _LEAST_RELEASE:
            raise Fault(Cause.PART_IN_HAND, "it is wedged in the open hand, which could not let it go")
        if miss := judge_grasp(grip, plan, self.config.gripper.width_tolerance):
            gripper.open_to(plan.opening, self.watch)
            self.mover.retrace(route.start.joints, route.to_pick + route.approach, self.watch)
        return miss

    def _place(self, plan: Plan, route: Route, may_sink: bool) -> None:
        self.mover.follow(route.lift, self._watch_load)
        self.mover.line_up(route.transfer, self._watch_load)
        if self._drops:
            self.mover.follow(route.lower, self._watch_load)
        else:
            self.mover.set_down(route.lower, plan.load.radius, may_sink, self._watch_load)
        self._watch_load()
        self.robot.gripper.open_to(plan.opening, self.watch)
        self.mover.follow(route.withdraw + route.back, self.watch)

    def _watch_load(self) -> None:
        self.watch()
        grip = self.robot.gripper.grip()
        if not (grip.holding or grip.moving):  # fingers that move are still closing on a part that shifted
            raise Fault(Cause.PART_DROPPED)

    @contextmanager
    def _phase(self, phase: Phase) -> Iterator[None]:
        self.watch()
        self.supervisor.enter(phase)
        with self._timed(phase.value):
            yield


@contextmanager
def _planning() -> Iterator[None]:
    try:
        yield
    except Fault:
        raise
    except Exception as error:
        _log.exception("planning failed")
        raise Fault(Cause.PLANNING_FAILED, describe(error)) from error
