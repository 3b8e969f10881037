"""A whole job: cycles, one after another, until the table is as it should be. There is no I/O here.

A job has no record of its own. Its first step bears its request_id, and its last one says how it ended.
"""

from concurrent.futures import Future
from dataclasses import dataclass, field
from uuid import uuid4

from pydantic import BaseModel, Field

from appliance.cycle.census import Census
from appliance.cycle.help import HelpRequest
from appliance.cycle.orders import Infeasible, JobOrder, JobProgress, JobStatus, Report, StepOrder, Why
from appliance.cycle.survey import Surveyor
from appliance.faults import Cause, Fault
from appliance.geometry import Array

MOST_IDLE_STEPS = 5  # in a row, that leave no more finished than there has been


class JobReport(JobProgress):
    task: str
    steps: list[Report] = Field(description="Each is a cycle. The last may be running.")

    @classmethod
    def of(cls, steps: list[Report]) -> "JobReport":
        assert steps[-1].job
        return cls(**dict(steps[-1].job), task=steps[-1].task, steps=steps)

    @classmethod
    def recalled(cls, steps: list[Report]) -> "JobReport":
        """Of one that does not run. If its record says otherwise, the service ended in the middle of it."""
        report = cls.of(steps)
        if report.status == "running":
            report.status, report.reason = "failed", Cause.INTERRUPTED
        return report


class RunningJob(BaseModel):
    request_id: str
    step: int
    stopping: bool


@dataclass
class Job:
    order: JobOrder
    steps: list[Report] = field(default_factory=list)
    spots: dict[int, Array] = field(default_factory=dict)  # by step: where its last attempt went
    unfinished: list[Array] = field(default_factory=list)  # where objects were put aside, or did not stand
    census: Census = field(default_factory=Census)
    is_stopping: bool = False
    ending: Future[JobReport] = field(default_factory=Future)

    def next_step(self) -> tuple[StepOrder, Report]:
        shared = self.order.model_dump(include={"task", "pick_region", "place_region"})
        order = StepOrder(
            **shared, request_id=uuid4().hex if self.steps else self.order.request_id, job=self.order
        )
        report = Report.begun(order)
        if self.steps and (before := self.steps[-1].job):
            report.job = before.model_copy(update={"step": before.step + 1})
        self.steps.append(report)
        return order, report

    def count(self, finished: int | None, remaining: int | None) -> None:
        """As the running step sees the table. What is taken away is counted by the steps that placed."""
        progress = self._progress[-1]
        progress.finished, progress.remaining = (
            len(self.confirmed) if finished is None else finished,
            remaining,
        )

    @property
    def confirmed(self) -> list[Array]:
        """The spot of each step that placed."""
        return [spot for step, spot in self.spots.items() if self.steps[step].status == "placed"]

    @property
    def had_mishap(self) -> bool:
        return any(step.misses or step.turned_over for step in self.steps)

    @property
    def is_stuck(self) -> bool:
        counts = [each.finished or 0 for each in self._progress]
        return len(counts) - counts.index(max(counts)) > MOST_IDLE_STEPS

    def conclude_step(self, fault: Fault | None, help: HelpRequest | None) -> bool:
        """Whether another follows. A place that went wrong ends no job: the next look shows what is left."""
        step, progress = self.steps[-1], self._progress[-1]
        ending: tuple[JobStatus, Why | None] = "running", None
        if step.status == "nothing_to_pick":
            ending = "done", step.reason
        elif fault:
            ending = "failed", fault.cause
        elif help:
            ending = "needs_help", help.reason
        elif self.is_stopping:
            ending = "stopped", None
        progress.status, progress.reason = ending
        return progress.status == "running"

    def report(self) -> JobReport:
        return JobReport.of([step.model_copy(deep=True) for step in self.steps])

    def shown(self) -> RunningJob:
        return RunningJob(request_id=self.order.request_id, step=len(self.steps), stopping=self.is_stopping)

    @property
    def _progress(self) -> list[JobProgress]:
        return [step.job for step in self.steps if step.job]


def check_job(order: JobOrder, surveyor: Surveyor) -> None:
    if surveyor.goal.support != "none" and not surveyor.roles.objects:
        raise Infeasible(
            "not_feasible",
            f"the cell cannot tell when {order.task} is done: its bundle has no recogniser of its objects",
        )
    if surveyor.stacks and order.height is None:
        raise Infeasible("not_feasible", f"{order.task} builds a tower, so it needs a height")
    if order.height and not surveyor.stacks:
        raise Infeasible("not_feasible", f"{order.task} builds no tower, so it takes no height")
