"""An owner's task, from files as CAD programs write them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

from appliance.clearance import opening_for
from appliance.errors import InputError
from appliance.geometry import from_pose, invert, rigid
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage
from appliance.perception.scene import scene_in_base
from appliance.placing import PLACE_GAP
from train_sim.attempt import attempt
from train_sim.cli import app
from train_sim.expert.lesson import study
from train_sim.expert.teacher import Teacher
from train_sim.preview import examine
from train_sim.scenes import arrange
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task

EXAMPLES = Path(__file__).parents[2] / "examples"
ON_THE_TABLE = 'name = "own"\ngoal = { support = "table" }\n[objects]\nmeshes = "parts"\nmass = 0.1\n'


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def brackets(own_cache):
    return load_task(str(EXAMPLES / "bracket" / "task.toml"))


@pytest.fixture
def task_of(tmp_path):
    def task_of(mesh, lines='units = "mm"', name="part.stl"):
        (tmp_path / "parts").mkdir(exist_ok=True)
        (tmp_path / "parts" / name).write_bytes(mesh) if isinstance(mesh, bytes) else mesh.export(
            tmp_path / "parts" / name
        )
        (tmp_path / "task.toml").write_text(ON_THE_TABLE + lines)
        return load_task(str(tmp_path / "task.toml"))

    return task_of


def brick(*sides):
    return trimesh.creation.box(sides).apply_translation((300, -20, 7))


@pytest.mark.parametrize(
    ("name", "units", "scale"),
    [("a.STL", "mm", 1), ("a.obj", "in", 1 / 25.4), ("a.ply", "cm", 0.1), ("a.glb", "m", 0.001)],
)
def test_a_mesh_comes_to_stand_on_the_origin_in_metres(task_of, name, units, scale):
    (model,) = task_of(
        brick(30, 70, 40).apply_scale(scale), f'units = "{units}"\nup = "-y"', name
    ).objects.models
    corners = model.shape.vertices
    assert [corners.min(axis=0), corners.max(axis=0)] == pytest.approx(
        np.array([(-0.015, -0.02, 0), (0.015, 0.02, 0.07)]), abs=1e-6
    )
    assert model.shape.centre_of_mass == pytest.approx((0, 0, 0.035), abs=1e-6)


def test_a_mesh_that_is_inside_out_in_patches_faces_outwards(task_of):
    mesh = brick(30, 70, 40)
    mesh.faces = np.where(np.arange(12)[:, None] % 3, mesh.faces[:, ::-1], mesh.faces)
    shape = task_of(mesh).objects.models[0].shape
    points, normals = shape.surface
    assert np.all(np.sum((points - shape.centre) * normals, axis=1) > 0)


def test_a_finely_meshed_part_is_thinned(task_of):
    shape = task_of(trimesh.creation.icosphere(5, 20)).objects.models[0].shape
    assert len(shape.faces) <= 4000
    assert np.ptp(shape.vertices, axis=0) == pytest.approx(0.04, abs=0.0005)


@pytest.mark.parametrize(
    ("mesh", "lines", "message"),
    [
        (b"", 'units = "mm"', r"part\.stl: the mesh has no faces"),
        (b"solid x\nfacet normal 0 0\nvertex 1 2\nendsolid", 'units = "mm"', r"part\.stl"),
        (brick(30, 70, 40), 'units = "m"', r'part\.stl: it is 70 m long.*are its units "mm"'),
        (brick(3000, 7000, 40), 'units = "mm"', r"part\.stl: it is 7000 mm long"),
        (brick(30, 70, 5), 'units = "mm"', r"part\.stl: it lies 5.0 mm high"),
        (brick(30, 70, 40), 'units = "mm"\nsymmetries = [{ axis = "z", order = 4 }]', "does not have these"),
        (brick(30, 70, 40), 'units = "feet"', "units"),
        (brick(30, 70, 40), 'units = "mm"\ncount = [3, 2]', "count"),
    ],
)
def test_what_is_wrong_is_named(task_of, mesh, lines, message):
    with pytest.raises(InputError, match=message):
        task_of(mesh, lines)


def test_a_part_that_the_hand_cannot_span_is_refused(task_of, rng):
    with pytest.raises(InputError, match=r"part\.stl: the hand robotiq_2f85.*cannot grip"):
        examine(task_of(brick(100, 110, 120)), rng)


def test_a_symmetric_part_stands_on_either_end(task_of):
    lines = 'units = "mm"\nsymmetries = [{ axis = "z", order = 2 }, { axis = "x", order = 2 }]'
    shape = task_of(brick(30, 40, 70), lines).objects.models[0].shape
    on_its_head = Thing(shape, from_pose([0.5, 0, 0.07, np.pi, 0, 0]))
    assert len(shape.symmetries) == 4
    assert (
        pytest.approx(np.array([(0, 0, 1), (0.5, 0, 0)]), abs=1e-6) == on_its_head.upright().frame[:3, 2:].T
    )


def test_a_task_extends_a_built_in_one():
    narrow, blocks = load_task(str(EXAMPLES / "narrow_blocks.toml")), load_task("blocks")
    assert narrow.hand.stroke == 0.05
    assert narrow.model_copy(update={"name": "blocks", "hand": blocks.hand}) == blocks


def test_a_fixture_from_another_assembly_is_refused(tmp_path):
    folder = shutil.copytree(EXAMPLES / "bracket", tmp_path / "bracket")
    trimesh.load_mesh(folder / "nest.stl").apply_translation((200, 0, 0)).export(folder / "nest.stl")
    with pytest.raises(InputError, match=r"nest\.stl: the fixture must lie under and around"):
        load_task(str(folder / "task.toml"))


def test_the_expert_seats_a_bracket_and_the_wrong_way_round_does_not_count(brackets, rng):
    bracket = Thing(brackets.objects.one(rng), from_pose([0.6, -0.1, 0, 0, 0, 1]))
    lesson = study(brackets, [*brackets.furniture(), bracket], rng)
    best = np.argmax(lesson.grasps.merits)
    pick, opening = (
        lesson.grasps.poses[best].astype(float),
        float(opening_for(brackets.hand, lesson.grasps.widths[best])),
    )

    def outcome(yaw):
        place = (
            brackets.base_from_seat
            @ from_pose([0.002, 0, PLACE_GAP, 0, 0, yaw])
            @ invert(bracket.pose)
            @ pick
        )
        return attempt(brackets, lesson.things, pick, opening, place, rng).outcome

    assert (outcome(0.0), outcome(np.pi)) == ("success", "missed_support")


@pytest.mark.parametrize("is_full", [False, True])
def test_the_experts_labels_lead_a_search_to_the_bracket_and_know_a_full_fixture(brackets, see, rng, is_full):
    seated = [Thing(brackets.objects.one(rng), brackets.base_from_seat)] * is_full
    loose = Thing(brackets.objects.one(rng), rigid(position=(0.6, -0.1, 0)) @ from_pose([0, 0, 0, 0, 0, 2.5]))
    things = [*arrange([], [], rng, furniture=[*brackets.furniture(), *seated]), loose]
    scene = scene_in_base(see(*things))
    teacher = Teacher(brackets, study(brackets, things, rng), scene.world_from_table)

    def expert(stage, level, trials, maps):
        labels = teacher.label(stage, level, trials, trials)
        answers, split = np.nan_to_num(labels), 1 + len(level.measures)
        answers[:, 0] = np.where(np.isnan(labels[:, split:]).any(axis=1), -9, 3)
        if hasattr(level.action, "motions"):
            answers[:, split:] = np.log(answers[:, split:] + 1e-9)
        return answers

    search = Search(expert, brackets.schedule, brackets.goal, scene, 20, rng)
    trials = search.spots(search.held_objects(search.grasps(scene.starts)), scene.cells_in(None))
    assert np.abs(scene.world_from_table @ trials.held - loose.pose).max() < 1e-4
    assert set(teacher.label(Stage.SPOT, brackets.schedule.spot[0], trials, trials).ravel()) == {1 - is_full}


def test_the_preview_draws_and_tells_of_each_part(brackets, tmp_path):
    task, picture = EXAMPLES / "bracket" / "task.toml", tmp_path / "preview.png"
    result = CliRunner().invoke(app, ["preview", "--task", str(task), "--out", str(picture)])
    assert "bracket.stl: 60 x 30 x 40 mm, 0.09 kg" in result.output
    assert picture.stat().st_size > 30_000
