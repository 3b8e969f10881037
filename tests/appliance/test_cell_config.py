import subprocess
import sys
from pathlib import Path

import pytest

from appliance.config import CellConfig
from appliance.errors import InputError
from appliance.faults import Cause
from appliance.settings import Settings, read_toml

ROOT = Path(__file__).parents[2]


def test_the_example_states_the_defaults_and_names_no_robot():
    example = read_toml(ROOT / "firmware_config" / "cell.toml", CellConfig)
    assert example == CellConfig()
    assert (example.arm.address, example.service.host) == (None, "127.0.0.1")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("version = 2", "version"),
        ("[arm]\nadress = 'x'", "arm.adress"),
        ("[speeds]\nstraight = 250", "speeds.straight"),
        ("[gripper]\nopen_count = 240", "open_count must be below"),
        ("[regions]\nfar = { min = [2, 2, 0], max = [3, 3, 1] }", "regions.far lies outside"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, complaint):
    (tmp_path / "cell.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_toml(tmp_path / "cell.toml", CellConfig)


@pytest.mark.parametrize(
    ("keys", "neck_force"), [("", 1.0), ("force = 0.1", 0.1), ("force = 0.1\nneck_force = 0.6", 0.6)]
)
def test_a_file_that_gives_only_a_force_never_gets_a_harder_grip(tmp_path, keys, neck_force):
    (tmp_path / "cell.toml").write_text(f"[gripper]\n{keys}")
    assert read_toml(tmp_path / "cell.toml", CellConfig).gripper.neck_force == neck_force


def test_reading_it_loads_no_driver_and_no_server():
    probe = (
        "import sys, appliance.config; print({'rtde_control', 'pyrealsense2', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_the_manual_has_every_key_and_every_cause():
    config = CellConfig()
    tables = [
        table for name, table in config if isinstance(table, Settings) and name not in ("workspace", "hand")
    ]
    keys = {key for table in tables for key, _ in table}
    configuration, faults = ((ROOT / "docs" / name).read_text() for name in ("configuration.md", "faults.md"))
    assert not {key for key in keys if f"`{key}`" not in configuration}
    for cause in Cause:
        assert any(f"`{cause.value}`" in row and cause.remedy in row for row in faults.splitlines()), cause
