"""The demo's page: the virtual cell's controls, on a port of their own, above the appliance's page."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from queue import SimpleQueue
from typing import TypeAlias

import uvicorn
from fastapi import FastAPI

from appliance.service.gate import Gate
from appliance.service.static import PAGE, serve_files
from appliance.service.tokens import Tokens
from train_sim.cell.service import Service


class Wish(str, Enum):
    PICK = "pick"
    JOB = "job"
    NEW_SCENE = "new_scene"
    COVER_CAMERA = "cover_camera"
    BUMP_CAMERA = "bump_camera"


Wishes: TypeAlias = SimpleQueue[tuple[Wish, Future[str]]]  # each with what to tell whoever made it


@contextmanager
def controls(listener: socket.socket, service: Service) -> Iterator[Wishes]:
    wishes: Wishes = SimpleQueue()
    app = FastAPI(openapi_url=None)

    @app.get("/appliance")
    async def appliance() -> str:
        return service.url

    @app.post("/wishes/{wish}")
    async def make(wish: Wish) -> str:
        granted: Future[str] = Future()
        wishes.put((wish, granted))
        return await asyncio.shield(asyncio.wrap_future(granted))

    files = serve_files(app, *(Path(__file__).parent / "page").iterdir(), PAGE / "icon.svg")
    app.add_middleware(Gate, Tokens(service.token, service.operator_token), files, embeds=[service.url])
    with serving(app, listener):
        yield wishes


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """From a thread. Open requests are cut off at the end."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
