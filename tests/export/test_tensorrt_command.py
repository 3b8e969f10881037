import logging
import os
import subprocess
import sys

from typer.testing import CliRunner

from appliance.hse3s.bundle import shipped_bundle
from appliance.objects.stored import NETWORKS
from export.cli import app
from tests.appliance.inference.fake_gpu import RTX_NOTICES, install_device, install_tensorrt

pytestmark = RTX_NOTICES


def test_it_builds_every_engine_once_and_shows_progress(monkeypatch, tmp_path, caplog):
    trt, bundle = install_tensorrt(monkeypatch, install_device(monkeypatch)), shipped_bundle("mugs")
    count = len(bundle.networks)
    caplog.set_level(logging.INFO)
    for _ in range(2):
        arguments = ["tensorrt", str(bundle.directory), "--engine-directory", str(tmp_path)]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.stdout.startswith(f"The engines for mugs are in {tmp_path}.")
        assert f"The engines for objects are in {tmp_path}." in result.stdout
    assert trt.builds == len(list(tmp_path.glob("*/*.engine"))) == count + len(NETWORKS)
    assert caplog.text.count(f"Building engine {count} of {count} (mugs, outcome)") == 1


def test_a_base_install_without_a_gpu_says_so_in_one_line():
    script = """
import sys
from train_sim.cli import EXTRAS
assert not set(EXTRAS) & set(sys.modules)

class BaseInstall:
    def find_spec(name, *_):
        if name in EXTRAS:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, BaseInstall)
from export.cli import main
main()
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(
        [sys.executable, "-c", script, "tensorrt"], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("error: the back end tensorrt cannot run: ")
