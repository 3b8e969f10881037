import pytest
import torch

from appliance.errors import InputError
from appliance.hse3s.bundle import shipped_bundle
from train_sim.learning.inheritance import weights_from
from train_sim.learning.run import Run
from train_sim.task_file import load_task


def test_a_run_starts_with_a_shipped_bundles_answers():
    bundle, run = shipped_bundle("blocks"), Run(load_task("blocks"), 0, "")
    run.inherit(weights_from("blocks"))
    for name, network in run.networks().items():
        maps, state, answers = bundle.references[name]
        inherited = network(torch.tensor(maps), torch.tensor(state)).detach().numpy()
        assert inherited == pytest.approx(answers, abs=0.05)


def test_a_level_inherits_what_fits_from_its_namesake():
    run, theirs = Run(load_task("grasp"), 0, ""), weights_from(str(shipped_bundle("mugs").directory))
    run.inherit(theirs)
    ours = run.networks()["up"].state_dict()  # its gaze has fewer pixels
    assert torch.equal(ours["trunk.1.patch.weight"], theirs["up"]["trunk.1.patch.weight"])
    assert ours["from_gaze.weight"].shape != theirs["up"]["from_gaze.weight"].shape


def test_a_level_without_a_namesake_inherits_from_one_with_its_gaze():
    task, theirs = load_task("blocks"), weights_from("blocks")
    renamed = task.schedule.outcome.model_copy(update={"name": "verdict"})
    run = Run(
        task.model_copy(update={"schedule": task.schedule.model_copy(update={"outcome": renamed})}), 0, ""
    )
    run.inherit(theirs)
    assert torch.equal(
        run.students["verdict"]["network"]["from_gaze.weight"], theirs["align"]["from_gaze.weight"]
    )


def test_other_sources_are_refused_with_the_choices(tmp_path):
    with pytest.raises(InputError, match=r"nothing to start from.*blocks, bottles"):
        weights_from(str(tmp_path))
