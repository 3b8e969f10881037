import json
import shutil
from dataclasses import replace

import pytest

from appliance.errors import InputError
from appliance.hse3s.bundle import bundle_for, load_bundle, shipped_bundle, shipped_tasks
from appliance.inference.backend import TOLERANCE, largest_error, verified
from appliance.inference.onnx_cpu import OnnxCpu
from train_sim.task_file import load_task


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(shipped_bundle("mugs").directory, tmp_path / "mugs")


def edit_manifest(directory, change):
    manifest = json.loads((directory / "manifest.json").read_text())
    change(manifest)
    (directory / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("task", shipped_tasks())
def test_shipped_bundles_answer_as_torch_did_and_match_their_tasks(task):
    bundle = shipped_bundle(task)
    assert largest_error(OnnxCpu(bundle), bundle) < TOLERANCE
    assert bundle.manifest.schedule == load_task(task).schedule
    assert bundle.manifest.trained_by.startswith(f"gazepick-sim train --task {task}")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: (path / "align.onnx").write_bytes(b"x"), r"align\.onnx: damaged bundle: .* checksum"),
        (lambda path: (path / "up.onnx").unlink(), r"up\.onnx: damaged bundle: No such file"),
        (lambda path: (path / "manifest.json").write_text('{"form'), "damaged bundle: Unterminated"),
        (lambda path: (path / "manifest.json").unlink(), "no bundle here"),
        (lambda path: edit_manifest(path, lambda m: m.update(format=99)), "has format 99"),
        (lambda path: edit_manifest(path, lambda m: m.pop("hand")), "hand: Field required"),
        (
            lambda path: edit_manifest(path, lambda m: m["schedule"]["grasp"][0]["action"].update(nodes=4)),
            "level position does not fit",
        ),
    ],
)
def test_damage_is_named(copy, damage, cause):
    damage(copy)
    with pytest.raises(InputError, match=cause):
        load_bundle(copy)


def test_a_bundle_serves_only_its_own_task(copy):
    with pytest.raises(InputError, match="for the task 'mugs', not 'cups'"):
        bundle_for("cups", copy)


def test_a_back_end_that_answers_otherwise_is_refused():
    bundle = shipped_bundle("mugs")
    wrong = bundle.references["up"]._replace(answers=bundle.references["up"].answers + 0.2)
    with pytest.raises(InputError, match="misses the bundle's reference answers"):
        verified(OnnxCpu(bundle), replace(bundle, references={"up": wrong}))
