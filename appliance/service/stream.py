"""`GET /events`. A client that falls behind loses old events, and holds nobody up."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator
from math import inf

from pydantic import BaseModel

from appliance.cycle.cell import Cell
from appliance.cycle.news import Event
from appliance.service.figure import Posture

_PERIOD_S = 0.04
_HEARTBEAT_S = 1.0  # so that a client can tell a quiet cell from a dead link
_LONGEST_BACKLOG = 256


async def stream(cell: Cell, with_motion: bool) -> AsyncIterator[str]:
    backlog: deque[Event] = deque(maxlen=_LONGEST_BACKLOG)
    told_status, told_at, told_posture = None, -inf, None
    with cell.news.listening(backlog.append):
        while not cell.closing.is_set():
            status = cell.status()
            if status != told_status or time.monotonic() - told_at > _HEARTBEAT_S:
                told_status, told_at = status, time.monotonic()
                yield _message("status", status)
            while backlog:
                yield _message(*backlog.popleft())
            joints, grip = cell.robot.arm.last_joints, cell.robot.gripper.last_grip
            if with_motion and joints and (joints, grip) != told_posture:
                told_posture = joints, grip
                yield _message("posture", Posture.of(cell.config.robot, joints, grip.width, grip.holding))
            await asyncio.sleep(_PERIOD_S)


def _message(kind: str, data: BaseModel) -> str:
    return f"event: {kind}\ndata: {data.model_dump_json()}\n\n"
