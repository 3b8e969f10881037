"""`gazepick serve`."""

import asyncio
import logging
import os
import socket
from contextlib import suppress

import uvicorn

from appliance.config import CellConfig
from appliance.cycle.cell import Cell
from appliance.errors import InputError
from appliance.hand import ROBOTIQ_2F85
from appliance.hse3s.bundle import shipped_tasks
from appliance.planner import Planner, planner_for
from appliance.service.app import create_app
from appliance.service.tokens import Tokens

_log = logging.getLogger(__name__)


def serve(config: CellConfig) -> None:
    """Until Ctrl-C or SIGTERM. It comes up without its devices, and says which are missing."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    service = config.service
    with listen(service.host, service.port) as listener, suppress(KeyboardInterrupt):
        tokens = Tokens.load(service.state_directory)
        cell = Cell(config, _planners(config))
        _log.info(
            "listening on %s port %d, with state in %s", service.host, service.port, service.state_directory
        )
        try:
            _Server(cell, tokens).run([listener])
        finally:
            cell.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from error


def _planners(config: CellConfig) -> dict[str, Planner]:
    """One for each task that has a bundle. A task that ends at the drop pose needs that too."""
    planners = {}
    for task in sorted({*shipped_tasks(), *config.search.bundles}):
        planner = planner_for(task, config)
        if planner.manifest.hand != ROBOTIQ_2F85:
            raise InputError(f"the bundle of the task {task} is for another hand than the Robotiq 2F-85")
        if planner.manifest.goal.support == "none" and config.drop_pose is None:
            _log.info("the task %s is left out, because drop_pose is not set", task)
        else:
            planners[task] = planner
    return planners


class _Server(uvicorn.Server):
    def __init__(self, cell: Cell, tokens: Tokens) -> None:
        app = create_app(cell, tokens)
        super().__init__(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
        self._cell = cell

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The arm stops first. uvicorn would wait for the open request, and so for the end of its cycle."""
        await asyncio.to_thread(self._cell.close)
        await super().shutdown(sockets)
