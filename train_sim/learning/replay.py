"""Labelled gazes, kept to be learned from."""

from typing import NamedTuple

import numpy as np

from appliance.geometry import Array
from appliance.hse3s.gaze import CHANNELS
from appliance.hse3s.schedule import Level
from appliance.hse3s.trials import STATE_LENGTH


class Batch(NamedTuple):
    """A row a gaze. A label is laid out as a network's answer, with NaN for what is not known."""

    maps: Array
    states: Array
    labels: Array


class Replay:
    """The newest of one level's."""

    def __init__(self, level: Level, capacity: int) -> None:
        pixels = level.gaze.pixels
        self._maps = np.empty((capacity, pixels, pixels, CHANNELS), np.uint8)  # channels last, as torch likes
        self._states = np.empty((capacity, STATE_LENGTH), np.float32)
        self._labels = np.empty((capacity, level.outputs), np.float32)
        self.added = self.sampled = 0

    def __len__(self) -> int:
        return min(self.added, len(self._maps))

    def add(self, maps: Array, states: Array, labels: Array) -> None:
        rows = (self.added + np.arange(len(maps))) % len(self._maps)
        self._maps[rows], self._states[rows], self._labels[rows] = maps.transpose(0, 2, 3, 1), states, labels
        self.added += len(maps)

    def sample(self, count: int, rng: np.random.Generator) -> Batch:
        rows = rng.integers(len(self), size=count)
        self.sampled += count
        return Batch(self._maps[rows].transpose(0, 3, 1, 2), self._states[rows], self._labels[rows])
