"""A few seconds of real training, resumed, exported and planned with."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh

from appliance.errors import InputError
from appliance.hse3s.bundle import load_bundle, shipped_bundle
from appliance.hse3s.schedule import Schedule
from appliance.inference.onnx_cpu import OnnxCpu
from appliance.planner import Planner
from export.onnx_bundle import export_bundle
from train_sim.learning.budget import Budget
from train_sim.learning.inheritance import weights_from
from train_sim.learning.practice import practise
from train_sim.learning.run import Run
from train_sim.learning.train import train
from train_sim.task_file import load_task


def fresh_run(seed=0):
    """A level of each stage, with small gazes."""
    task = load_task("mugs")
    levels = {
        level.name: level.model_copy(
            update={"gaze": level.gaze.model_copy(update={"pixels": 8}), "threshold": 0.0}
        )
        for level in task.schedule.levels
    }
    schedule = Schedule(
        grasp=(levels["position"], levels["align"]),
        held=(levels["base"],),
        spot=(levels["spot"],),
        outcome=levels["outcome"],
    )
    return Run(task.model_copy(update={"schedule": schedule}), seed, "a command")


def written_in_format(version, folder, out):
    """The folder's run, with only what a checkpoint held then."""
    content = torch.load(folder / "checkpoint.pt") | {"format": version}
    task = content["task"]
    del content["learner"], content["preset"], content["timetable"]
    schedule = task["schedule"]
    for level in (*schedule["grasp"], *schedule["held"], *schedule["spot"], schedule["outcome"]):
        del level["gaze"]["style"]
    if version == 1:
        content["hand"] = task.pop("hand")
        del task["fixture"], task["goal"]["seat"], content["hand"]["force"]
    torch.save(content, out / "checkpoint.pt")
    return Run.load(out)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(fresh_run(), folder, Budget(minutes=0.001))
    return folder


def test_a_run_resumes_from_its_checkpoint(folder):
    before = Run.load(folder)
    after = train(fresh_run(), folder, Budget(minutes=(1.2 * before.seconds + 0.01) / 60))
    assert after.curves[: len(before.curves)] == before.curves
    assert len(after.curves) > len(before.curves)
    steps = [run.students["align"]["optimisers"][1]["state"][0]["step"] for run in (before, after)]
    assert 0 < steps[0] < steps[1]
    assert (folder / "curves.png").stat().st_size > 10_000


@pytest.mark.parametrize("version", [1, 2])
def test_the_checkpoints_of_earlier_releases_open(folder, tmp_path, version):
    run, old = Run.load(folder), written_in_format(version, folder, tmp_path)
    assert (old.recipe, old.seconds, old.curves) == (run.recipe, run.seconds, run.curves)
    assert torch.equal(old.networks()["align"].head.weight, run.networks()["align"].head.weight)
    with pytest.raises(InputError, match="kept no timetable"):
        Budget.repeating(tmp_path, fresh_run())


def test_a_checkpoint_of_format_1_resumes(folder, tmp_path):
    old = written_in_format(1, folder, tmp_path)
    train(fresh_run(), tmp_path, Budget(minutes=(1.2 * old.seconds + 0.01) / 60))
    resumed = Run.load(tmp_path)
    assert resumed.curves[: len(old.curves)] == old.curves != resumed.curves


def test_another_run_does_not_overwrite_it(folder):
    with pytest.raises(InputError, match="another task or seed"):
        train(fresh_run(seed=1), folder, Budget(minutes=1))


def test_practice_learns_what_physics_makes_of_a_policy(rng):
    bundle = shipped_bundle("mugs")
    backend, task = OnnxCpu(bundle), load_task("mugs")
    students = {
        name: SimpleNamespace(answer=partial(backend.run, name), features=lambda maps, states: states)
        for name in bundle.networks
    }
    experiences = [each for _ in range(5) for each in practise(task, students, rng)]
    assert len({each.features.tobytes() for each in experiences}) == len(experiences) > 8
    assert np.mean([each.success for each in experiences]) > 0.5


def test_the_bundle_answers_as_torch_does_and_plans(folder, tmp_path, tmp_path_factory, see, fallen_mug, rng):
    written_in_format(1, folder, released := tmp_path_factory.mktemp("released"))
    assert export_bundle(released, tmp_path) < 1e-5  # rounding the weights uses none of the tolerance
    bundle = load_bundle(tmp_path)
    maps = rng.integers(256, size=(33, 6, 8, 8), dtype=np.uint8)
    states = rng.normal(size=(33, bundle.references["align"].state.shape[1])).astype(np.float32)
    expected = (
        Run.load(folder)
        .networks()["align"](torch.from_numpy(maps), torch.from_numpy(states))
        .detach()
        .numpy()
    )
    assert np.abs(expected).max() > 0.01
    assert OnnxCpu(bundle).run("align", maps, states) == pytest.approx(expected, abs=0.003)
    kernels = (
        weights_from(str(each))["align"]["trunk.0.patch.weight"].numpy() for each in (tmp_path, folder)
    )
    assert next(kernels) == pytest.approx(next(kernels), abs=1e-3)
    assert bundle.manifest.trained_by == "a command"
    assert b"train_sim" not in bundle.networks["align"]
    assert Planner(bundle, None).decide(see(fallen_mug) - np.float32([0.5, 0, 0.6])).timings_ms["grasp"] > 0


def test_export_refuses_a_folder_with_other_things_in_it(folder, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="something other than a bundle"):
        export_bundle(folder, tmp_path)
    with pytest.raises(InputError, match="not a checkpoint"):
        export_bundle(tmp_path, tmp_path / "out")


def test_a_part_that_cannot_be_gripped_is_refused_before_training(tmp_path):
    (tmp_path / "parts").mkdir()
    trimesh.creation.box((0.12, 0.12, 0.12)).export(tmp_path / "parts" / "cube.stl")
    (tmp_path / "task.toml").write_text(
        'name = "cubes"\nobjects = { meshes = "parts", units = "m", mass = 0.2 }\n'
        'goal = { support = "table" }'
    )
    with pytest.raises(InputError, match=r"cube\.stl.*cannot grip"):
        train(Run(load_task(str(tmp_path / "task.toml")), 0, ""), tmp_path / "run", Budget(minutes=1))
    assert not (tmp_path / "run").exists()
