"""What the planner asks of whatever runs the networks."""

from pathlib import Path
from typing import Protocol

import numpy as np

from appliance.errors import InputError
from appliance.geometry import Array
from appliance.inference.batches import batch_sizes
from appliance.inference.folder import Reference

TOLERANCE = 0.05  # in log-odds or an action's units, which is a fraction of a millimetre


class BackendError(RuntimeError):
    """A back end cannot do its work on this machine. The message is one line."""


class Named(Protocol):
    @property
    def task(self) -> str: ...


class Networks(Protocol):
    """A bundle, or a recogniser's weights."""

    @property
    def directory(self) -> Path: ...
    @property
    def manifest(self) -> Named: ...
    @property
    def networks(self) -> dict[str, bytes]: ...
    @property
    def references(self) -> dict[str, Reference]: ...


class Backend(Protocol):
    name: str
    reason: str = "configured"  # why this one and no other
    fixes_batches: bool = False  # each size of batch then runs code of its own

    def run(self, level: str, maps: Array, state: Array) -> Array:
        """One row of answers for each trial."""


def largest_error(backend: Backend, bundle: Networks) -> float:
    """Against the answers that torch gave when the bundle was made, in every size of batch."""
    errors = []
    for level, reference in bundle.references.items():
        for rows in batch_sizes(reference) if backend.fixes_batches else (len(reference.maps),):
            maps, state, answers = repeated(reference, rows)
            errors.append(np.abs(backend.run(level, maps, state) - answers).max())
    return float(np.max(errors))


def repeated(reference: Reference, rows: int) -> Reference:
    return Reference(*(np.resize(part, (rows, *part.shape[1:])) for part in reference))


def verified(backend: Backend, bundle: Networks) -> Backend:
    error = largest_error(backend, bundle)
    if not error <= TOLERANCE:
        raise InputError(
            f"{bundle.directory}: {backend.name} misses the bundle's reference answers by {error:.3g}"
        )
    return backend
