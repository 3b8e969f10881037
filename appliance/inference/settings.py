"""The [inference] table of cell.toml."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field

from appliance.settings import Settings

BackendName = Literal["onnxruntime-cpu", "onnxruntime-cuda", "onnxruntime-tensorrt", "tensorrt"]
Precision = Literal["fp16", "fp32"]


class InferenceSettings(Settings):
    backend: Literal["auto", BackendName] = "auto"
    precision: Precision | None = None  # by default fp16 on a GPU and fp32 on the CPU
    engine_directory: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("gazepick") / "engines"
    )
