"""From an operator's corrections in the virtual cell to a bundle that the same cell takes up."""

import json
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from appliance.config import SearchSettings
from appliance.cycle.cell import Cell
from appliance.errors import InputError
from appliance.geometry import from_pose
from appliance.hse3s.bundle import load_bundle, shipped_bundle
from appliance.planner import planner_for
from tests.cell_support import box, plugged_in
from tests.service_support import OPERATOR, listening, order, outcome, reset
from train_sim.adaptation import adapt, comparing
from train_sim.adaptation.harvest import harvest
from train_sim.adaptation.scripted_operator import correct
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.cli import app
from train_sim.evaluate import run_episode
from train_sim.shapes.shape import Thing
from train_sim.task_file import load_task
from train_sim.tasks import Stock

SMALL = ["--rounds", "2", "--expert-scenes", "2", "--standard-scenes", "2"]


def test_records_become_a_bundle_that_the_cell_takes_up(mug, monkeypatch):
    monkeypatch.setattr(adapt, "LEAST_ATTEMPTS", 2)
    monkeypatch.setattr(  # in this process, which is quicker for so few
        comparing, "with_floating_hand", lambda setup, count: [run_episode(setup, n) for n in range(count)]
    )
    boxes = load_task("mugs").model_copy(update={"objects": Stock(kinds=("block",), count=(1, 1))})
    with plugged_in(VirtualCell()) as cell:
        config = cell.config().model_copy(update={"search": SearchSettings(open_topped=())})
        state = config.service.state_directory
        out = state / "bundles" / "new"
        command = ["adapt", "--task", "mugs", "--records", str(state), "--out", str(out), *SMALL]
        with (
            closing(Cell(config, {"mugs": planner_for("mugs", config)})) as appliance,
            listening(appliance) as client,
        ):
            client.headers.update(OPERATOR)

            def ask(name, *things):
                if things:
                    cell.restock(list(things))
                reset(client)
                return outcome(order(client, task="mugs", request_id=name))[0]

            standing = Thing(mug, from_pose((0.5, -0.1, 0, 0, 0, 0)))
            assert ask("a", standing) == "placed"
            with pytest.raises(InputError, match="too few to learn from"):
                CliRunner().invoke(app, command, catch_exceptions=False)
            assert ask("b", standing) == "placed"
            assert client.put("/history/2/disputed", json={}).is_success
            assert ask("e", box((0.12, 0.04, 0.03))) == "needs_help"  # a cycle named "c" is held back
            assert correct(
                client, boxes, cell.call(lambda rig: rig.world.things), None, np.random.default_rng(0)
            )
            assert ask("f") == "placed"

            learned = harvest(appliance.records, "mugs").learned
            assert [row.labels[0, 0] for row in learned.attempts] == [0, 1]  # the newest first
            assert np.abs(learned.attempts[1].labels[0, 2:]).max() < 1.5  # it was seen to end at its spot
            result = CliRunner().invoke(app, command, catch_exceptions=False)
            assert "1 corrections and 2 attempts" in result.output and "standard scenes" in result.output

            new, old = load_bundle(out), shipped_bundle("mugs")
            assert new.manifest.corrections == 1 and new.manifest.comparison.standard_scenes.cases == 2
            assert new.networks.keys() - old.networks.keys() == {"model"}
            assert not np.allclose(new.references["base"].answers, old.references["base"].answers, atol=1e-3)
            assert str(state) not in json.dumps(new.manifest.model_dump(mode="json"))

            taken = client.put("/bundles/mugs", json={"name": "new"}).raise_for_status().json()
            cell.restock([standing])
            report = order(client, task="mugs", dry_run=True).json()
            assert (report["status"], report["bundle"]) == ("planned", taken["fingerprint"])
            with pytest.raises(InputError, match="exists"):
                CliRunner().invoke(app, command, catch_exceptions=False)
