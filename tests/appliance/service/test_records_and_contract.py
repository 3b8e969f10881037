"""Records, archives, the stream and the API's description, with the planner that ships."""

import json
import shutil
import sqlite3
import threading
import zlib
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import httpx
import pytest
import schemathesis
import tomli
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from appliance import cli
from appliance.config import CellConfig, ServiceSettings
from appliance.cycle.ledger import Ledger
from appliance.cycle.orders import Order
from appliance.cycle.records import FILE, Records
from appliance.cycle.sight import Sight
from appliance.errors import InputError
from appliance.geometry import rigid
from appliance.hse3s.bundle import shipped_bundle
from appliance.inference.folder import MANIFEST
from appliance.plan import Reason
from appliance.planner import planner_for
from appliance.service.archives import records_in
from appliance.service.logs import LOG, log_event, logging_to
from examples.clear_table import clear_table
from tests.cell_support import eventually, plugged_in
from tests.service_support import OPERATOR, TOKENS, order, outcome, reset, served, status
from train_sim.cell.virtual_cell import VirtualCell
from train_sim.shapes.shape import Thing

WEBHOOK = "http://127.0.0.1:9/webhook-secret"


def gazepick(*arguments):
    return CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False).stdout


def write_config(path, config):
    path.write_text(tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)))
    return path


@pytest.fixture(scope="module")
def running(fallen_mug):
    with plugged_in(VirtualCell()) as cell:
        state = cell.config().service.state_directory
        service = ServiceSettings(state_directory=state, webhook=WEBHOOK)
        config = cell.config().model_copy(update={"service": service})
        with served(config, mugs=planner_for("mugs", config)) as (client, planner):
            cell.restock([fallen_mug])
            reset(client)
            with logging_to(state), client.appliance.news.listening(log_event):
                report = order(client, task="mugs", request_id="mug", dry_run=True).json()
            file = write_config(cell.directory / "cell.toml", config)
            yield SimpleNamespace(**locals())


def test_a_record_is_planned_again_exactly(line):
    replay = json.loads(gazepick("replay", "mug", "--config", line.file, "--json"))
    assert replay["identical"]
    assert (replay["replayed"]["pick"], replay["replayed_bundle"]) == (
        line.report["pick"],
        line.report["bundle"],
    )
    assert line.client.get("/history/1/sight").json()["answer"] == replay["replayed"]


def test_another_bundle_answers_for_itself(line, tmp_path):
    bundle = shutil.copytree(shipped_bundle("mugs").directory, tmp_path / "timid")
    manifest = json.loads((bundle / MANIFEST).read_text())
    manifest["schedule"]["grasp"][0]["threshold"] = manifest["schedule"]["outcome"]["threshold"] = 1.0
    (bundle / MANIFEST).write_text(json.dumps(manifest))
    lines = gazepick("replay", "mug", "--config", line.file, "--bundle", bundle).splitlines()
    assert lines[0] == "mug: different"
    assert lines[2].endswith("needs_help (no_good_grasp)")
    with pytest.raises(InputError, match="no cycle with the request_id 'never'"):
        gazepick("replay", "never", "--config", line.file)


def test_the_support_archive_replays_and_holds_no_secret(line, tmp_path):
    gazepick("support", "--config", line.file, "--out", tmp_path / "command.zip")
    (tmp_path / "link.zip").write_bytes(line.client.get("/support").content)
    for name in ("command.zip", "link.zip"):
        with ZipFile(tmp_path / name) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
            log = [json.loads(entry) for entry in archive.read(LOG).splitlines()]
        assert not [
            each
            for each in (TOKENS.controller, TOKENS.operator, "webhook-secret")
            if each.encode() in content
        ]
        assert ("cycle_ended", "mug") in [(entry["message"], entry.get("request_id")) for entry in log]
    assert gazepick("replay", "mug", "--archive", tmp_path / "link.zip").startswith("mug: identical")
    with pytest.raises(InputError, match="File exists"):
        gazepick("support", "--config", line.file, "--out", tmp_path / "link.zip")
    with pytest.raises(InputError, match="a support archive, not a backup"):
        gazepick("restore", tmp_path / "link.zip", "--config", tmp_path / "cell.toml")


def test_a_backup_is_made_beside_a_running_service_but_not_restored(line, tmp_path):
    gazepick("backup", "--config", line.file, "--out", tmp_path / "backup.zip")
    assert gazepick("replay", "mug", "--archive", tmp_path / "backup.zip").startswith("mug: identical")
    with pytest.raises(InputError, match="another gazepick is using"):
        gazepick("restore", tmp_path / "backup.zip", "--config", line.file)


