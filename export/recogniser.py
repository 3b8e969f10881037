"""Writes a recogniser's training run as ONNX, and checks it against torch."""

from pathlib import Path

import numpy as np
import torch

from appliance.errors import InputError
from appliance.geometry import Array, to_pose
from appliance.inference.folder import MANIFEST, REFERENCE, Reference, checksum
from appliance.objects.instances import Instance
from appliance.objects.lattice import lattice_of
from appliance.objects.poses import crop_of, surfaces_of
from appliance.objects.stored import POINTNET, SEGMENTER, Manifest, Roles, load_weights
from train_sim.learning.network import round_as_stored
from train_sim.learning.onnx_files import to_npz, to_onnx, write_checked
from train_sim.recognition.run import Run
from train_sim.recognition.truth import form_of, kind_names, roles_of
from train_sim.shapes.families import make


def export_recogniser(run_folder: Path, out: Path) -> float:
    """Returns the largest difference from torch. `out` is touched only once the new files have passed."""
    run = Run.load(run_folder)
    if not run.steps:
        raise InputError(f"{run_folder}: the run has taken no steps yet")
    if out.exists() and not (out / f"{SEGMENTER}.onnx").exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out}: holds something other than a recogniser")
    networks, files, references = run.networks().eval(), {}, {}
    for name, inputs in _inputs().items():
        with torch.no_grad():
            round_as_stored(networks[name])
            references[name] = Reference(*inputs, networks[name](*map(torch.from_numpy, inputs)).numpy())
        files[f"{name}.onnx"] = to_onnx(networks[name], references[name])
    files[REFERENCE] = to_npz(references)
    roles: dict[str, Roles] = {task.name: roles_of(task, run.tasks) for task in run.tasks}
    manifest = Manifest(
        kinds=_turns(run),
        tasks=roles,
        trained_by=run.command,
        sha256={name: checksum(content) for name, content in files.items()},
    )
    files[MANIFEST] = f"{manifest.model_dump_json(indent=1)}\n".encode()
    return write_checked(files, load_weights, out)


def _inputs() -> dict[str, tuple[Array, Array]]:
    """Of one block: every answer for a whole table would take more room than the networks."""
    rng = np.random.default_rng(0)
    points = make("block", rng).surface.points[:300]
    crop = crop_of(Instance(np.arange(250), points.mean(axis=0), np.zeros(0)), surfaces_of(points))
    maps, state = zip(
        *(crop.shown(crop.first_frame, is_first, rng) for is_first in (True, False)), strict=True
    )
    return {SEGMENTER: lattice_of(points).padded(), POINTNET: (np.array(maps), np.array(state))}


def _turns(run: Run) -> dict[str, list[tuple[float, float, float]]]:
    """Those of a kind's symmetries that give it another way up."""
    turns: dict[str, list[tuple[float, float, float]]] = {kind: [] for kind in run.kinds}
    names, rng = kind_names(run.tasks), np.random.default_rng(0)
    stocks = [stock for task in run.tasks for stock in (task.objects, task.supports) if stock]
    for shape in (stock.one(rng) for stock in stocks for _ in range(20 * len(stock.kinds))):
        twins = form_of(shape).object_from_twins
        twins = np.linalg.inv(twins[0]) @ twins
        _, distinct = np.unique(twins[:, :3, 2].round(2) + 0.0, axis=0, return_index=True)
        others = twins[distinct][twins[distinct, 2, 2] < 0.999]
        turns[names[shape.kind]] = [tuple(to_pose(twin)[3:].round(6)) for twin in others]
    return turns
