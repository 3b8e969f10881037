import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from appliance.geometry import (
    aim_z,
    angle_between,
    from_pose,
    interpolate,
    invert,
    to_pose,
    transform_points,
    turn_about_z,
    unit,
)

transforms = st.lists(st.floats(-3, 3), min_size=6, max_size=6).map(from_pose)
vectors = st.lists(st.floats(-1, 1), min_size=3, max_size=3).filter(lambda v: np.linalg.norm(v) > 1e-3)


@given(transforms)
def test_inverse_and_pose_round_trips(a_from_b):
    assert_allclose(invert(a_from_b), np.linalg.inv(a_from_b), atol=1e-9)
    assert_allclose(from_pose(to_pose(a_from_b)), a_from_b, atol=1e-9)


@given(transforms, transforms, vectors)
def test_points_follow_the_product(a_from_b, b_from_c, point):
    points = np.array([point])
    assert_allclose(
        transform_points(a_from_b @ b_from_c, points),
        transform_points(a_from_b, transform_points(b_from_c, points)),
        atol=1e-9,
    )


@given(vectors)
def test_aim_is_the_least_rotation(direction):
    aimed = aim_z(direction)
    assert_allclose(aimed[:3, 2], unit(direction), atol=1e-9)
    assert_allclose(angle_between(np.eye(4), aimed), np.arccos(unit(direction)[2]), atol=1e-6)


@given(st.floats(-7, 7))
def test_turn_agrees_with_scipy(angle):
    assert_allclose(turn_about_z(angle)[:3, :3], Rotation.from_euler("z", angle).as_matrix(), atol=1e-12)


@given(transforms, transforms)
def test_interpolation_is_even_and_meets_both_ends(start, end):
    first, middle, last = interpolate(start, end, [0, 0.5, 1])
    assert_allclose([first, last], [start, end], atol=1e-7)
    assert_allclose(angle_between(start, middle), angle_between(start, end) / 2, atol=1e-6)
