"""What the hand holds, as far as collisions are concerned."""

from dataclasses import dataclass
from math import hypot

import numpy as np

from appliance.geometry import Transform, invert

_MOST_ERROR = 0.15  # of an estimate, as a share of its height
_SAFE_LEVER, _SWING = 0.06, 1.5  # about the closing axis, and the swing for each metre more
_SLENDER = 3.0  # its height, in radii
_NECK_FROM, _NECK_WIDTH = 0.7, 0.65  # as shares of its height and of its diameter
_WALL = 0.012  # nothing thinner is a neck
_OFF_CENTRE = 0.02  # of its axis, from midway between the pads
_SLANTS, _MOST_SAG = (15, 40), 0.035  # degrees from its axis to the hand's, and a share of its height


@dataclass(frozen=True)
class Load:
    """A cylinder that bounds the held object. It stands on the object frame's origin, along its +z."""

    tcp_from_object: Transform
    radius: float
    height: float
    is_estimate: bool = True
    tipping: tuple[Transform, ...] = ()  # the poses that it takes before it is lifted, in its frame as it lay

    @property
    def doubt(self) -> float:
        """How far the object may stick out of it, or swing out as a mug does by its handle.

        A slender one that is held by its end gets a firm grip, and may have been tipped.
        """
        _, aside, ahead = self.tcp_from_object[:3] @ (0, 0, self.height / 2, 1)
        swing = _SWING * max(hypot(aside, ahead) - _SAFE_LEVER, 0.0) * (not self._is_slender)
        return (_MOST_ERROR * self.height + swing) * self.is_estimate

    @property
    def sag(self) -> float:
        """How much lower its base is apt to hang than planned, if it is held by its wall and aslant.

        Flat pads that cross a curved wall turn it as they close, and then give it little to rest against.
        """
        is_by_wall = abs(self.tcp_from_object[0] @ (0, 0, self.height, 1)) > _OFF_CENTRE
        slant = np.degrees(np.arccos(np.clip(-self.tcp_from_object[2, 2], -1, 1)))
        return float(np.interp(slant, _SLANTS, (0, _MOST_SAG * self.height)) * is_by_wall)

    def hangs_by_neck(self, width: float) -> bool:
        """Whether a grip of that width is on the narrow top of something tall, far from its weight."""
        grip_height = invert(self.tcp_from_object)[2, 3]
        is_narrow = _WALL < width < _NECK_WIDTH * 2 * self.radius
        return bool(is_narrow and self._is_slender and self.height < grip_height / _NECK_FROM)

    @property
    def _is_slender(self) -> bool:
        return _SLENDER * self.radius < self.height
