"""What a cell controller asks for, and what it is told."""

from collections.abc import Iterable
from enum import Enum
from typing import Annotated, Literal, TypeAlias
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from appliance.cycle.help import Call
from appliance.faults import Cause
from appliance.plan import PickReport, PlaceReport, Reason

Name = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\x00-\x1f]+$")]
RefusalReason = Literal[
    "no_token",
    "operator_only",
    "unknown_request_id",
    "no_recording",
    "busy",
    "fault",
    "needs_help",
    "request_id_reused",
    "no_help_request",
    "nothing_held",
    "nothing_to_correct",
    "no_object",
    "unknown_object",
    "object_moved",
    "not_feasible",
    "nothing_to_dispute",
    "bad_bundle",
    "worse_bundle",
    "no_earlier_bundle",
    "too_large",
    "malformed",
    "unknown_task",
    "unknown_region",
    "not_ready",
]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    task: Name = Field(examples=["mugs"])
    request_id: Name = Field(default_factory=lambda: uuid4().hex, description="A repeat never moves the arm.")
    pick_region: Name | None = Field(default=None, description="One of the regions in cell.toml.")
    place_region: Name | None = None
    # How the answer is delivered is no part of the order, so a repeat may differ in it.
    wait: bool = Field(default=True, exclude=True, description="False answers 202 at once.")


class Order(_Request):
    dry_run: bool = Field(default=False, description="Move to look, and plan, but touch nothing.")
    object_id: int | None = Field(default=None, ge=1, le=2**53, description="Pick this one of GET /objects.")

    def asks_the_same_as(self, other: "Order") -> bool:
        return all(
            getattr(self, key) == getattr(other, key) for key in ("task", "pick_region", "place_region")
        ) and self.object_id in (None, other.object_id)


class JobOrder(_Request):
    height: int | None = Field(default=None, ge=2, le=10, description="Of a tower, in blocks.")


class StepOrder(Order):
    """A job's own order for one of its cycles."""

    job: JobOrder


class Miss(str, Enum):
    """Why an attempt failed, with the cell still fit to go on."""

    GRASP_MISSED = "grasp_missed"
    UNEXPECTED_WIDTH = "unexpected_width"
    NOT_UPRIGHT = "not_upright"
    MISPLACED = "misplaced"
    PLACE_NOT_CONFIRMED = "place_not_confirmed"


Why: TypeAlias = Reason | Miss | Call | Cause
JobStatus: TypeAlias = Literal["running", "done", "stopped", "needs_help", "failed"]


class JobProgress(BaseModel):
    request_id: str
    step: int = 1
    status: JobStatus = "running"
    reason: Why | None = None
    finished: int | None = Field(default=None, description="Objects, or layers, before the step's pick.")
    remaining: int | None = None


class Report(BaseModel):
    request_id: str
    task: str
    status: Literal["running", "placed", "planned", "nothing_to_pick", "needs_help", "failed", "stopped"] = (
        "running"
    )
    reason: Why | None = None
    pick: PickReport | None = None
    place: PlaceReport | None = None
    misses: list[Miss] = Field(default=[], description="Each attempt that failed, in order.")
    turned_over: int = Field(default=0, description="How many objects were first put aside.")
    shown: bool = Field(default=False, description="Whether it began with a pick that an operator showed.")
    disputed: bool = Field(default=False, description="Whether an operator says that its outcome is wrong.")
    timings_ms: dict[str, float] = {}
    bundle: str | None = Field(default=None, description="The fingerprint of the networks that planned.")
    job: JobProgress | None = Field(default=None, description="Of the job that it is a step of.")

    @property
    def true_status(self) -> str:
        """With the operator's word taken over the cell's."""
        return {"placed": "failed", "failed": "placed"}[self.status] if self.disputed else self.status

    @classmethod
    def begun(cls, order: Order) -> "Report":
        job = JobProgress(request_id=order.job.request_id) if isinstance(order, StepOrder) else None
        return cls(request_id=order.request_id, task=order.task, job=job)


class Refusal(Exception):
    """A request that was not carried out, and changed nothing."""

    def __init__(self, reason: RefusalReason, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason, self.detail = reason, detail


class Unknown(Refusal):
    """It names something that this cell does not have."""


class Missing(Refusal):
    """There is no such record."""


class Infeasible(Refusal):
    """It is well formed, and cannot be done."""


class Conflict(Refusal):
    """The cell is busy, or waits for a person."""


class NotReady(Refusal):
    """A device is missing or unwell."""


def check_known(kind: str, name: str | None, choices: Iterable[str]) -> None:
    if name is not None and name not in choices:
        listed = ", ".join(sorted(choices)) or "none"
        reason: RefusalReason = "unknown_task" if kind == "task" else "unknown_region"
        raise Unknown(reason, f"unknown {kind} {name!r}: this cell has {listed}")
