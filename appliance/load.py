"""What the hand holds, as far as collisions are concerned."""

from dataclasses import dataclass

from appliance.geometry import Transform


@dataclass(frozen=True)
class Load:
    """A cylinder that bounds the held object. It stands on the object frame's origin, along its +z."""

    tcp_from_object: Transform
    radius: float
    height: float
