"""The routes that only look: events, metrics, objects, the cell's shape, history and the support archive."""

import io
import zlib
from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from appliance.cycle.cell import Cell
from appliance.cycle.inventory import Listing
from appliance.cycle.orders import Missing
from appliance.cycle.records import Record, Statistics
from appliance.cycle.sight import Sight
from appliance.service.archives import write_support_archive
from appliance.service.figure import Figure
from appliance.service.metrics import Metrics
from appliance.service.refusals import documented
from appliance.service.stream import stream

LARGEST_NUMBER = 2**53


class History(BaseModel):
    records: list[Record]
    statistics: Statistics


def insight_routes(cell: Cell) -> APIRouter:
    api, counters = APIRouter(tags=["insight"]), Metrics(cell)

    @api.get("/events", response_class=Response, responses=_gives("text/event-stream") | documented(422))
    async def events(motion: Annotated[bool, Query(description="Add `posture` events.")] = False) -> Response:
        """Server-sent events: `status` on each change and every second, `job_*`, `cycle_*` and `help_*`."""
        return StreamingResponse(stream(cell, motion), media_type="text/event-stream")

    @api.get("/metrics", response_class=Response, responses=_gives("text/plain"))
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(counters.text(), media_type=CONTENT_TYPE_LATEST)

    @api.get("/objects")
    def objects() -> Listing:
        """What the last look saw on the table. Nothing moves: a dry run looks anew."""
        return cell.inventory.listing()

    @api.get("/figure")
    def figure() -> Figure:
        """The shapes of the robot and its surroundings, for drawing them."""
        return Figure.of(cell.config, cell.robot.hand)

    @api.get("/history", responses=documented(422))
    def history(
        limit: Annotated[int, Query(ge=1, le=200)] = 20,
        before: Annotated[int, Query(ge=1, le=LARGEST_NUMBER, description="A number.")] = LARGEST_NUMBER,
    ) -> History:
        """Cycles, the newest first."""
        return History(records=cell.records.latest(limit, before), statistics=cell.records.statistics())

    @api.get("/history/{number}/sight", response_model=Sight, responses=documented(404, 422))
    def sight(number: Annotated[int, Path(ge=1, le=LARGEST_NUMBER)]) -> Response:
        """What that cycle last saw and chose, and why."""
        decisions = cell.records.pieces(number, "decision")
        if not decisions or not decisions[-1].body:
            raise Missing("no_recording", "that cycle made no decision, or the quota has taken it")
        return Response(zlib.decompress(decisions[-1].body), media_type="application/json")

    @api.get("/support", response_class=Response, responses=_gives("application/zip"))
    def support() -> Response:
        """The support archive: settings, status, log and the last cycles. It holds no token."""
        archive = io.BytesIO()
        write_support_archive(archive, cell.config, cell.status())
        saved_as = {"Content-Disposition": 'attachment; filename="gazepick-support.zip"'}
        return Response(archive.getvalue(), headers=saved_as, media_type="application/zip")

    return api


def _gives(media_type: str) -> dict[int | str, dict[str, object]]:
    return {200: {"content": {media_type: {}}}}
