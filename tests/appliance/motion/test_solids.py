import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from appliance.geometry import rigid
from appliance.motion.solids import are_apart, box, capsule, cylinder, distance_to, solid_at


def solid(rows):
    return solid_at(rows[None], 0)


def random_shape(rng):
    """A solid, and the same shape as an optimiser sees it: points of a core by three bounded parameters."""
    frame = rigid(Rotation.random(random_state=rng).as_matrix(), rng.uniform(-0.2, 0.2, 3))
    origin, axes = frame[:3, 3], frame[:3, :3]
    size = rng.uniform(0.01, (0.06, 0.06, 0.4))
    match rng.integers(3):
        case 0:
            return box((0, 0, 0), size, frame), lambda p: origin + axes @ (p * size), 0.0
        case 1:
            tip = origin + axes[:, 2] * size[2]
            return capsule(origin, tip, size[0]), lambda p: origin + p[2] * (tip - origin), size[0]

    def in_cylinder(p):  # the square, with its corners pulled in to the disc
        across = (2 * p[:2] - 1) / max(1.0, np.linalg.norm(2 * p[:2] - 1))
        return origin + axes @ (*(size[0] * across), p[2] * size[2])

    return cylinder(frame, size[0], size[2]), in_cylinder, 0.0


def test_solids_are_apart_by_what_an_optimiser_finds_and_no_more():
    rng = np.random.default_rng(0)
    apart = 0
    for _ in range(80):
        (a, in_a, ball_a), (b, in_b, ball_b) = random_shape(rng), random_shape(rng)

        def squared(p, in_a=in_a, in_b=in_b):
            return 1e4 * np.sum((in_a(p[:3]) - in_b(p[3:])) ** 2)

        nearest = minimize(squared, np.full(6, 0.5), bounds=[(0, 1)] * 6)
        distance = np.sqrt(nearest.fun / 1e4) - ball_a - ball_b
        assert not are_apart(solid(a), solid(b), max(distance, 0) + 1e-4)
        if distance > 0.005:
            assert are_apart(solid(a), solid(b), distance - 0.004)
            apart += 1
    assert 40 < apart < 80


def test_a_link_beside_a_large_wall_is_apart_by_its_true_distance():
    wall = solid(box((-3, 0.1, -3), (3, 0.2, 3)))
    link = solid(capsule((0.3, 0.03, 0.0), (0.7, 0.04, 0.1), 0.05))
    assert are_apart(link, wall, 0.0099)
    assert not are_apart(link, wall, 0.0101)


@pytest.mark.parametrize(
    ("point", "distance"), [((0, 0, 0.1), 0), ((0.3, 0.4, 0.1), 0.4), ((0.4, 0, 0.6), 0.5)]
)
def test_distance_to_a_cylinder(point, distance):
    found = distance_to(solid(cylinder(np.eye(4), 0.1, 0.2)), tuple(map(float, point)))
    assert found == pytest.approx(distance)
