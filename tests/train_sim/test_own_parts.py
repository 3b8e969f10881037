"""An owner's task, from files as CAD programs write them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

from appliance.clearance import opening_for
from appliance.cycle.evidence import judge_seat
from appliance.errand import Errand
from appliance.errors import InputError
from appliance.geometry import from_pose, invert, rigid, to_pose
from appliance.hse3s.gaze import draw
from appliance.hse3s.search import Search
from appliance.hse3s.trials import Stage, Trials
from appliance.perception.scene import scene_in_base
from appliance.placing import PLACE_GAP, clear_places
from appliance.plan import Reason
from tests.appliance.cycle.evidence_survey import looks_at, scene_of
from train_sim.attempt import attempt
from train_sim.cli import app
from train_sim.expert.lesson import study
from train_sim.expert.teacher import Teacher
from train_sim.learning.run import Run
from train_sim.preview import examine
from train_sim.scenes import arrange
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task
from train_sim.tasks import Task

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


def test_a_vertex_that_is_not_a_number_is_named(task_of):
    mesh = trimesh.Trimesh(
        [(np.nan, 0, 0), *brick(30, 70, 40).vertices[1:]], brick(1, 1, 1).faces, process=False
    )
    with pytest.raises(InputError, match=r"part\.obj: .*not numbers"):
        task_of(mesh, name="part.obj")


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


def places_for(task, scene, object_from_tcp, width, error=(0, 0, 0, 0, 0, 0)):
    """Where the part is as it is let go, in its seat's frame."""
    trial = Trials.starting_at(object_from_tcp[None]).concluding(Stage.GRASP)
    trial = trial.looking_at(from_pose([error])).concluding(Stage.HELD)
    trial.sizes[:] = width, 0.034, 0.04
    places = scene.world_from_table @ clear_places(task.hand, scene, trial, task.goal.seat)
    return to_pose(invert(task.base_from_seat) @ places @ invert(object_from_tcp))


def test_errors_that_the_closing_pads_undo_do_not_reach_the_place(brackets, see):
    on_its_upright_leg = from_pose([-0.028, 0, 0.05, np.pi, 0, 0])
    scene = scene_in_base(see(*brackets.furniture()))
    error = to_pose(on_its_upright_leg @ from_pose([0.003, 0, 0, 0, 0.05, 0.1]) @ invert(on_its_upright_leg))
    (place,) = places_for(brackets, scene, on_its_upright_leg, 0.004, error)
    assert place[:3] == pytest.approx((0, 0, PLACE_GAP), abs=0.0015)
    assert place[3:] == pytest.approx(0, abs=0.01)


def test_a_part_falls_into_its_seat_only_if_the_task_allows_it(brackets, see):
    across_its_foot = from_pose([0.03, 0, 0.012, 0, -2.0, 0]) @ from_pose([0, 0, 0, 0, 0, np.pi / 2])
    scene, goal = scene_in_base(see(*brackets.furniture())), brackets.goal
    (place,) = places_for(brackets, scene, across_its_foot, 0.03)
    assert 2 * PLACE_GAP < place[2] < brackets.fixture.most_drop_metres + 0.001
    gentle = goal.model_copy(update={"seat": goal.seat.model_copy(update={"leeway": 0.0})})
    assert not len(places_for(brackets.model_copy(update={"goal": gentle}), scene, across_its_foot, 0.03))


def test_a_fixtures_gazes_show_a_flange_that_the_cloud_lacks(brackets, rng):
    pose, gaze = from_pose([0.55, -0.05, 0, 0, 0, 0.7]), brackets.schedule.held[-1].gaze
    scene = scene_of(looks_at([Thing(brackets.objects.one(rng), pose)], rng))
    from_above = draw(scene, gaze, invert(scene.world_from_table) @ pose[None])[0, 1] > 0
    assert from_above[13:19, 12:22].mean() > 0.7
    assert from_above[13:19, :4].mean() < 0.2


@pytest.mark.parametrize(
    ("pose", "is_seated"),
    [
        ((0.001, -0.001, 0, 0, 0, 0), True),
        ((0, 0, 0, 0, 0, np.pi), False),
        ((0, -0.008, 0.005, -0.3, 0, 0), False),  # caught on a wall
        ((0.2, 0, 0, 0, 0, 0), False),
    ],
)
def test_only_a_seated_part_is_confirmed(brackets, rng, pose, is_seated):
    nest, part = (
        brackets.furniture(),
        Thing(brackets.objects.one(rng), brackets.base_from_seat @ from_pose(pose)),
    )
    miss = judge_seat(brackets.goal.seat, scene_of(looks_at(nest, rng)), looks_at([*nest, part], rng))
    assert (miss is None) == is_seated


@pytest.mark.parametrize("poses", [[], [(0, 0, 0, 0, 0, 0)], [(0.015, 0.008, 0.008, 0, 0, -1.35)]])
def test_a_fixture_with_a_part_in_it_or_across_it_ends_the_search(brackets, rng, poses):
    poses = [
        from_pose([0.6, -0.1, 0, 0, 0, 0]),
        *(brackets.base_from_seat @ from_pose(pose) for pose in poses),
    ]
    things = [*brackets.furniture(), *(Thing(brackets.objects.one(rng), pose) for pose in poses)]
    reason = Errand(scene_of(looks_at(things, rng)), brackets.goal, None, None).nothing_to_search()
    assert reason == (Reason.NOWHERE_TO_PLACE if len(poses) > 1 else None)


def test_a_run_from_before_the_part_was_in_the_bundle_goes_on(brackets):
    old = brackets.model_dump()
    del old["goal"]["seat"]["part"], old["goal"]["seat"]["top"]
    for level in old["schedule"]["held"]:
        level["share"], level["gaze"]["relief"] = 0.32, False
    assert Run(Task(**old), 0, "").recipe == Run(brackets, 0, "").recipe
    old["fixture"]["yaw_degrees"] = 90
    assert Run(Task(**old), 0, "").recipe != Run(brackets, 0, "").recipe


def test_the_preview_draws_and_tells_of_each_part(brackets, tmp_path):
    task, picture = EXAMPLES / "bracket" / "task.toml", tmp_path / "preview.png"
    result = CliRunner().invoke(app, ["preview", "--task", str(task), "--out", str(picture)])
    assert "bracket.stl: 60 x 30 x 40 mm, 0.09 kg" in result.output
    assert picture.stat().st_size > 30_000
