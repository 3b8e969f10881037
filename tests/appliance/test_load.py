import numpy as np
import pytest

from appliance.geometry import from_pose, invert, rigid
from appliance.load import Load


@pytest.mark.parametrize(
    ("radius", "height", "grip_height", "width", "by_neck"),
    [
        pytest.param(0.05, 0.22, 0.2, 0.035, True, id="a flask's cap"),
        pytest.param(0.05, 0.22, 0.1, 0.06, False, id="its thin sides"),
        pytest.param(0.035, 0.22, 0.17, 0.062, False, id="a round bottle's body, high up"),
        pytest.param(0.04, 0.15, 0.14, 0.005, False, id="a tall mug's rim"),
        pytest.param(0.04, 0.06, 0.05, 0.04, False, id="a block"),
    ],
)
def test_only_a_grip_on_a_neck_counts_as_one(radius, height, grip_height, width, by_neck):
    assert Load(rigid(position=(0, 0, -grip_height)), radius, height).hangs_by_neck(width) is by_neck


def test_a_load_keeps_further_from_the_arm_the_more_it_can_swing_about_the_closing_axis():
    middle, along, aside = (
        Load(rigid(position=(x, y, -0.06)), 0.1, 0.12) for x, y in ((0, 0), (0.1, 0), (0, 0.1))
    )
    assert middle.doubt == along.doubt < aside.doubt - 0.05


def test_only_a_load_that_is_held_by_its_wall_and_aslant_is_apt_to_sag():
    def sag(off_axis, slant):
        return Load(invert(from_pose((off_axis, 0, 0.1, np.pi - np.radians(slant), 0, 0))), 0.07, 0.1).sag

    assert sag(0.04, 10) == sag(0.0, 45) == 0
    assert 0 < sag(0.04, 25) < sag(0.04, 45) < 0.004
