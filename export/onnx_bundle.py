"""Writes a training run as a bundle, and checks the bundle against torch."""

from pathlib import Path

import numpy as np
import torch

from appliance.errors import InputError
from appliance.geometry import from_pose
from appliance.hse3s.bundle import Manifest, load_bundle, network_file
from appliance.hse3s.gaze import draw
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import STATE_LENGTH
from appliance.inference.folder import MANIFEST, REFERENCE, Reference, checksum
from appliance.perception.scene import Scene, scene_in_base
from train_sim.learning.network import LevelNetwork
from train_sim.learning.onnx_files import to_npz, to_onnx, write_checked
from train_sim.learning.run import Run
from train_sim.scenes import dump
from train_sim.variety import glimpse

_REFERENCE_ROWS = 4


def export_bundle(run_folder: Path, out: Path) -> float:
    """Returns the largest difference from torch. `out` is touched only once the new bundle has passed."""
    run = Run.load(run_folder)
    if out.exists() and not (out / MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: holds something other than a bundle")
    rng = np.random.default_rng(0)
    scene = scene_in_base(glimpse(dump(run.task, rng), rng))
    files: dict[str, bytes] = {}
    references: dict[str, Reference] = {}
    for level, network in zip(run.task.schedule.levels, run.networks().values(), strict=True):
        references[level.name] = _reference(level, network.eval(), scene, rng)
        files[network_file(level)] = to_onnx(network, references[level.name])
    files[REFERENCE] = to_npz(references)
    manifest = Manifest(
        task=run.task.name,
        goal=run.task.goal,
        hand=run.task.hand,
        schedule=run.task.schedule,
        trained_by=run.command,
        sha256={name: checksum(content) for name, content in files.items()},
    )
    files[MANIFEST] = f"{manifest.model_dump_json(indent=1)}\n".encode()
    return write_checked(files, load_bundle, out)


def _reference(level: Level, network: LevelNetwork, scene: Scene, rng: np.random.Generator) -> Reference:
    points = scene.inside[rng.integers(len(scene.inside), size=_REFERENCE_ROWS)]
    maps = draw(scene, level.gaze, from_pose(np.hstack([points, rng.normal(size=points.shape)])))
    state = rng.uniform(-0.5, 0.5, (_REFERENCE_ROWS, STATE_LENGTH)).astype(np.float32)
    with torch.no_grad():
        return Reference(maps, state, network(torch.from_numpy(maps), torch.from_numpy(state)).numpy())
