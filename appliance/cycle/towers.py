"""The stacks on the table, and which of them to build on.

Layers hide each other's flanks, and the recogniser can take two for one. So it only finds where to begin, and
the cell counts the layers that it adds by how the top rises.
"""

from dataclasses import dataclass, replace

import numpy as np

from appliance.geometry import Array, Points
from appliance.objects.found import Found
from appliance.objects.goals import SURE, UPRIGHT, stands_on
from appliance.perception.scene import THINNEST_OBJECT, Scene

_ON_TABLE = 0.008
_CORE, _SAME_HEIGHT = 0.008, 0.006
AROUND_AXIS = 0.015  # within which the next may be put
_ABOVE_TOP, _STRAYS = 0.01, 4  # points, that may be over a top that is free
_HANDS_ROOM = 0.07


@dataclass(frozen=True, eq=False)
class Tower:
    """In the table's frame."""

    axis: Array  # x and y
    tops: tuple[float, ...]  # of each layer, from the table up
    breadth: float  # the least of any layer that was recognised
    is_growing: bool = False  # the arm has set out to add a layer

    @classmethod
    def of(cls, layers: tuple[Found, ...]) -> "Tower":
        return cls(layers[-1].top[:2], tuple(each.top[2] for each in layers), min(map(breadth, layers)))

    @property
    def top(self) -> Array:
        return np.append(self.axis, self.tops[-1])

    def seen_again(self, scene: Scene) -> "Tower | None":
        """With the layers that it has now. None if it has gone, or somebody else has changed it."""
        heights = np.sort(scene.fine.points[self._aside(scene.fine.points) < _CORE, 2])
        if len(heights) <= _STRAYS:
            return None
        top = float(np.median(heights[heights > heights[-_STRAYS] - _SAME_HEIGHT]))
        below = tuple(each for each in self.tops if each < top - _SAME_HEIGHT)
        if len(below) == len(self.tops):
            is_known = self.is_growing and top - below[-1] > THINNEST_OBJECT - _SAME_HEIGHT / 2
        else:
            is_known = self.tops[len(below)] < top + _SAME_HEIGHT
        return replace(self, tops=(*below, top), is_growing=False) if is_known else None

    def holds(self, block: Found) -> bool:
        """Whether that is a layer, or several. One that stands beside it is further from its axis."""
        is_raised = block.corners()[:, 2].min() > _ON_TABLE and len(self.tops) > 1
        return bool(self._aside(block.centre[None])[0] < self.breadth / 2 + is_raised * AROUND_AXIS)

    def contains(self, points: Points) -> Array:
        return self._aside(points) < self.breadth / 2

    def is_under(self, point: Array) -> bool:
        return bool(self._aside(point[None])[0] < 2 * AROUND_AXIS)

    def promise(self, scene: Scene) -> float:
        """It is wide, and nothing rises above it that would be in the hand's way."""
        distances = np.sort(self._aside(scene.starts[scene.starts[:, 2] > self.tops[-1] + _ABOVE_TOP]))
        room = distances[_STRAYS] if len(distances) > _STRAYS else np.inf
        return float(self.breadth * min(room / _HANDS_ROOM, 1.0) ** 2)

    def _aside(self, points: Points) -> Array:
        return np.linalg.norm(points[:, :2] - self.axis, axis=1)


def breadth(block: Found) -> float:
    return float(block.size[:2].min())


def towers_in(scene: Scene, blocks: list[Found], begun: Tower | None) -> list[Tower]:
    """Those of one layer too. The tallest first, then the one that was begun, then the most promising."""
    blocks = [each for each in blocks if each.confidence >= SURE and not (begun and begun.holds(each))]
    stacks: list[tuple[Found, ...]] = [
        (each,) for each in blocks if each.tilt <= UPRIGHT and each.base[2] < _ON_TABLE
    ]
    towers = [begun] if begun else []
    while stacks:
        layers = stacks.pop()
        if above := [each for each in blocks if each not in layers and stands_on(each, layers[-1])]:
            stacks += [(*layers, each) for each in above]
        elif tower := Tower.of(layers).seen_again(scene):
            towers.append(tower)
    return sorted(towers, key=lambda tower: (-len(tower.tops), tower is not begun, -tower.promise(scene)))
