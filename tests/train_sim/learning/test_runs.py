"""Repeating a run, killing one, and spreading one over processes. `torchrun` runs this file as a script."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from appliance.errors import InputError
from appliance.hse3s.schedule import Schedule
from train_sim.learning import learner, team
from train_sim.learning import train as training
from train_sim.learning.budget import Budget
from train_sim.learning.learner import Polish
from train_sim.learning.run import CHECKPOINT, Run
from train_sim.paper.presets import paper_task

SHORT_ROUNDS = {"_VISITS_A_ROUND": 4, "_LESSONS_A_ROUND": 2}


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    for name, value in SHORT_ROUNDS.items():
        monkeypatch.setattr(learner, name, value)


def small_run(seed=0):
    task = paper_task("blocks", "paper-scenes")
    position, *_, align, _ = (
        level.model_copy(update={"gaze": level.gaze.model_copy(update={"pixels": 8})})
        for level in task.schedule.levels
    )
    schedule = Schedule(grasp=(position,), held=(), outcome=align)
    return Run(task.model_copy(update={"schedule": schedule}), seed, "", preset="paper-scenes")


def weights(run):
    return torch.cat([each.flatten() for network in run.networks().values() for each in network.parameters()])


def test_the_seed_and_the_rounds_decide_all_on_any_number_of_cores(tmp_path, monkeypatch):
    def trained(seed, cores):
        monkeypatch.setattr(team, "CORES", cores)
        return weights(training.train(small_run(seed), tmp_path / f"{seed}-{cores}", Budget.of_rounds(2)))

    first = trained(seed=0, cores=1)
    assert torch.equal(first, trained(seed=0, cores=3))
    assert not torch.equal(first, weights(small_run()))
    events = EventAccumulator(str(tmp_path / "0-1" / "tensorboard")).Reload()
    logged = [event.value for event in events.Scalars("align/value")]
    assert logged == pytest.approx([row["align/value"] for row in Run.load(tmp_path / "0-1").curves])


def test_a_polish_moves_only_its_levels_and_by_its_pace(tmp_path):
    def moved(pace):
        run = training.train(
            small_run(), tmp_path / str(pace), Budget.of_rounds(2), None, Polish(pace, ("align",))
        )
        before, after = small_run().networks(), run.networks()
        return {name: (after[name].head.bias - before[name].head.bias).norm().item() for name in before}

    brisk, gentle = moved(1.0), moved(0.1)
    assert brisk["position"] == 0 < gentle["align"] < 0.2 * brisk["align"]
    with pytest.raises(InputError, match="no level is called 'aling': choose from position, align"):
        training.train(small_run(), tmp_path / "typo", Budget.of_rounds(1), None, Polish(levels=("aling",)))


def test_a_run_by_the_clock_is_killed_resumed_and_then_repeated_exactly(tmp_path, monkeypatch):
    def die_while_saving_again(file):
        if (tmp_path / "first" / CHECKPOINT).exists() and not isinstance(file, int):
            file.truncate(100)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training, "_SAVE_EVERY", 0.0)
        patch.setattr(os, "fsync", die_while_saving_again)
        training.train(small_run(), tmp_path / "first", Budget(minutes=60))
    survivor = Run.load(tmp_path / "first")
    first = training.train(small_run(), tmp_path / "first", Budget(minutes=2 * survivor.seconds / 60))
    assert len(first.curves) > len(survivor.curves) == 1

    second = training.train(
        small_run(), tmp_path / "second", Budget.repeating(tmp_path / "first", small_run())
    )
    assert torch.equal(weights(first), weights(second))
    with pytest.raises(InputError, match="another task or seed"):
        Budget.repeating(tmp_path / "first", small_run(seed=1))


def test_minutes_cut_a_budget_of_rounds_short(tmp_path):
    assert len(training.train(small_run(), tmp_path, Budget.of_rounds(1000, minutes=1e-6)).curves) == 1


def test_two_processes_learn_as_one_from_the_scenes_of_both(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    subprocess.run(
        [*torchrun, "--master-addr=127.0.0.1", f"--master-port={port}", __file__, tmp_path],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=600,
    )
    leader, follower = (Run.load(tmp_path / f"rank-{rank}") for rank in range(2))
    assert leader.curves[0]["align/action"] != follower.curves[0]["align/action"]
    assert torch.equal(weights(leader), weights(follower))
    assert torch.equal(weights(leader), weights(Run.load(tmp_path / "run")))
    assert not torch.equal(weights(leader), weights(small_run()))


if __name__ == "__main__":
    vars(learner).update(SHORT_ROUNDS)
    own = Path(sys.argv[1], f"rank-{os.environ['RANK']}")
    own.mkdir()
    training.train(small_run(), own.parent / "run", Budget.of_rounds(2)).save(own)
