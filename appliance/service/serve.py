"""`gazepick serve`."""

import asyncio
import logging
import os
import socket
import sys
from contextlib import closing, suppress

import uvicorn

from appliance.config import CellConfig
from appliance.cycle.cell import Cell
from appliance.cycle.memory import share_one_heap
from appliance.errors import InputError
from appliance.hand import ROBOTIQ_2F85
from appliance.hse3s.bundle import shipped_tasks
from appliance.planner import Planner, planner_for
from appliance.service.app import create_app
from appliance.service.logs import log_event, logging_to
from appliance.service.notify import Notifier
from appliance.service.tokens import Tokens
from appliance.service.webhook import Webhook

_log = logging.getLogger(__name__)


def serve(config: CellConfig) -> None:
    """Until Ctrl-C or SIGTERM. It comes up without its devices, and says which are missing."""
    service = config.service
    share_one_heap()
    sys.setswitchinterval(0.001)  # a stop must not wait 5 ms for its turn at each step, behind the planner
    with listen(service.host, service.port) as listener, suppress(KeyboardInterrupt):
        tokens = Tokens.load(service.state_directory)
        with logging_to(service.state_directory), closing(Cell(config, planners_of(config))) as cell:
            cell.news.listen(log_event)
            if service.webhook:
                cell.news.listen(Webhook(str(service.webhook)))
            _log.info("listening", extra=service.model_dump(include={"host", "port", "state_directory"}))
            _Server(cell, tokens).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise InputError(f"cannot listen on {host} port {port}: {cause}") from error
    # Connections inherit it. Without it, each answer's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def planners_of(config: CellConfig) -> dict[str, Planner]:
    """One for each task that has a bundle. A task that ends at the drop pose needs that too."""
    planners = {}
    tasks = {*config.search.bundles, *(shipped_tasks() if config.hand == ROBOTIQ_2F85 else ())}
    if not tasks:
        raise InputError(
            f"no shipped bundle is for the hand {config.hand.name}: name yours in search.bundles"
        )
    if unknown := config.fixtures.keys() - tasks:
        raise InputError(f"fixtures.{min(unknown)}: this cell has no such task")
    for task in sorted(tasks):
        planner = planner_for(task, config)
        if planner.manifest.goal.support == "none" and config.drop_pose is None:
            _log.info("the task %s is left out, because drop_pose is not set", task)
        else:
            planners[task] = planner
            _log.info(
                "task",
                extra={"task": task, "backend": planner.backend, "backend_reason": planner.backend_reason},
            )
    return planners


class _Server(uvicorn.Server):
    def __init__(self, cell: Cell, tokens: Tokens) -> None:
        app = create_app(cell, tokens)
        super().__init__(
            uvicorn.Config(
                app, log_config=None, log_level="warning", access_log=False, timeout_graceful_shutdown=3
            )
        )
        self._cell, self._notifier = cell, Notifier(cell)

    async def on_tick(self, counter: int) -> bool:
        self._notifier.tick()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The arm stops first. uvicorn would wait for the open request, and so for the end of its cycle."""
        self._notifier.stopping()
        await asyncio.to_thread(self._cell.close)
        await super().shutdown(sockets)
