"""The calibration's file, and all that reads it."""

import json
import subprocess
import sys

import pytest

from appliance.calibration.result import FILE, Calibration
from appliance.config import read_cell
from appliance.doctor.planning import check_calibration
from appliance.errors import InputError
from appliance.service.archives import new_file, restore, write_backup

FORMAT_1 = """{"format": 1, "made": "2027-01-02T10:00:00Z", "camera_serial": "7", "inverse_depth_bias": 0.01,
"camera_pose": [0.09, -0.02, 0.03, 0.2, 0.2, 1.56],
"tables": [{"camera": [0.45, 0.39, 0.39], "table": [0, 0, 0.001, 0, 0, 0]}],
"quality": {"views": 30, "sideways_error": 0.0004, "depth_error": 0.0003, "position_spread": 0.0003,
"angle_spread": 0.0005, "print_scale": [1, 1]}}"""
BY_HAND = "[robot]\ncamera_pose = [0.08, 0, 0.02, 0.2, 0.2, 1.5]\n"


@pytest.fixture
def settings(tmp_path):
    (path := tmp_path / "cell.toml").write_text(f"[service]\nstate_directory = '{tmp_path}'\n")
    return path


def test_a_calibration_takes_the_place_of_a_pose_set_by_hand(settings):
    assert check_calibration(read_cell(settings)).status == "failed"
    settings.write_text(settings.read_text() + BY_HAND)
    assert read_cell(settings).robot.is_calibrated
    assert check_calibration(read_cell(settings)).status == "warning"
    settings.with_name(FILE).write_text(FORMAT_1)
    assert read_cell(settings).robot.camera_pose == (0.09, -0.02, 0.03, 0.2, 0.2, 1.56)
    assert check_calibration(read_cell(settings)).status == "ok"


@pytest.mark.parametrize(
    ("text", "complaint"), [(FORMAT_1[:90], "damaged"), ("[]", "damaged"), ('{"format": 2}', "upgrade")]
)
def test_a_file_that_cannot_be_used_is_named(settings, text, complaint):
    settings.with_name(FILE).write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_cell(settings)


def test_a_backup_brings_it_back_and_keeps_the_one_that_was_there(settings, tmp_path):
    settings.with_name(FILE).write_text(FORMAT_1)
    before = Calibration.read(tmp_path)
    with new_file(backup := tmp_path / "backup.zip") as out:
        write_backup(out, settings)
    before.model_copy(update={"camera_serial": "8"}).write(tmp_path)
    restore(backup, settings)
    assert Calibration.read(tmp_path) == before
    assert json.loads(next(tmp_path.glob(f"{FILE}.before-*")).read_text())["camera_serial"] == "8"


def test_serving_does_not_load_opencv():
    probe = "import sys, appliance.cli, appliance.service.serve; print('cv2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "False"
