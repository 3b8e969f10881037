"""What every file of settings shares: strict keys, finite numbers and one way to be read."""

from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
import tomli
from pydantic import BaseModel, ConfigDict, Field, model_validator

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points

# Nothing in a UR5's cell is 3 m away, so a larger number is in millimetres.
Metres = Annotated[float, Field(ge=-3, le=3)]
Length = Annotated[float, Field(gt=0, le=3)]
Probability = Annotated[float, Field(ge=0, le=1)]
Position = tuple[Metres, Metres, Metres]
Pose = tuple[Metres, Metres, Metres, float, float, float]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Box(Settings):
    """Aligned with the axes of its frame."""

    min: Position
    max: Position

    @model_validator(mode="after")
    def _has_volume(self) -> "Box":
        if any(low >= high for low, high in zip(self.min, self.max, strict=True)):
            raise ValueError("min must be below max on every axis")
        return self

    @property
    def centre(self) -> Array:
        return np.add(self.min, self.max) / 2

    @property
    def size(self) -> Array:
        return np.subtract(self.max, self.min)

    def contains(self, points: Points) -> Array:
        return np.all((points >= self.min) & (points <= self.max), axis=-1)

    def over(self, points: Points, inset: float = 0.0) -> Array:
        """Whether the points lie in its footprint. The inset leaves at least the middle third."""
        half = np.maximum(self.size / 2 - inset, self.size / 6)
        return np.all(np.abs(points - self.centre)[..., :2] <= half[:2], axis=-1)


SettingsT = TypeVar("SettingsT", bound=Settings)


def read_toml(path: Path, model: type[SettingsT]) -> SettingsT:
    try:
        return model.model_validate(tomli.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
