from dataclasses import replace

import pytest

from appliance.cycle.change import Sighting, is_unchanged
from appliance.geometry import transform_points
from appliance.zones import Zone
from tests.appliance.cycle.evidence_survey import looks_at, scene_of
from tests.cell_support import box

SIZE = (0.12, 0.04, 0.03)


def compared(looks_before, looks_now):
    first, second = scene_of(looks_before), scene_of(looks_now)
    before, now = (
        Sighting(transform_points(scene.world_from_table, scene.fine.points), looks)
        for scene, looks in ((first, looks_before), (second, looks_now))
    )
    zone = Zone.around(first.starts, first.world_from_table)
    return is_unchanged(zone, before, now, second.world_from_table)


@pytest.mark.parametrize(
    "things",
    [
        [box(SIZE, at=(0.507, -0.1, 0))],
        [box(SIZE, at=(0.5, -0.09, 0))],
        [box(SIZE), box(SIZE, at=(0.5, -0.055, 0))],
        [box(SIZE, at=(0.5, 0.15, 0))],
    ],
    ids=["slid", "nudged", "joined", "gone"],
)
def test_a_change_is_noticed(things, rng):
    assert not compared(looks_at([box(SIZE)], rng), looks_at(things, rng))


def test_noise_and_a_distant_newcomer_are_no_change(rng):
    first = looks_at([box(SIZE)], rng)
    assert all(compared(first, looks_at([box(SIZE), box(at=(0.5, 0.15, 0))], rng)) for _ in range(10))


def with_hole(look):
    """Without depth on the middle third of the box."""
    depth = look.view.image.depth.copy()
    x, y, _ = look.view.points().T
    depth[depth > 0] *= (abs(x - 0.5) > 0.02) | (abs(y + 0.1) > 0.03)
    return replace(look, view=replace(look.view, image=replace(look.view.image, depth=depth)))


def test_a_hole_in_the_depth_of_either_is_no_change(rng):
    whole, holed = looks_at([box(SIZE)], rng), [with_hole(look) for look in looks_at([box(SIZE)], rng)]
    assert compared(holed, whole) and compared(whole, holed)
