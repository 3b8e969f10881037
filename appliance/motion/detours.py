"""Ways round, where the direct joint move is blocked. Each is a list of joints that ends at the goal."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from appliance.motion.kinematics import Joints

IsOpen: TypeAlias = Callable[[Joints, Joints], bool]  # whether the joint move between the two is clear

_STRIDE = 0.8  # of a tree's growth, in joint space
_RAISED = np.array([False, True, True, False, False, False])  # the joints that set the wrist's height


def through_via_point(is_open: IsOpen, start: Joints, goal: Joints, home: Joints) -> list[Joints] | None:
    """Draws the arm up towards its posture at home: half-way along, then at both ends."""
    middle = (start + goal) / 2
    for share in (0.4, 1.0):
        via = _towards(home, middle, share)
        if is_open(start, via) and is_open(via, goal):
            return [via, goal]
    first, second = _towards(home, start, 1.0), _towards(home, goal, 1.0)
    if is_open(start, first) and is_open(second, goal) and is_open(first, second):
        return _shortened(is_open, [start, first, second, goal])
    return None


def by_sampling(
    is_open: IsOpen, start: Joints, goal: Joints, limits: Joints, samples: int
) -> list[Joints] | None:
    """RRT-Connect. It is seeded and counts samples, not time, so that a replay finds the same way."""
    rng = np.random.default_rng(0)
    # Turning a joint far beyond both ends seldom helps, and makes for a startling move.
    low = np.maximum(np.minimum(start, goal) - 1.5, limits[0])
    high = np.minimum(np.maximum(start, goal) + 1.5, limits[1])
    from_start, from_goal = _Tree(start), _Tree(goal)
    growing, other = from_start, from_goal
    for sample in low + (high - low) * rng.random((samples, 6)):
        if growing.grow(is_open, sample):
            tip = growing.nodes[-1]
            while other.grow(is_open, tip):
                if np.array_equal(other.nodes[-1], tip):
                    return _shortened(is_open, from_start.way_back()[::-1] + from_goal.way_back()[1:])
        growing, other = other, growing
    return None


class _Tree:
    def __init__(self, root: Joints) -> None:
        self.nodes = np.array([root])
        self._parents = [-1]

    def grow(self, is_open: IsOpen, target: Joints) -> bool:
        """By one stride from its nearest node."""
        distances = np.linalg.norm(self.nodes - target, axis=1)
        nearest = int(distances.argmin())
        node = self.nodes[nearest]
        if distances[nearest] > _STRIDE:
            target = node + (target - node) * _STRIDE / distances[nearest]
        if not is_open(node, target):
            return False
        self.nodes = np.vstack([self.nodes, target])
        self._parents.append(nearest)
        return True

    def way_back(self) -> list[Joints]:
        """From the newest node to the root."""
        way, index = [], len(self.nodes) - 1
        while index >= 0:
            way.append(self.nodes[index])
            index = self._parents[index]
        return way


def _towards(home: Joints, joints: Joints, share: float) -> Joints:
    return joints + share * _RAISED * (home - joints)


def _shortened(is_open: IsOpen, way: list[Joints]) -> list[Joints]:
    """The arm stops at every corner, so each move goes as far along the way as it can."""
    kept, here = [], 0
    while here < len(way) - 1:
        farther = range(len(way) - 1, here + 1, -1)
        here = next((there for there in farther if is_open(way[here], way[there])), here + 1)
        kept.append(way[here])
    return kept
