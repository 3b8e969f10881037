# A Jetson has only its JetPack's Python.
PYTHON ?= $(shell command -v python$(file < .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
apt_install = { echo "Installing $(1)"; $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq -y $(1) >/dev/null; }

.PHONY: demo test test-appliance test-trainer install format pins libusb test-tools

demo: .venv/sim.stamp libusb
	$(BIN)/gazepick-sim demo $(ARGS)

# Two halves of about the same length, side by side.
test: install test-tools
	$(MAKE) --no-print-directory --jobs 2 --keep-going --output-sync test-appliance test-trainer

test-appliance:
	$(BIN)/pytest --ignore tests/train_sim

test-trainer:
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest tests/train_sim

install: .venv/all.stamp libusb

format: install
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# One file of pins for every Python that is supported. Needs uv.
pins:
	uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.10 \
		--no-header --no-annotate --no-emit-package gazepick --output-file constraints.txt

# pyrealsense2 links to these two, and its wheel does not carry them.
libusb:
	@$(PYTHON) -c "from ctypes import CDLL; CDLL('libusb-1.0.so.0'); CDLL('libudev.so.1')" 2>/dev/null \
		|| $(call apt_install,libusb-1.0-0 libudev1)

# For the tests of the operator's page, and of the units and the installer.
test-tools:
	@command -v chromium >/dev/null || $(call apt_install,chromium)
	@command -v systemd-analyze >/dev/null || $(call apt_install,systemd)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/sim.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing the appliance and the simulator in .venv"
	$(INSTALL) '.[sim]'
	@touch $@

.venv/all.stamp: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing everything, with torch, in .venv"
	$(INSTALL) '.[train,dev]'
	@touch $@ .venv/sim.stamp
