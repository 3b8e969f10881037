import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from appliance.geometry import from_pose, transform_points
from appliance.perception.scene import scene_in_base
from appliance.zones import Zone, upright_box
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


def test_a_zone_is_filled_until_its_object_has_gone(see):
    first = scene_in_base(see(box()))
    zone = Zone.around(first.starts, first.world_from_table)
    assert zone.is_filled(scene_in_base(see(box(at=(0.5, -0.09, 0)))))
    assert not zone.is_filled(scene_in_base(see(box(at=(0.5, 0.15, 0)))))
