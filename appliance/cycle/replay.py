"""Plans a recorded cycle again, from its own depth views and the settings that it ran with."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from appliance.cycle.experience import Recollection
from appliance.cycle.recording import Answer
from appliance.cycle.records import Record, Records
from appliance.errors import InputError
from appliance.hse3s.bundle import fingerprint
from appliance.planner import planner_for


class Replay(BaseModel):
    request_id: str
    identical: bool
    recorded_bundle: str | None
    replayed_bundle: str
    recorded: Answer | None  # None if the planner failed
    replayed: Answer


def replay(records: Records, request_id: str | None, bundle: Path | None) -> Iterator[Replay]:
    """Each decision of that cycle, or of the last. Without a bundle, the one that was configured then."""
    record = _record(records, request_id)
    request_id = record.order.request_id
    if not (situations := Recollection.of(records, record).situations):
        raise InputError(
            f"{request_id!r} has no views: it ended before planning, or the quota has taken them"
        )
    for situation in situations:
        planner, consultation = (
            planner_for(record.order.task, situation.config, bundle),
            situation.consultation,
        )
        answer = Answer.of(situation.question.put_to(planner, situation.scene))
        yield Replay(
            request_id=request_id,
            identical=answer == consultation.answer,
            recorded_bundle=record.report.bundle,
            replayed_bundle=fingerprint(planner.manifest),
            recorded=consultation.answer,
            replayed=answer,
        )


def _record(records: Records, request_id: str | None) -> Record:
    record = next(iter(records.latest(1)), None) if request_id is None else records.find(request_id)
    if record is None:
        wanted = "" if request_id is None else f" with the request_id {request_id!r}"
        raise InputError(f"there is no cycle{wanted} in the records")
    return record
