import numpy as np
import pytest

from appliance.geometry import angle_between, from_pose, invert, transform_points
from appliance.hand import ROBOTIQ_2F85 as HAND
from appliance.placing import PLACE_GAP, WRIST_HEIGHT, letting_go, lowest_wrist, most_lean


def level_hand(height, bearing):
    return from_pose([[0, 0, height, 0, 0, bearing]]) @ from_pose([-0.06, 0, 0, 0, np.pi / 2, 0])


@pytest.mark.parametrize("bearing", [0.0, 2.0, -1.0])
def test_a_load_leans_to_keep_the_wrist_off_the_table(bearing):
    object_from_tcp = level_hand(0.035, bearing)
    (place,) = letting_go(HAND, object_from_tcp, most_lean(0.08, 0.09), 0.08, 0.0)
    assert lowest_wrist(HAND, place[None])[0, 2] > WRIST_HEIGHT
    table_from_object = place @ invert(object_from_tcp[0])
    assert 0 < angle_between(table_from_object, np.eye(4)) < np.radians(5)
    rim = 0.045 * np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(12) * np.pi / 6])
    assert 0 < transform_points(table_from_object, rim)[:, 2].min() < 0.004


@pytest.mark.parametrize(("height", "support"), [(0.08, 0.0), (0.035, 0.03)])
def test_it_stays_upright_where_the_wrist_has_room(height, support):
    object_from_tcp = level_hand(height, 1.0)
    place = letting_go(HAND, object_from_tcp, most_lean(0.08, 0.09), 0.03, support)
    assert place == pytest.approx(from_pose([0, 0, support + PLACE_GAP, 0, 0, 0]) @ object_from_tcp)


def test_a_tall_bottle_hardly_leans():
    assert most_lean(0.03, 0.25) < np.radians(1.5)
