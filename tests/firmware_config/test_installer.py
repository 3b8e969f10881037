"""The installer and the units, in a scratch root. Only pip's step is replaced, for it needs the network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOOLS = Path(sys.executable).parent
WITHOUT_PIP = '#!/bin/sh\ninstall -D /bin/true "$2/bin/gazepick"\n'


class Machine:
    def __init__(self, directory):
        self.checkout, self.root = directory / "a checkout", directory / "root"
        for folder in ("firmware_config", "systemd"):
            shutil.copytree(REPOSITORY / folder, self.checkout / folder)
        for folder in ("appliance", "export", "train_sim", "docs"):
            (self.checkout / folder).mkdir()
        for file in ("pyproject.toml", "constraints.txt"):
            shutil.copy(REPOSITORY / file, self.checkout)
        self.builder = self.checkout / "firmware_config/build_environment.sh"
        self.builder.write_text(WITHOUT_PIP)
        self.current, self.config = self.root / "opt/gazepick/current", self.root / "etc/gazepick/cell.toml"
        self.unit = self.root / "etc/systemd/system/gazepick.service"

    def install(self, *arguments, check=True):
        script = self.checkout / "firmware_config/install.sh"
        command = [script, "--root", self.root, "--python", sys.executable, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=check)

    def upgrade(self, mark):
        with (self.checkout / "systemd/gazepick.service").open("a") as unit:
            unit.write(f"# {mark}\n")
        self.install()

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.root.rglob("*") if path.is_file()}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_a_dry_run_writes_nothing(machine):
    assert str(machine.unit) in machine.install("--dry-run").stdout
    assert not machine.root.exists()


def test_a_second_run_changes_nothing(machine):
    machine.install()
    machine.config.write_text("# ours")
    before = machine.files()
    machine.install()
    assert machine.files() == before
    if os.geteuid() == 0:
        assert "gazepick" in (machine.root / "etc/passwd").read_text()
        assert machine.config.stat().st_uid != 0


def test_an_upgrade_has_a_way_back_and_keeps_two_releases(machine):
    machine.install()
    assert "no earlier release" in machine.install("rollback", check=False).stderr
    machine.upgrade("second")
    second = machine.current.resolve()
    machine.upgrade("third")
    assert machine.unit.read_text().endswith("# third\n")
    assert len(list(second.parent.iterdir())) == 2
    machine.install("rollback")
    assert machine.current.resolve() == second
    assert machine.unit.read_text().endswith("# second\n")


def test_a_failed_build_leaves_the_release_in_use(machine):
    machine.install()
    release = machine.current.resolve()
    machine.builder.write_text("#!/bin/sh\nexit 1\n")
    assert machine.install(check=False).returncode == 1
    assert machine.current.resolve() == release
    assert (release / "bin/gazepick").exists()


def test_uninstalling_keeps_the_data(machine):
    machine.install()
    records = machine.root / "var/lib/gazepick/cycles.sqlite"
    records.parent.mkdir(parents=True, exist_ok=True)
    records.touch()
    machine.install("uninstall")
    ours = {path for path in machine.files() if "gazepick" in str(path.relative_to(machine.root))}
    assert ours == {machine.config, records}


@pytest.mark.parametrize("arguments", [["purge"], ["--python", "/bin/false"], ["--python"]])
def test_bad_arguments_get_one_line(machine, arguments):
    refused = machine.install(*arguments, check=False)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1)
    assert not machine.root.exists()


def test_the_installed_units_are_valid(machine):
    machine.install()
    units = [path.name for path in machine.unit.parent.glob("*.service")]
    command = ["systemd-analyze", "verify", "--recursive-errors=no", "--man=no", f"--root={machine.root}"]
    verdict = subprocess.run([*command, *units], capture_output=True, text=True)
    assert (len(units), verdict.returncode) == (3, 0), verdict.stderr


@pytest.mark.parametrize("unit", ["gazepick.service", "gazepick-engines.service"])
def test_exposure_is_at_most_three(unit):
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=30"]
    verdict = subprocess.run([*command, REPOSITORY / "systemd" / unit], capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stdout


def test_the_scripts_pass_shellcheck():
    scripts = (REPOSITORY / "firmware_config").glob("*.sh")
    verdict = subprocess.run([TOOLS / "shellcheck", *scripts], capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stdout
