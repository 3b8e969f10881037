"""Taking up a bundle, refusing one, and going back."""

import json
import shutil
from contextlib import closing, contextmanager

import pytest
import tomli_w

from appliance.config import read_cell
from appliance.cycle.cell import Cell
from appliance.cycle.replay import replay
from appliance.hse3s.bundle import fingerprint, shipped_bundle
from appliance.hse3s.comparison import Tally
from appliance.planner import planner_for
from appliance.service.archives import restore, write_backup
from tests.cell_support import box, plugged_in
from tests.service_support import CONTROLLER, OPERATOR, listening, order, refusal, reset
from train_sim.cell.virtual_cell import VirtualCell

SHIPPED = shipped_bundle("grasp")
FIRST = fingerprint(SHIPPED.manifest)


def offer(state, name, parent=FIRST, after=95):
    folder = shutil.copytree(SHIPPED.directory, state / "bundles" / name)
    none = {"cases": 0, "before": 0, "after": 0, "differing": 0}
    comparison = {
        "parent": parent,
        "standard_scenes": {"cases": 100, "before": 95, "after": after, "differing": 99 - after},
        "held_back_corrections": none,
        "held_back_attempts": none,
    }
    manifest = json.loads((folder / "manifest.json").read_text()) | {"format": 2, "comparison": comparison}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@contextmanager
def started(file):
    config = read_cell(file)
    with closing(Cell(config, {"grasp": planner_for("grasp", config)})) as cell, listening(cell) as client:
        client.headers.update(OPERATOR)
        yield client


def in_force(client):
    return client.get("/bundles").json()["tasks"]["grasp"]["fingerprint"]


def test_a_bundle_is_taken_up_only_if_it_is_no_worse_and_stays_until_the_cell_goes_back(tmp_path):
    with plugged_in(VirtualCell()) as cell:
        config, file = cell.config(), tmp_path / "cell.toml"
        file.write_text(tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))
        state = config.service.state_directory
        offer(state, "worse", after=80)
        offer(state, "stranger", parent="0123456789ab")
        (offer(state, "damaged") / "roll.onnx").write_bytes(b"")
        better = offer(state, "better", after=96)
        with started(file) as client:

            def take_up(name, headers=OPERATOR):
                return client.put("/bundles/grasp", json={"name": name}, headers=headers)

            assert refusal(take_up("better", CONTROLLER)) == (403, "operator_only")
            assert refusal(take_up("worse")) == (409, "worse_bundle")
            assert "standard scenes: 95 of 100 before, 80 after" in take_up("worse").json()["detail"]
            for name in ("stranger", "damaged", "missing", "../bundles/better"):
                assert refusal(take_up(name)) == (422, "bad_bundle")
            assert refusal(client.post("/bundles/grasp/revert")) == (409, "no_earlier_bundle")
            assert in_force(client) == FIRST

            new = take_up("better").json()["fingerprint"]
            assert new != FIRST and take_up("better").json()["fingerprint"] == new
            shutil.rmtree(better)
            cell.restock([box()])
            reset(client)
            assert order(client, task="grasp", dry_run=True).json()["bundle"] == new
            (again, *_) = replay(client.appliance.records, None, None)
            assert again.identical and again.replayed_bundle == new

        with (tmp_path / "backup.zip").open("wb") as out:
            write_backup(out, file)
        shutil.rmtree(state)
        restore(tmp_path / "backup.zip", file)
        with started(file) as client:
            assert in_force(client) == new
            assert client.post("/bundles/grasp/revert").json()["fingerprint"] == FIRST
        assert read_cell(file).search.bundles == {}


@pytest.mark.parametrize(
    ("lost", "gained", "is_worse"),
    [(0, 0, False), (3, 0, False), (12, 9, False), (5, 0, True), (24, 9, True)],
)
def test_worse_is_a_loss_that_matters_and_is_no_chance(lost, gained, is_worse):
    same = [True] * (300 - lost - gained)
    tally = Tally.of([True] * lost + [False] * gained + same, [False] * lost + [True] * gained + same)
    assert tally.is_worse == is_worse
