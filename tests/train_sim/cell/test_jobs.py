from tests.cell_support import box
from train_sim.cell.jobs import finished, run_jobs, summarise
from train_sim.physics import World
from train_sim.task_file import load_task

SIZE = (0.05, 0.05, 0.03)


def test_only_blocks_that_rest_on_each_other_are_a_tower():
    world = World([box(SIZE, at) for at in ((0.5, 0, 0), (0.55, 0, 0), (0.5, 0, 0.03), (0.5, 0.2, 0))])
    world.settle()
    assert finished(load_task("blocks"), world) == {0, 2}


def test_a_tower_is_built_through_a_real_service():
    summary = summarise(list(run_jobs(load_task("blocks"), [1], seed=0, height=2, meshes=None)))
    assert (summary["success"], summary["picks_of_finished"], summary["contacts"]) == (1, 0, 0)
