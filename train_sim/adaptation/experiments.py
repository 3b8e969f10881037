"""Two cells that differ from training, each adapted through the service's routes. Physics is the judge."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
from numpy.random import Generator

from appliance.config import SearchSettings
from appliance.cycle.orders import Miss, Report
from appliance.cycle.repertoire import OFFERED
from appliance.errors import InputError
from appliance.hse3s.bundle import load_bundle
from appliance.hse3s.comparison import Comparison
from train_sim.adaptation.scripted_operator import Blunder, correct
from train_sim.cell.service import Service, free_port
from train_sim.cell.trial import Outcome, observe, running
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.physics import PAD_FRICTION
from train_sim.scenes import arrange, draw
from train_sim.shapes.bottles import bottle
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Shape
from train_sim.task_file import load_task
from train_sim.tasks import Stock, Task

CORRECTIONS = 30
BLUNDERS: dict[int, Blunder] = {6: "upside down", 15: "forbids", 24: "upside down"}  # among those
CYCLES = (70, 60, 70)  # with the shipped planner, and then each time with the newest model
SLIPPERY = 0.25  # training's pads have 0.6 to 0.9
TOP_HEAVY, DENSITY = 0.7, 700  # training's bottles balance at 0.35 to 0.52 of their height
_PRODUCTS = 3
_COLLECTED, _FRESH = 0, 1  # two streams of scenes


def new_kind(seed: int, scenes: int) -> dict[str, float]:
    """A cell that stands mugs up is given pill jars, which its policy has learned to leave alone."""
    task = load_task("mugs").model_copy(update={"objects": Stock(kinds=("bottle",), count=(1, 2))})
    with _line(task, lambda rng: weigh("bottle", bottle(rng, "jar"), rng), seed, PAD_FRICTION) as line:
        made, numbers = 0, count()
        while made < CORRECTIONS:
            made += line.ask_and_correct(next(numbers), BLUNDERS.get(made))
        comparison, minutes = line.adapt("corrected")
        before = line.rates(scenes)
        line.take_up("corrected")
        after = line.rates(scenes)
    return {
        "help_rate_before": before.help,
        "help_rate_after": after.help,
        **_details("new_kind", before, after, comparison, minutes),
    }


def new_physics(seed: int, scenes: int, expert_only: bool = False) -> dict[str, float]:
    """A cell with worn pads stands three products on coasters, all of them top-heavy."""
    products = list(_top_heavy_bottles(np.random.default_rng(seed)))
    with _line(load_task("bottles"), lambda rng: products[rng.integers(_PRODUCTS)], seed, SLIPPERY) as line:
        numbers = count()
        for number, cycles in enumerate(CYCLES):
            if number:
                line.adapt(f"round-{number}", "--standard-scenes", "10", "--expert-scenes", "60")
                line.take_up(f"round-{number}")
            for _ in range(cycles):
                line.run(_COLLECTED, next(numbers))
        line.go_back_to_the_first()  # so that the last report compares with the shipped bundle
        comparison, minutes = line.adapt("adapted")
        if expert_only:
            line.adapt("expert-only", "--expert-only", "--standard-scenes", "10")
        before = line.rates(scenes)
        line.take_up("adapted")
        after = line.rates(scenes)
        figures = {"failure_rate_before": before.failure, "failure_rate_after": after.failure}
        if expert_only:
            line.go_back_to_the_first()
            line.take_up("expert-only")
            alone = line.rates(scenes)
            figures |= {
                "failure_rate_expert_only": alone.failure,
                "new_physics_attempts_expert_only": alone.attempts,
            }
    return figures | _details("new_physics", before, after, comparison, minutes)


@dataclass(frozen=True)
class _Rates:
    help: float  # of the requests
    success: float
    failure: float  # of the attempts
    attempts: int


@dataclass
class _Line:
    task: Task
    make: Callable[[Generator], Shape]
    seed: int
    cell: VirtualCell
    service: Service

    def run(self, stream: int, number: int) -> tuple[Report, Outcome]:
        rng = np.random.default_rng([self.seed, stream, number])
        objects = [self.make(rng) for _ in range(rng.integers(*self.task.objects.count, endpoint=True))]
        self.cell.restock(arrange(draw(self.task.supports, rng), objects, rng))
        return self._order()

    def ask_and_correct(self, number: int, blunder: Blunder | None) -> bool:
        if self.run(_COLLECTED, number)[0].status != "needs_help":
            return False
        things, rng = self.cell.call(lambda rig: rig.world.things), np.random.default_rng([self.seed, number])
        if made := correct(self.service.client, self.task, things, blunder, rng):
            self._order()
        return made

    def rates(self, scenes: int) -> _Rates:
        reports, outcomes = zip(*(self.run(_FRESH, number) for number in range(scenes)), strict=True)
        successes = sum(outcome.success for outcome in outcomes)
        attempts = sum(map(_attempts, reports))
        helped = sum(report.status == "needs_help" for report in reports)
        return _Rates(helped / scenes, successes / scenes, 1 - successes / max(attempts, 1), attempts)

    def adapt(self, name: str, *options: str) -> tuple[Comparison, float]:
        """By the command that a user types. With the minutes that it took."""
        state, began = self.service.config_file.parent, time.monotonic()
        out = state / OFFERED / name
        program = [sys.executable, "-c", "from train_sim.cli import main; main()", "adapt", *options]
        arguments = ["--task", self.task.name, "--records", state, "--out", out, "--seed", str(self.seed)]
        subprocess.run([*program, *map(str, arguments)], stdout=sys.stderr, check=False)
        comparison = load_bundle(Path(out)).manifest.comparison
        assert comparison
        return comparison, (time.monotonic() - began) / 60

    def take_up(self, name: str) -> None:
        """If the cell refuses a bundle as worse, the experiment goes on without it, as a line would."""
        answer = self.service.client.put(f"/bundles/{self.task.name}", json={"name": name})
        if not answer.is_success and answer.json()["reason"] != "worse_bundle":
            raise InputError(answer.json()["detail"])

    def go_back_to_the_first(self) -> None:
        while self.service.client.post(f"/bundles/{self.task.name}/revert").is_success:
            pass

    def _order(self) -> tuple[Report, Outcome]:
        self.service.make_ready()
        things, cycles = self.cell.call(lambda rig: rig.world.things), self.service.status()["cycles"]
        report = self.service.pick_place(task=self.task.name, request_id=f"{self.seed}-{cycles}")
        return report, observe(self.cell, self.task, things, report)


@contextmanager
def _line(task: Task, make: Callable[[Generator], Shape], seed: int, friction: float) -> Iterator[_Line]:
    cell = VirtualCell(seed=seed, pad_friction=friction)
    # A jar has no mouth for the cell to confirm its place by.
    with running(task, None, cell, free_port(), SearchSettings(open_topped=())) as (_, service):
        yield _Line(task, make, seed, cell, service)


def _attempts(report: Report) -> int:
    """Each miss was one. So was the last plan, unless the cycle ended with a miss or without a plan."""
    ended_with_one = report.status == "placed" or (
        report.status == "failed" and not isinstance(report.reason, Miss)
    )
    return len(report.misses) + ended_with_one


def _top_heavy_bottles(rng: Generator) -> Iterator[Shape]:
    """Round and tall, with a body that a hand can hold at the centre of mass."""
    for _ in range(_PRODUCTS):
        while True:
            shape = weigh("bottle", bottle(rng, "round"), rng)
            width, _, height = np.ptp(shape.vertices, axis=0)
            upper = shape.vertices[shape.vertices[:, 2] > (TOP_HEAVY + 0.03) * height]
            if 0.15 < height < 0.21 and 0.05 < width < 0.07 and np.ptp(upper[:, 0]) > 0.93 * width:
                break
        yield replace(
            shape, mass=DENSITY * width**2 * height, centre_of_mass=np.array([0, 0, TOP_HEAVY * height])
        )


def _details(
    name: str, before: _Rates, after: _Rates, comparison: Comparison, minutes: float
) -> dict[str, float]:
    standard = comparison.standard_scenes
    figures = {
        "standard_before": standard.before / standard.cases,
        "standard_after": standard.after / standard.cases,
    }
    for when, rates in (("before", before), ("after", after)):
        figures |= {f"{key}_{when}": getattr(rates, key) for key in ("help", "success", "attempts")}
    return {f"{name}_{key}": value for key, value in (figures | {"adapting_minutes": minutes}).items()}
