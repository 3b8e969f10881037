"""Fixed sizes of batch. A GPU plans, tunes or compiles anew for each shape that it has not seen."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from appliance.geometry import Array
from appliance.inference.folder import Reference

BATCH_SIZES = (32, 128)  # rising. With 100 trials, each call of a decision is one batch.


def batch_sizes(reference: Reference) -> tuple[int, ...]:
    """A network whose reference has one row takes a whole scene in it, and so one row at a time."""
    return (1,) if len(reference.maps) == 1 else BATCH_SIZES


@dataclass
class FixedBatches:
    """One network's buffers, each with the rows of the largest batch.

    `launch(size)` turns the first `size` rows of the inputs into those of `answers`.
    """

    maps: Array
    state: Array
    answers: Array
    launch: Callable[[int], None]
    sizes: tuple[int, ...]
    _in_use: threading.Lock = field(default_factory=threading.Lock)

    def run(self, maps: Array, state: Array) -> Array:
        """Rows do not affect each other, so whatever an earlier call left serves as padding."""
        answers = np.empty((len(maps), self.answers.shape[1]), np.float32)
        with self._in_use:
            for start in range(0, len(maps), self.sizes[-1]):
                count = min(len(maps) - start, self.sizes[-1])
                rows = slice(start, start + count)
                self.maps[:count], self.state[:count] = maps[rows], state[rows]
                self.launch(next(size for size in self.sizes if size >= count))
                answers[rows] = self.answers[:count]
        return answers
