import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.geometry import from_pose, invert, rigid, transform_points
from appliance.perception.depth import View
from appliance.perception.scene import scene_in_base, scene_in_view
from appliance.perception.voxels import TILE_RADIUS, thin, tile
from train_sim.sensor import Sensor, cameras_around
from train_sim.shapes.families import weigh
from train_sim.shapes.shape import Thing
from train_sim.shapes.solids import box, ring, stack


@given(st.integers(0, 1000), st.integers(0, 400))
def test_thinning_gives_the_mean_of_each_voxel(seed, count):
    points = np.random.default_rng(seed).normal(0, 0.02, (count, 3)).astype(np.float32)
    voxels = np.floor(points.astype(float) / 0.01)
    expected = [points[(voxels == voxel).all(axis=1)].mean(axis=0) for voxel in np.unique(voxels, axis=0)]
    thinned = thin(points, 0.01)
    assert len(thinned) == len(expected)
    assert all(np.abs(thinned - mean).sum(axis=1).min() < 1e-6 for mean in expected)


def test_tiles_hold_every_point_within_their_radius(rng):
    points = rng.normal(0, 0.1, (3000, 3)).astype(np.float32)
    tiles = tile(points)
    assert sorted(map(tuple, tiles.points)) == sorted(map(tuple, points))
    centres = np.repeat(tiles.centres, np.diff(tiles.starts), axis=0)
    assert np.linalg.norm(tiles.points - centres, axis=1).max() <= TILE_RADIUS + 1e-6


def test_a_table_that_is_a_little_off_is_found_and_dropped(see, fallen_mug):
    off = from_pose([0, 0, 0.006, 0.005, 0.008, 0])
    scene = scene_in_base(transform_points(off, see(fallen_mug)))
    corners = np.array([(0.25, -0.25, 0), (0.75, 0.25, 0), (0.25, 0.25, 0)])
    assert np.abs(transform_points(invert(off) @ scene.world_from_table, corners)[:, 2]).max() < 0.002
    from_mug = np.linalg.norm(scene.inside - fallen_mug.centre, axis=1)
    assert np.mean(from_mug < fallen_mug.shape.radius + 0.01) > 0.98


def test_a_thin_coaster_outlives_the_table(see, rng):
    coaster = weigh("coaster", stack([ring(0.04, 0.0), ring(0.04, 0.005)]), rng)
    scene = scene_in_base(see(Thing(coaster, rigid(position=(0.45, 0.1, 0)))))
    on_coaster = np.hypot(*(scene.tops[:, :2] - (0.45, 0.1)).T) < 0.045
    assert on_coaster.sum() > 35  # of its 50 cells
    assert scene.room[scene.cells_under(np.array([(0.45, 0.1, 0)]))] <= 0


def test_there_is_no_room_where_the_table_was_not_seen(see):
    points = see()
    scene = scene_in_base(points[np.hypot(*(points[:, :2] - (0.4, 0.0)).T) > 0.06])
    unseen, beside, clear = scene.room[scene.cells_under(np.array([(0.4, 0, 0), (0.49, 0, 0), (0.63, 0, 0)]))]
    assert unseen <= 0
    assert beside == pytest.approx(0.03, abs=0.012)
    assert clear > 0.1


def test_in_the_cameras_frame_the_table_wins_over_a_wall(mug, rng):
    (camera,) = cameras_around([0.0], np.radians(30))
    wall = Thing(weigh("wall", box((0.02, 1.5, 0.8)), rng), rigid(position=(0.1, 0, 0)))
    image = Sensor(scale=0.5).capture([Thing(mug, rigid(position=(0.5, 0.03, 0))), wall], camera, rng)
    base_from_table = camera @ scene_in_view(View(image, np.eye(4)).points()).world_from_table
    assert base_from_table[2, 2] > np.cos(np.radians(0.5))
    assert base_from_table[:3, 3] == pytest.approx((0.5, 0.03, 0), abs=0.1)


@pytest.mark.parametrize("points", [np.zeros((0, 3)), np.full((500, 3), np.nan), np.ones((500, 3))])
def test_clouds_without_a_table_say_so(points):
    assert not scene_in_base(points).table_found
    assert not scene_in_view(points).table_found


def test_a_cloud_with_y_and_z_flipped_gives_the_same_scene(fallen_mug, rng):
    (camera,) = cameras_around([1.2])
    points = View(Sensor(scale=0.4).capture([fallen_mug], camera, rng), np.eye(4)).points()
    plain, flipped = scene_in_view(points), scene_in_view(points * np.float32([1, -1, -1]))
    assert flipped.fine.points == pytest.approx(plain.fine.points, abs=1e-6)
