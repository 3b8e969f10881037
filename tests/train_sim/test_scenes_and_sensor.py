import numpy as np
import pytest
import trimesh

from appliance.errors import InputError
from appliance.geometry import from_pose, rigid
from appliance.perception.table import WORKSPACE
from train_sim.evaluate import Setup, run_episode
from train_sim.raster import rasterise
from train_sim.report import Episode, summarise, summarise_sweep
from train_sim.scenes import dump
from train_sim.sensor import Sensor
from train_sim.shapes.families import FAMILIES, make, weigh
from train_sim.shapes.meshes import read_solids
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box
from train_sim.sweep import save_sweeps
from train_sim.task_file import load_task, task_names


@pytest.mark.parametrize("kind", FAMILIES)
def test_shapes_stand_on_the_origin_and_physics_sees_what_the_camera_sees(kind, rng):
    for _ in range(10):
        shape = make(kind, rng)
        corners = np.concatenate(shape.parts)
        assert shape.vertices[:, 2].min() == pytest.approx(0, abs=1e-9)
        assert np.ptp(corners, axis=0) == pytest.approx(np.ptp(shape.vertices, axis=0), abs=0.001)
        assert trimesh.Trimesh(shape.vertices, shape.faces).volume > 0  # its normals point outwards


@pytest.mark.parametrize("name", task_names())
def test_dumped_scenes_repeat_and_rest_in_the_workspace(name):
    task = load_task(name)
    things, again = (dump(task, np.random.default_rng(3)) for _ in range(2))
    assert np.array_equal([thing.pose for thing in things], [thing.pose for thing in again])
    assert (
        task.objects.count[0]
        <= sum(t.shape.kind in task.objects.kinds for t in things)
        <= task.objects.count[1]
    )
    assert all(WORKSPACE.contains(thing.centre) and thing.bottom > -0.002 for thing in things)


def test_the_rasteriser_finds_the_nearest_surface():
    slope = [(-1, -1, 1.5), (3, -1, 3.5), (-1, 3, 1.5)]  # z = 2 + x / 2
    near = [(0, 0, 1), (0.2, 0, 1), (0, 0.2, 1)]
    depth, facing = rasterise(np.array([near, slope], float), 100.0, 20.0, 20.0, 40, 40)
    assert depth[22, 22] == pytest.approx(1) and facing[22, 22] == pytest.approx(1)
    assert depth[10, 10] == pytest.approx(2 / 1.05)


@pytest.mark.parametrize("height", [0.4, 0.8])
def test_noise_grows_with_the_square_of_the_range(rng, height):
    depth = (
        Sensor(subpixel=0.2)
        .capture([], from_pose([0.5, 0, height, np.pi, 0, 0]), rng)
        .depth[100:380, 200:650]
    )
    assert np.std(depth[depth > 0]) == pytest.approx(height**2 * 0.2 / (447 * 0.05), rel=0.2)
    assert 0.002 < np.mean(depth == 0) < 0.06


def test_the_second_imager_casts_a_shadow_to_the_left(rng):
    tower = Thing(weigh("carton", box((0.1, 0.1, 0.2)), rng), rigid(position=(0.5, 0, 0)))
    row = Sensor(holes=0, smear=0).capture([tower], from_pose([0.5, 0, 0.6, np.pi, 0, 0]), rng).depth[240]
    assert np.sum(row[320:424] == 0) == pytest.approx(447 * 0.05 * (1 / 0.4 - 1 / 0.6), abs=2)
    assert np.all(row[424:520] > 0)


def test_meshes_are_read_and_broken_ones_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("good", "bad"):
        (tmp_path / name).mkdir()
    trimesh.creation.box((0.03, 0.04, 0.05)).export(tmp_path / "good" / "block.stl")
    (tmp_path / "bad" / "empty.stl").touch()
    (part,) = read_solids(tmp_path / "good")["block"].parts
    assert np.ptp(part, axis=0) == pytest.approx((0.03, 0.04, 0.05), abs=0.002)
    with pytest.raises(InputError, match=r"empty\.stl"):
        read_solids(tmp_path / "bad")


def test_declining_counts_as_failure():
    episodes = [Episode(0, "success", 0.9, True)] * 7 + [Episode(0, "fell_over", 0.9, False)]
    summary = summarise([*episodes, *[Episode(0, "no_good_grasp", None, False)] * 2])
    assert summary["success"] == {"rate": 0.7, "low": 0.3968, "high": 0.8922, "successes": 7, "of": 10}
    assert summary["success_of_attempted"]["rate"] == 0.875
    assert summary["calibration_error"] == 0.025
    assert (summary["declined"], summary["failed"]) == ({"no_good_grasp": 2}, {"fell_over": 1})


def test_a_sweep_trades_attempts_for_help(tmp_path):
    setup = Setup("blocks", trials=10, sweep=(0.1, 0.6, 0.99999))
    episodes = [run_episode(setup, number) for number in range(3)]
    alone = [run_episode(Setup("blocks", trials=10, threshold=0.6), number) for number in range(3)]
    assert [(each.swept[1].value, each.swept[1].success) for each in episodes] == [
        (each.value, each.success) for each in alone
    ]
    rows = summarise_sweep(episodes, setup.sweep)
    assert rows[0]["help_rate"] <= rows[1]["help_rate"] < rows[2]["help_rate"] == 1
    save_sweeps({"blocks": (rows, 0.6)}, tmp_path / "sweep.png")
    assert (tmp_path / "sweep.png").stat().st_size > 5000
