#!/usr/bin/env bash
# For install.sh: build_environment.sh PYTHON DIRECTORY makes a Python environment with this checkout in it.
set -euo pipefail

python=$1 directory=$2
checkout=$(cd "$(dirname "$0")/.." && pwd)

# TensorRT's module is JetPack's, from apt. The pins keep the system's older numpy and scipy out.
"$python" -m venv --system-site-packages "$directory"
# On aarch64 this compiles ur_rtde. More jobs than two could exhaust a small module's memory.
CMAKE_BUILD_PARALLEL_LEVEL=2 "$directory/bin/python" -m pip install --quiet --disable-pip-version-check \
    --constraint "$checkout/constraints.txt" "${checkout}[gpu]"
# A library that does not load must fail here, while the old release still runs.
"$directory/bin/python" -I -c "import appliance.service.serve, appliance.calibration.procedure
import appliance.devices.ur, appliance.devices.realsense"
