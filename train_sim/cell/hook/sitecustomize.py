"""Python runs this at start-up in every process that has this directory on its PYTHONPATH."""

import sys

if "appliance.devices.realsense" in sys.orig_argv:
    from train_sim.cell.software_camera import plug_in

    plug_in()