@pytest.mark.parametrize(("since", "known"), [("worked on", "ab"), ("lost", "a"), ("damaged", "a")])
def test_a_restore_forgets_no_request_id(tmp_path, since, known):
    state = tmp_path / "state"
    file = write_config(tmp_path / "cell.toml", CellConfig(service=ServiceSettings(state_directory=state)))
    saved = file.read_text()
    with closing(Ledger(state, 10**6)) as ledger:
        ledger.begin(Order(task="mugs", request_id="a"))
        gazepick("backup", "--config", file, "--out", tmp_path / "backup.zip")
        ledger.begin(Order(task="mugs", request_id="b"))
    file.write_text("# edited")
    if since == "lost":
        shutil.rmtree(state)
    if since == "damaged":
        (state / FILE).write_text("not a database, but long enough to be read as one")
    gazepick("restore", tmp_path / "backup.zip", "--config", file)
    assert [path.read_text() for path in sorted(tmp_path.glob("cell.toml*"))] == [saved, "# edited"]
    with closing(Ledger(state, 10**6)) as ledger:
        assert "".join(record.order.request_id for record in ledger.records.latest(9)[::-1]) == known


def test_a_backup_of_format_1_still_opens_whole():
    """Users have such files. Never make this one anew: migrate it."""
    backup = Path(__file__).with_name("backup-format-1.zip")
    with records_in(backup) as path, closing(Records(path)) as records:
        assert records.find("first").report.status == "planned"
        assert (records.fault().cause, records.help().note) == ("stop_requested", "Infeed")
        sight = Sight.model_validate_json(zlib.decompress(records.pieces(1, "decision")[0].body))
    assert (
        json.loads(gazepick("replay", "--archive", backup, "--json"))["recorded"] == sight.answer.model_dump()
    )
    with ZipFile(backup) as archive:
        assert CellConfig.model_validate(tomli.loads(archive.read("cell.toml").decode())).robot.model == "ur5"


def test_an_archive_of_a_later_release_or_of_nothing_is_refused(tmp_path):
    with ZipFile(tmp_path / "later.zip", "w") as archive:
        archive.writestr("manifest.json", '{"kind": "backup", "format": 2}')
    (tmp_path / "text.zip").write_text("text")
    for name, complaint in (("later.zip", "format 2.*upgrade gazepick"), ("text.zip", "not a zip file")):
        with pytest.raises(InputError, match=complaint):
            gazepick("restore", tmp_path / name, "--config", tmp_path / "cell.toml")


def test_the_stream_tells_of_a_cycle_whose_client_hung_up(line):
    client, line.cell.pace, kinds = line.client, 0.02, []
    with client.stream("GET", "/events") as events:
        lines = events.iter_lines()
        assert next(lines) == "event: status"
        with pytest.raises(httpx.ReadTimeout):
            client.post("/pick_place", json={"task": "box"}, timeout=httpx.Timeout(120, read=0.3))
        line.cell.pace = None
        while "cycle_ended" not in kinds:
            if (text := next(lines)).startswith("event: cycle"):
                kinds.append(text.removeprefix("event: "))
        assert json.loads(next(lines).removeprefix("data: "))["status"] == "placed"
    assert kinds == ["cycle_started", "cycle_planned", "cycle_ended"]


def test_a_cycle_with_a_retry_is_planned_again_exactly(line):
    """The mug is moved away while the arm comes for it."""
    moved = Thing(line.fallen_mug.shape, rigid(position=(0.2, 0, 0)) @ line.fallen_mug.pose)
    line.cell.restock([line.fallen_mug])
    line.cell.when(lambda rig: rig.base_from_tcp[2, 3] < 0.2, lambda rig: rig.lay_out([moved]))
    report = order(line.client, task="mugs", request_id="again").json()
    assert report["misses"][:1] == ["grasp_missed"], report
    replays = gazepick("replay", "again", "--config", line.file, "--json").splitlines()
    assert len(replays) > 1
    assert all(json.loads(replay)["identical"] for replay in replays)


def test_stop_and_status_do_not_wait_for_the_disk(line):
    client = line.client
    with closing(sqlite3.connect(line.state / FILE)) as other:
        other.execute("BEGIN IMMEDIATE")  # no write gets through until this ends
        waiting = threading.Thread(target=order, args=(client,), kwargs={"request_id": "held up"})
        waiting.start()
        eventually(lambda: status(client)["state"] == "running")
        assert client.post("/stop").json()["fault"]["cause"] == "stop_requested"
    waiting.join()
    assert outcome(client.get("/pick_place/held up")) == ("failed", "stop_requested")


def test_the_example_controller_clears_a_table(line):
    line.cell.when(
        lambda rig: rig.tally.carried, lambda _: setattr(line.planner, "reason", Reason.EMPTY_TABLE)
    )
    assert clear_table(line.client, "box") == 1


def test_schemathesis_finds_no_server_error_and_no_surprise(line):
    schema = schemathesis.openapi.from_dict(line.client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.exclude(path="/events").get_all_operations()]
    assert len(operations) > 10
    for operation in operations:
        cases = st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=12, suppress_health_check=list(HealthCheck))
        @given(cases)
        def check(case):
            reset(line.client)  # 503 is the right answer of a cell in a fault
            answer = case.call(base_url=str(line.client.base_url), headers=OPERATOR, timeout=120)
            checks = schemathesis.checks
            case.validate_response(
                answer, checks=[checks.not_a_server_error, checks.response_schema_conformance]
            )

        check()
