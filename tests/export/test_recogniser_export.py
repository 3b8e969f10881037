"""A few steps of real training from the shipped weights, resumed, exported and measured."""

import json

import pytest
from typer.testing import CliRunner

from appliance.errors import InputError
from appliance.objects.stored import IN_BUNDLE, load_weights
from export import cli as export_cli
from train_sim import cli as sim_cli
from train_sim.recognition.run import Run


def run(app, *arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_an_owner_trains_exports_and_measures_a_recogniser(tmp_path):
    (tmp_path / "task.toml").write_text('name = "cubes"\nextends = "blocks"\n')
    task, folder, bundle = ("--task", tmp_path / "task.toml"), tmp_path / "run", tmp_path / "bundle"
    training = "train-objects", *task, "--scenes", 4, "--start-from", "shipped", "--out", folder
    for steps in (1, 9):
        run(sim_cli.app, *training, "--steps", steps)
    trained = Run.load(folder)
    assert (trained.steps, len(trained.curves)) == (9, 2)
    assert "pointnet/centre" in trained.curves[-1]
    with pytest.raises(InputError, match="another seed"):
        run(sim_cli.app, *training, "--seed", 1)

    with pytest.raises(InputError, match="something other than a recogniser"):
        run(export_cli.app, "objects", folder, "--out", tmp_path)
    run(export_cli.app, "objects", folder, "--out", bundle / IN_BUNDLE)
    assert list(load_weights(bundle / IN_BUNDLE).manifest.kinds) == ["other", "block"]
    figures = json.loads(
        run(sim_cli.app, "evaluate-objects", *task, "--bundle", bundle, "--scenes", 2, "--json")
    )
    assert figures["kinds"]["block"]["mask_ap50"] > 0.8
    assert figures["kinds"]["block"]["base_mm"] < 4
