"""Times the service under load, in the virtual cell: `python -m benchmarks.service --help`."""

import asyncio
import gc
import os
import sqlite3
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from appliance.cycle.orders import Order, Report
from appliance.cycle.records import FILE, SCHEMA
from appliance.plan import PickReport, PlaceReport
from train_sim.cell.controller import Command
from train_sim.cell.service import Service, free_port
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.scenes import dump
from train_sim.task_file import load_task

_TASK = "mugs"


def main(
    clients: int = 50,
    hz: Annotated[float, typer.Option(help="How often each client polls.")] = 10,
    seconds: Annotated[
        float, typer.Option(help="Of polling, during whole cycles and again during stops.")
    ] = 20,
    records: Annotated[int, typer.Option(help="In the database beforehand.")] = 100_000,
) -> None:
    port, rng = free_port(), np.random.default_rng(0)
    with VirtualCell(pace=1.0) as cell, ProcessPoolExecutor(1, get_context("spawn")) as crowd:
        config = cell.config(port)
        _fill(config.service.state_directory, records)
        with Service(config, cell.feed.environment()) as service:
            service.make_ready()
            gc.freeze()  # the emulated controller lives in this process, and a real one does not pause
            print(f"{'':34}{'count':>7}{'median':>9}{'99%':>9}{'most':>9}  ms")
            for path in ("/history", f"/history?before={records // 2}", "/pick_place/old-1"):
                _row(f"GET {path}", [_time(service, path) for _ in range(100)])

            polls = crowd.submit(_poll, port, service.token, clients, hz, seconds)
            scenes = [dump(load_task(_TASK), rng) for _ in range(3)]
            while not polls.done():
                cell.restock(scenes[rng.integers(len(scenes))])
                service.pick_place(task=_TASK)
            _row("GET /status, during cycles", polls.result())

            polls, stops = crowd.submit(_poll, port, service.token, clients, hz, seconds), []
            while not polls.done():
                stops.append(_time_stop(cell, service))
            _row("POST /stop, to the controller", stops)

            cell.restock([])
            service.make_ready()
            before = service.status()["cycles"]
            with ThreadPoolExecutor(clients) as pool:
                for _ in range(clients):
                    pool.submit(service.client.post, "/pick_place", json={"task": _TASK, "wait": False})
            print(f"{clients} simultaneous orders started {service.status()['cycles'] - before} cycle")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


def _fill(directory: Path, count: int) -> None:
    pose = [0.523456, 0.034567, 0.061234, 2.212345, -2.212345, 0.012345]
    report = Report(
        request_id="",
        task=_TASK,
        status="placed",
        pick=PickReport(pose=pose, opening_m=0.085, value=0.9812),
        place=PlaceReport(pose=pose, value=0.9712),
        timings_ms=dict.fromkeys(("look", "plan", "pick", "place", "confirm", "home", "total"), 1234.5),
    )
    directory.mkdir()
    with closing(sqlite3.connect(directory / FILE)) as database, database:
        database.executescript(SCHEMA)
        for index in range(count):
            report.request_id = name = f"old-{index}"
            row = name, Order(task=_TASK, request_id=name).model_dump_json(), report.model_dump_json()
            database.execute("INSERT INTO cycles (request_id, request, report) VALUES (?, ?, ?)", row)
    print(f"{count} records take {(directory / FILE).stat().st_size / 1e6:.0f} MB")


def _time(service: Service, path: str) -> float:
    start = time.perf_counter()
    service.client.get(path).raise_for_status()
    return time.perf_counter() - start


def _time_stop(cell: VirtualCell, service: Service) -> float:
    """From sending the request until the controller is told to brake, in the middle of a move."""
    controller, told = cell.call(lambda rig: rig.controller), []
    write_inputs = controller.write_inputs

    def overhear(values: dict[str, float]) -> bool:
        if values.get("input_int_register_0") == Command.STOP_L:
            told.append(time.perf_counter())
        return write_inputs(values)

    cell.restock([])
    service.make_ready()
    report = service.pick_place(task=_TASK, wait=False)
    while not controller.moving:
        time.sleep(0.01)
    vars(controller)["write_inputs"] = overhear
    start = time.perf_counter()
    service.client.post("/stop")
    service.pick_place(task=_TASK, request_id=report.request_id)
    del vars(controller)["write_inputs"]
    return told[0] - start


def _poll(port: int, token: str, clients: int, hz: float, seconds: float) -> list[float]:
    """On bare sockets, because an HTTP library would take more time than the service does."""
    request = f"GET /status HTTP/1.1\r\nHost: cell\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
    times: list[float] = []

    async def client(offset: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for due in time.perf_counter() + np.arange(offset, seconds, 1 / hz):
            await asyncio.sleep(due - time.perf_counter())
            start = time.perf_counter()
            writer.write(request)
            header = await reader.readuntil(b"\r\n\r\n")
            assert header.startswith(b"HTTP/1.1 200"), header
            await reader.readexactly(int(header.partition(b"content-length: ")[2].split()[0]))
            times.append(time.perf_counter() - start)
        writer.close()

    async def everyone() -> None:
        await asyncio.gather(*map(client, np.random.default_rng(0).uniform(0, 1 / hz, clients)))

    asyncio.run(everyone())
    return times


def _row(name: str, seconds: list[float]) -> None:
    figures = "".join(f"{1000 * each:9.1f}" for each in np.percentile(seconds, (50, 99, 100)))
    print(f"{name:34}{len(seconds):7}{figures}", flush=True)


if __name__ == "__main__":
    typer.run(main)
