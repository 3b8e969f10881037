"""Times a decision as users meet it: through `gazepick plan` and through REST, with start-up and memory."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from appliance.geometry import Points
from train_sim.cell.service import Service, free_port
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.scenes import dump
from train_sim.task_file import load_task


def through_plan(task: str, clouds: list[Points]) -> dict[str, float]:
    command = [
        Path(sys.executable).with_name("gazepick"),
        "plan",
        "--task",
        task,
        "--frame",
        "base",
        "--json",
    ]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{index}.npy" for index in range(len(clouds))]
        for file, cloud in zip(files, clouds, strict=True):
            np.save(file, cloud)
        lines = subprocess.run([*command, *files], capture_output=True, check=True).stdout.splitlines()
        start = perf_counter()
        subprocess.run([*command, files[0]], capture_output=True, check=True)
        whole = perf_counter() - start
    times = [json.loads(line)["timings_ms"]["total"] for line in lines]
    return {"plan: decision, ms": float(np.median(times)), "plan: start to exit, s": whole}


def through_rest(task: str, scenes: int, seed: int) -> dict[str, float]:
    """Dry runs in the virtual cell, whose camera gives about 190,000 points. The first scene comes twice."""
    with VirtualCell() as cell:
        start, times = perf_counter(), []
        with Service(cell.config(free_port()), cell.feed.environment()) as service:
            service.make_ready()
            ready = perf_counter() - start
            for scene in (0, *range(scenes)):
                cell.restock(dump(load_task(task), np.random.default_rng([seed, scene])))
                times.append(service.pick_place(task=task, dry_run=True).timings_ms["plan"])
            memory = _peak_megabytes(service.process.pid)
    return {
        "REST: decision, ms": float(np.median(times[1:])),
        "first, ms": times[0],
        "that scene again, ms": times[1],
        "ready, s": ready,
        "peak memory, MB": memory,
    }


def _peak_megabytes(pid: int) -> float:
    """The sum over a process and all its descendants."""
    process = Path("/proc") / str(pid)
    own = int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0]) * 1024 / 1e6
    children = (int(child) for file in process.glob("task/*/children") for child in file.read_text().split())
    return own + sum(map(_peak_megabytes, children))
