"""Python runs this at start-up in every process that has this directory on its PYTHONPATH."""

import os
import sys

if "appliance.devices.realsense" in sys.orig_argv:
    from train_sim.cell import software_camera

    software_camera.plug_in()
elif "serve" in sys.orig_argv and "GAZEPICK_SIM_NAN" in os.environ:
    from train_sim.cell import nan_answers

    nan_answers.plug_in()
