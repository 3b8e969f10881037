"""Makes onnxruntime answer NaN for as long as a file exists, in the service's process and from outside."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from appliance.inference.runtime import onnxruntime

FLAG_VARIABLE = "GAZEPICK_SIM_NAN"


def plug_in() -> None:
    flag, run = Path(os.environ[FLAG_VARIABLE]), onnxruntime.InferenceSession.run

    def spoilt(*arguments: Any) -> Any:
        outputs = run(*arguments)
        return [output * np.nan for output in outputs] if flag.exists() else outputs

    onnxruntime.InferenceSession.run = spoilt
