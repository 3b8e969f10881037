"""What the planner asks of whatever runs the networks."""

from typing import Protocol

import numpy as np

from appliance.errors import InputError
from appliance.geometry import Array
from appliance.hse3s.bundle import Bundle

TOLERANCE = 0.05  # in log-odds or an action's units, which is a fraction of a millimetre


class Backend(Protocol):
    name: str

    def run(self, level: str, maps: Array, state: Array) -> Array:
        """One row of answers for each trial."""


def largest_error(backend: Backend, bundle: Bundle) -> float:
    """Against the answers that torch gave when the bundle was made."""
    errors = [
        np.abs(backend.run(level, maps, state) - answers).max()
        for level, (maps, state, answers) in bundle.references.items()
    ]
    return float(np.max(errors))


def verified(backend: Backend, bundle: Bundle) -> Backend:
    error = largest_error(backend, bundle)
    if not error <= TOLERANCE:
        raise InputError(
            f"{bundle.directory}: {backend.name} misses the bundle's reference answers by {error:.3g}"
        )
    return backend
