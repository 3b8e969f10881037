import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

# As in a base install: importing any of these fails.
WITHOUT_EXTRAS = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "mujoco", "trimesh", "onnx", "train_sim", "export"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Missing())
from appliance.cli import main
main()
"""


def gazepick(*arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture
def cloud(tmp_path, see, fallen_mug):
    np.save(tmp_path / "mug.npy", see(fallen_mug))
    return tmp_path / "mug.npy"


def test_each_file_gets_a_line_and_a_bad_one_spoils_no_other(cloud, tmp_path):
    (tmp_path / "empty.ply").touch()
    options = "--task", "mugs", "--frame", "base", "--json", "--plot", tmp_path / "plan.png"
    result = gazepick("plan", *options, tmp_path / "empty.ply", cloud)
    bad, good = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert result.stderr == f"error: {tmp_path / 'empty.ply'}: the file is empty\n"
    assert list(bad) == list(good) == ["file", "status", "reason", "pick", "place", "timings_ms"]
    assert (bad["status"], good["status"], good["reason"]) == ("error", "ok", None)
    assert good["pick"]["pose"][:3] == pytest.approx((0.5, -0.08, 0.06), abs=0.09)
    assert 0.5 <= good["place"]["value"] <= 1
    assert np.asarray(Image.open(tmp_path / "plan-2.png")).std() > 20


def test_objects_are_listed_when_asked_for(cloud, fallen_mug, tmp_path):
    options = "--task", "mugs", "--frame", "base", "--json", "--objects", "--plot", tmp_path / "plan.png"
    (mug,) = json.loads(gazepick("plan", *options, cloud).stdout)["objects"]
    assert (mug["id"], mug["class"], mug["at_goal"]) == (1, "mug", False)
    assert mug["pose"][:3] == pytest.approx(fallen_mug.pose[:3, 3], abs=0.006)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--task", "cups"], "unknown task 'cups': choose from"),
        (["--task", "mugs", "--bundle", "nowhere"], "no bundle here"),
        (["--task", "mugs", "--frame", "base", "--pick-region", "tray"], "unknown region 'tray'"),
    ],
)
def test_bad_options_get_one_line(cloud, options, cause):
    result = gazepick("plan", *options, cloud)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_a_plot_never_overwrites_its_depth_image(tmp_path):
    depth = tmp_path / "depth.png"
    depth.write_bytes(b"precious")
    assert "would overwrite" in gazepick("plan", "--task", "mugs", "--plot", depth, depth).stderr
    assert depth.read_bytes() == b"precious"
