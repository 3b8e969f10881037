"""An array that numpy saved."""

from pathlib import Path

import numpy as np

from appliance.geometry import Array
from appliance.perception.formats.limits import UnusableError, check_points


def read_npy(path: Path) -> Array:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim not in (2, 3) or array.shape[-1] != 3 or array.dtype.kind not in "fiu":
        raise UnusableError(f"expected N x 3 numbers, found {array.dtype} of shape {array.shape}")
    check_points(array.size // 3)
    return array.reshape(-1, 3)
