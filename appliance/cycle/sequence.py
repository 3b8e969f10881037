"""One cycle: look, plan, pick, place, look again, go home. A Fault ends it wherever it is."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from appliance.config import CellConfig
from appliance.cycle.evidence import judge_grasp, stands_as_planned
from appliance.cycle.machine import Phase
from appliance.cycle.mover import Mover
from appliance.cycle.orders import Miss, Order, Report
from appliance.devices.device import Watch
from appliance.devices.robot import Robot
from appliance.faults import Cause, Fault
from appliance.geometry import Points
from appliance.motion.route import Route
from appliance.plan import Decision, Plan
from appliance.planner import Planner


@dataclass
class Cycle:
    config: CellConfig
    robot: Robot
    mover: Mover
    planner: Planner
    order: Order
    report: Report  # filled in on the way, so that a fault leaves what was known by then
    watch: Watch
    announce: Callable[[Phase], None]

    def run(self) -> None:
        with self._timed("total"):
            cloud = self._look()
            decision = self._decide(cloud)
            if decision.plan is None:
                self.report.status = "needs_help" if decision.status == "needs_help" else "nothing_to_pick"
                self.report.reason = decision.reason
            elif self.order.dry_run:
                self.report.status = "planned"
            else:
                miss = self._attempt(decision.plan, cloud)
                self.report.status, self.report.reason = "failed" if miss else "placed", miss
            with self._phase(Phase.HOME):
                self.mover.go_home(self.watch)

    def _look(self) -> Points:
        with self._phase(Phase.LOOK):
            self.mover.engage()
            self.robot.gripper.activate(self.watch)
            if self.robot.gripper.grip().holding:
                raise Fault(Cause.PART_IN_HAND)
            return np.concatenate(list(self.mover.look(self.watch)))

    def _decide(self, cloud: Points) -> Decision:
        order = self.order
        with self._phase(Phase.PLAN):
            decision = self.planner.decide(
                cloud,
                joints=self.robot.arm.state().joints,
                pick_region=self.config.region(order.pick_region),
                place_region=self.config.region(order.place_region),
                seed=zlib.crc32(order.request_id.encode()),  # each order searches anew, yet can be replayed
            )
        if decision.plan:
            self.report.pick, self.report.place = decision.plan.pick_report(), decision.plan.place_report()
        return decision

    def _attempt(self, plan: Plan, cloud: Points) -> Miss | None:
        assert plan.route, "a planner that knows the robot gives a route"
        with self._phase(Phase.PICK):
            if miss := self._pick(plan, plan.route):
                return miss
        with self._phase(Phase.PLACE):
            self._place(plan, plan.route)
        if self.planner.manifest.goal.support == "none":  # it was held until the drop pose, which is all
            return None
        with self._phase(Phase.CONFIRM):
            confirmed = any(stands_as_planned(plan, cloud, seen) for seen in self.mover.look(self.watch))
        return None if confirmed else Miss.PLACE_NOT_CONFIRMED

    def _pick(self, plan: Plan, route: Route) -> Miss | None:
        """After a miss the arm is back where it began."""
        gripper, start = self.robot.gripper, self.robot.arm.state().joints
        gripper.open_to(plan.opening, self.watch)
        self.mover.line_up(route.to_pick, self.watch)
        self.mover.follow(route.approach, self.watch)
        if miss := judge_grasp(gripper.grasp(self.watch), plan, self.config.gripper.width_tolerance):
            gripper.open_to(plan.opening, self.watch)
            self.mover.retrace(start, route.to_pick + route.approach, self.watch)
        return miss

    def _place(self, plan: Plan, route: Route) -> None:
        self.mover.follow(route.lift, self._watch_load)
        self.mover.line_up(route.transfer, self._watch_load)
        self.mover.follow(route.lower, self._watch_load)
        self._watch_load()
        self.robot.gripper.open_to(plan.opening, self.watch)
        self.mover.follow(route.withdraw + route.home, self.watch)

    def _watch_load(self) -> None:
        self.watch()
        grip = self.robot.gripper.grip()
        if not (grip.holding or grip.moving):  # fingers that move are still closing on a part that shifted
            raise Fault(Cause.PART_DROPPED)

    @contextmanager
    def _phase(self, phase: Phase) -> Iterator[None]:
        self.watch()
        self.announce(phase)
        with self._timed(phase.value):
            yield

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.report.timings_ms[name] = round(1000 * (perf_counter() - start), 1)
