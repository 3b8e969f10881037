from appliance.cycle.census import Census
from appliance.perception.scene import scene_in_base
from appliance.perception.table import WORKSPACE
from tests.cell_support import box


def test_it_lacks_what_was_counted_or_now_lies_outside_but_not_what_always_lay_there(see):
    inside, post, rolled = box(), *(box(at=(WORKSPACE.max[0] + 0.1, y, 0)) for y in (-0.1, 0.1))
    census = Census()
    census.take(scene_in_base(see(inside, post)), 1, had_mishap=True)
    moved = scene_in_base(see(box(at=(0.4, 0.1, 0)), post))
    assert (census.lacks_one(moved, 1), census.lacks_one(moved, 0)) == (False, True)
    assert census.lacks_one(scene_in_base(see(inside, post, rolled)), 1)


def test_without_a_mishap_only_the_count_matters(see):
    census, later = Census(), scene_in_base(see(box(), box(at=(WORKSPACE.max[0] + 0.1, 0.1, 0))))
    census.take(scene_in_base(see(box())), 1, had_mishap=False)
    assert (census.lacks_one(later, 1), census.lacks_one(later, 0)) == (False, True)
