import numpy as np
import pytest
from pydantic import ValidationError

from appliance.hand import ROBOTIQ_2F85
from appliance.motion.settings import RobotSettings


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"home": (0, -90, -90, -90, 90, 0)}, "give radians, not degrees"),
        ({"home": (2.5, -1.2, -1.6, -1.9, 1.57, 0)}, "base joint at 2.5"),
        ({"joint_min": (-6.28,) * 6, "joint_max": (6.28,) * 6}, "cables wind"),
        ({"model": "ur10"}, "'ur5' or 'ur5e'"),
        ({"bracket": 5}, "bracket"),
    ],
)
def test_bad_settings_name_their_cause(values, cause):
    with pytest.raises(ValidationError, match=cause):
        RobotSettings(**values)


def test_the_bracket_lengthens_the_tool():
    flange_from_tcp = RobotSettings(bracket=0.01).flange_from_tcp(ROBOTIQ_2F85)
    np.testing.assert_allclose(flange_from_tcp[:3], np.column_stack([np.eye(3), (0, 0, 0.1516)]))
