"""The shipped recogniser, on simulated views."""

import json
import shutil

import numpy as np
import pytest

from appliance.config import CellConfig
from appliance.errors import InputError
from appliance.geometry import from_pose
from appliance.hse3s.goal import Goal
from appliance.objects.masks import detections
from appliance.objects.recogniser import recogniser_for
from appliance.objects.stored import IN_BUNDLE, SHIPPED
from appliance.perception.depth import fuse
from appliance.perception.scene import scene_in_base
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box, ring, stack

CAMERAS = cameras_around([np.pi / 2, -np.pi / 2])


def standing(kind, solid, x, y, z=0.0, yaw=0.0):
    return Thing(weigh(kind, solid, np.random.default_rng(0)), from_pose((x, y, z, 0, 0, yaw)))


def lathed(*outline):
    return stack([ring(*each) for each in outline])


@pytest.fixture(scope="module")
def recogniser():
    return recogniser_for("mugs", CellConfig())


@pytest.fixture(scope="module")
def things(mug, fallen_mug):
    return [
        Thing(mug, from_pose((0.36, 0.13, 0, 0, 0, 0.3))),
        fallen_mug,
        standing("coaster", lathed((0.055, 0), (0.055, 0.01)), 0.66, 0.12),
        standing("bottle", lathed((0.03, 0), (0.03, 0.12), (0.013, 0.15), (0.013, 0.18)), 0.66, 0.12, 0.01),
        standing("block", box((0.06, 0.06, 0.04)), 0.34, -0.12),
        standing("block", box((0.04, 0.035, 0.05)), 0.34, -0.12, 0.04, 0.6),
        standing("other", box((0.13, 0.05, 0.1)), 0.51, 0.15, yaw=1.4),
    ]


@pytest.fixture(scope="module")
def views(things):
    return Sensor().views(things, CAMERAS, np.random.default_rng(0))


@pytest.fixture(scope="module")
def scene(views):
    return scene_in_base(fuse(views))


@pytest.fixture(scope="module")
def found(recogniser, things, scene):
    """In the order of the things."""
    found = recogniser.find(scene)
    assert len(found) == len(things)
    return [min(found, key=lambda each: np.linalg.norm(each.centre - thing.centre)) for thing in things]


def test_each_thing_has_its_class_pose_and_size(things, found):
    assert [each.kind for each in found] == [thing.shape.kind for thing in things]
    for each, thing in zip(found, things, strict=True):
        assert np.linalg.norm(each.base - thing.pose[:3, 3]) < 0.006
        assert each.table_from_object[:3, 2] @ thing.pose[:3, 2] > np.cos(np.radians(6))
        assert np.sort(each.size) == pytest.approx(np.sort(np.ptp(thing.shape.vertices, axis=0)), abs=0.012)
    assert found[0].table_from_object[:3, 0] @ things[0].pose[:3, 0] > 0.97  # towards the handle


@pytest.mark.parametrize(
    ("task", "support", "there"),
    [("mugs", "table", [0]), ("bottles", "object", [3]), ("blocks", "object", [5]), ("grasp", "none", [])],
)
def test_each_task_has_its_own_objects_at_their_goal(found, scene, task, support, there):
    reports = recogniser_for(task, CellConfig()).reports(found, Goal(support=support), scene)
    assert [each.id - 1 for each in reports if each.at_goal] == there
    assert list(reports[0].model_dump()) == ["id", "class", "pose", "size", "confidence", "at_goal"]


def test_masks_and_boxes_lie_on_the_silhouettes(things, found, scene, views):
    silhouettes, shown = Sensor().silhouettes(things, CAMERAS[0]), detections(found, scene, views[0])
    assert [each.found for each in shown] == found
    for index, each in enumerate(shown):
        (left, top, right, bottom), true = each.box, silhouettes == index
        assert (each.mask & true).sum() > 0.5 * (each.mask | true).sum()
        assert each.mask[top:bottom, left:right].sum() == each.mask.sum()


def test_the_table_and_a_bins_wall_are_no_objects(recogniser, see, rng):
    wall = Thing(weigh("wall", box((0.45, 0.01, 0.1)), rng), from_pose((0.5, 0.2, 0, 0, 0, 0)))
    for points in (see(), see(wall), np.empty((0, 3), np.float32)):
        assert recogniser.find(scene_in_base(points)) == []


def test_an_owners_task_needs_a_whole_recogniser_of_its_own(tmp_path):
    def refusal():
        with pytest.raises(InputError) as error:
            recogniser_for("cups", CellConfig(), tmp_path)
        return str(error.value)

    assert "gazepick-sim train-objects" in refusal()
    own = shutil.copytree(SHIPPED, tmp_path / IN_BUNDLE)
    manifest = json.loads((own / "manifest.json").read_text())
    manifest["tasks"] = {"cups": {"objects": ["mug"]}}
    (own / "manifest.json").write_text(json.dumps(manifest))
    assert recogniser_for("cups", CellConfig(), tmp_path).roles.objects == ("mug",)
    (own / "pointnet.onnx").write_bytes(b"")
    assert "pointnet.onnx: damaged recogniser" in refusal()
    (own / "manifest.json").write_text(json.dumps(manifest | {"format": 2}))
    assert "has format 2" in refusal()
