import pytest

from appliance.config import CellConfig
from appliance.cycle.look import cloud_of
from tests.appliance.cycle.evidence_survey import looks_at
from tests.cell_support import box

CONFIG = CellConfig()


def top_of(cloud):
    return cloud[CONFIG.workspace.over(cloud), 2].max()


def test_what_the_images_cut_off_is_solid_up_to_the_clear_height(rng):
    looks = looks_at([box((0.04, 0.04, 0.27), (0.72, 0.22, 0.0))], rng)
    assert max(top_of(look.view.points()) for look in looks) < 0.24
    assert top_of(cloud_of(looks, CONFIG)) == pytest.approx(CONFIG.robot.clear_height, abs=0.004)


def test_what_they_show_whole_stays_as_it_is(rng):
    looks = looks_at([box((0.04, 0.04, 0.2), (0.5, 0.0, 0.0))], rng)
    assert top_of(cloud_of(looks, CONFIG)) == pytest.approx(0.2, abs=0.005)
