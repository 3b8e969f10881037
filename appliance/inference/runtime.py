"""onnxruntime, with its telemetry off. Import it from here."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; Linux builds report by default

import onnxruntime

onnxruntime.disable_telemetry_events()  # in case something else imported it first

__all__ = ["onnxruntime"]
