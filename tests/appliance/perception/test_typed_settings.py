from pathlib import Path

import pytest

from appliance.config import CellConfig
from appliance.errors import InputError
from appliance.settings import read_toml

EXAMPLE = Path(__file__).parents[3] / "firmware_config" / "cell.toml"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_cell_saved_on_windows_is_the_same_cell(tmp_path, encoding):
    (tmp_path / "cell.toml").write_text(EXAMPLE.read_text() + "# 5°\n", encoding, newline="\r\n")
    assert read_toml(tmp_path / "cell.toml", CellConfig) == read_toml(EXAMPLE, CellConfig)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[arm]\nadress = 'x'", r"arm.adress: unknown key \(did you mean arm.address\?"),
        ("[arm]\ndrop_pose = []", r"did you mean drop_pose\?"),
        ("[robot]\nclear_height = 280", "robot.clear_height: 280 .* not millimetres"),
        ("drop_pose = [0.3, 0.4, 0.2, 180, 0, 0]", "drop_pose.3: 180 .* not degrees"),
        ("\n# 5°", "line 2 is not UTF-8"),
    ],
)
def test_a_mistake_comes_with_its_remedy(tmp_path, text, complaint):
    (tmp_path / "cell.toml").write_text(text, "cp1252")
    with pytest.raises(InputError, match=complaint):
        read_toml(tmp_path / "cell.toml", CellConfig)
