"""The four RealSense models, as variations of the trainer's D435, and knocks to their mounting."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from appliance.geometry import Array, Transform, from_pose, unit
from appliance.perception.depth import Intrinsics
from train_sim.sensor import Sensor
from train_sim.shapes.shape import Thing

SERIAL = "000000000001"

_FULL_WIDTH = 848
_WIDTHS = (424, _FULL_WIDTH)
_TRAINERS_BASELINE = 0.05


@dataclass(frozen=True)
class _Refocused(Sensor):
    focal: float = 0.0  # pixels, at the full width

    @property
    def intrinsics(self) -> Intrinsics:
        return super().intrinsics.model_copy(update=dict.fromkeys(("fx", "fy"), self.focal * self.scale))


@dataclass(frozen=True)
class Model:
    name: str
    focal: float  # pixels, at the full width
    baseline: float
    minimum_range: float  # at the full width
    metres_per_count: float = 0.001
    has_projector: bool = True
    inverse_depth_bias: float = 0.0  # 1/m, of this one camera

    def sensor(self, like: Sensor, width: int) -> Sensor:
        """A shorter baseline makes more of the same noise in the disparity."""
        subpixel = like.subpixel * _TRAINERS_BASELINE / self.baseline
        own = {"scale": width / _FULL_WIDTH, "subpixel": subpixel, "focal": self.focal}
        return _Refocused(**asdict(like) | own)

    def depth(
        self, sensor: Sensor, things: Sequence[Thing], base_from_camera: Transform, rng: np.random.Generator
    ) -> Array:
        depth = sensor.capture(things, base_from_camera, rng).depth
        depth[depth < self.minimum_range * sensor.scale] = 0
        return depth / (1 + self.inverse_depth_bias * depth)

    def description(self) -> dict[str, Any]:
        """For the software device. Each lens has the fields of `rs.intrinsics`."""
        lenses = []
        for sensor in (self.sensor(Sensor(), width) for width in _WIDTHS):
            lens, (width, height) = sensor.intrinsics, sensor.size
            lenses.append(dict(width=width, height=height, fx=lens.fx, fy=lens.fy, ppx=lens.cx, ppy=lens.cy))
        return asdict(self) | {"name": f"Intel RealSense {self.name}", "serial": SERIAL, "lenses": lenses}


def random_bump(rng: np.random.Generator, shift: float = 0.005, turn: float = np.radians(1)) -> Transform:
    """So far and by so much, each in any direction."""
    return from_pose((unit(rng.normal(size=(2, 3))) * [[shift], [turn]]).ravel())


MODELS = {
    model.name: model
    for model in (
        Model("D405", 447.0, 0.018, 0.07, metres_per_count=0.0001, has_projector=False),
        Model("D415", 665.0, 0.055, 0.31),
        Model("D435", 447.0, 0.05, 0.195),
        Model("D455", 447.0, 0.095, 0.34),
    )
}
