import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.geometry import from_pose, transform_points
from appliance.perception.scene import scene_in_base
from appliance.zones import Zone, is_unchanged, upright_box
from tests.appliance.cycle.evidence_survey import looks_at, scene_of
from tests.cell_support import box

SIDES = st.floats(0.02, 0.2)


@given(st.tuples(SIDES, SIDES, SIDES), st.floats(-np.pi, np.pi), st.floats(-0.05, 0.05))
def test_a_zone_is_the_box_of_its_points_however_they_and_the_table_are_turned(size, yaw, slope):
    inside = np.random.default_rng(0).uniform(-0.5, 0.5, (1400, 3)) * size
    points = transform_points(from_pose((0.5, 0.1, 0.1, 0, 0, yaw)), inside)
    assert np.prod(upright_box(points)[1]) == pytest.approx(np.prod(size), rel=0.15)
    world_from_table = from_pose((0, 0, 0.01, slope, 0, 0))
    zone = Zone.around(points, world_from_table)
    assert zone.contains(points, world_from_table).all()
    assert not zone.contains(points + np.array([0, 0, size[2] + 0.02]), world_from_table).any()


def test_a_zone_notices_its_object_moved_joined_or_gone(see):
    first = scene_in_base(see(box()))
    zone = Zone.around(first.starts, first.world_from_table)
    scenes = {
        "same": [box(), box(at=(0.5, 0.15, 0))],
        "nudged": [box(at=(0.5, -0.09, 0))],
        "joined": [box(), box(at=(0.5, -0.055, 0))],
        "gone": [box(at=(0.5, 0.15, 0))],
    }
    seen = {name: scene_in_base(see(*things)) for name, things in scenes.items()}
    assert [name for name in seen if is_unchanged(first.fine.points, seen[name], zone)] == ["same"]
    assert [name for name in seen if not zone.is_filled(seen[name])] == ["gone"]


def test_the_noise_of_another_look_is_no_change(rng):
    first, *others = (scene_of(looks_at([box((0.12, 0.04, 0.03))], rng)) for _ in range(11))
    zone = Zone.around(first.starts, first.world_from_table)
    assert sum(is_unchanged(first.fine.points, each, zone) for each in others) >= 9
