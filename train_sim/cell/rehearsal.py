"""`gazepick-sim demo --commission`: a cell as it comes off the workbench, and a pair of hands in it."""

import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import tomli_w

from appliance.geometry import to_pose
from appliance.motion.settings import RobotSettings
from train_sim.cell.cameras import MODELS, random_bump
from train_sim.cell.infrared import Print
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.scenes import dump
from train_sim.task_file import load_task

_OFF_NOMINAL = 0.02, np.radians(5)
_MOST_BIAS = 0.04  # 1/m: 2% at half a metre
_MOST_ASIDE = 0.03  # of a board laid by eye
_PRINT_SCALES = 0.95, 1.01


def as_built(seed: int, nominal: RobotSettings | None = None, camera: str = "D435") -> VirtualCell:
    """The camera is 2 cm and 5 degrees from its drawing, and its depth is biased."""
    rng, nominal = np.random.default_rng(seed), nominal or RobotSettings()
    pose = to_pose(nominal.flange_from_camera @ random_bump(rng, *_OFF_NOMINAL))
    model = replace(MODELS[camera], inverse_depth_bias=rng.uniform(-_MOST_BIAS, _MOST_BIAS))
    return VirtualCell(nominal.model_copy(update={"camera_pose": tuple(pose.tolist())}), seed, camera=model)


def as_printed(rng: np.random.Generator) -> Print:
    x, y = Print().middle + rng.uniform(-_MOST_ASIDE, _MOST_ASIDE, 2)
    along, across = rng.uniform(*_PRINT_SCALES) * rng.normal(1, 0.003, 2)
    return Print((x, y), rng.uniform(-np.pi, np.pi), (along, across))


def write_settings(cell: VirtualCell, port: int, nominal: RobotSettings | None = None) -> str:
    """The path of a cell.toml that knows nothing of the true mounting."""
    settings = cell.config(port).model_dump(mode="json", exclude_none=True)
    settings["robot"] = (nominal or RobotSettings()).model_dump(mode="json", exclude_unset=True)
    (path := cell.directory / "cell.toml").write_text(tomli_w.dumps(settings))
    return str(path)


def rehearse(task: str, port: int, seed: int) -> None:
    """Until Ctrl-C, or the end of the input."""
    chosen, rng = load_task(task), np.random.default_rng(seed)
    with suppress(KeyboardInterrupt), as_built(seed) as cell:
        deeds: dict[str, Callable[[], str | None]] = {
            "board": lambda: cell.restock([], as_printed(rng)),
            "clear": lambda: cell.restock([]),
            "objects": lambda: cell.restock(dump(chosen, rng)),
            "gap": lambda: f"{1000 * cell.call(lambda rig: rig.fingertip_height):.1f} mm",
            "bump": lambda: cell.call(lambda rig: rig.bump_camera(random_bump(rng))),
        }
        variables = cell.feed.environment() | {"CELL": write_settings(cell, port)}
        print(
            "In another terminal:\n\n"
            f"export {' '.join(f'{name}={shlex.quote(value)}' for name, value in variables.items())}\n"
            f"gazepick doctor --config $CELL\n\nIn this one, type: {', '.join(deeds)}",
            flush=True,
        )
        for line in sys.stdin:
            deed = deeds.get(line.strip(), lambda: f"choose from {', '.join(deeds)}")
            print(deed() or "done", flush=True)
