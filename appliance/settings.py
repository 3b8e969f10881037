"""What every file of settings shares: strict keys, finite numbers and one way to be read."""

import json
from collections.abc import Iterator
from difflib import get_close_matches
from math import tau
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
import tomli
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from appliance.errors import InputError, describe
from appliance.geometry import Array, Points

_FURTHEST = 3  # nothing in a UR5's cell is further away
_MOST_TURN = tau + 1e-3


def _in_unit(most: float, unit: str, mistaken_unit: str) -> BeforeValidator:
    """Names the likely mistake, which a bare bound would not."""

    def check(value: object) -> object:
        if isinstance(value, int | float) and abs(value) > most:
            raise ValueError(f"{value} is beyond {most:.3g}: give {unit}, not {mistaken_unit}")
        return value

    return BeforeValidator(check)


_IN_METRES = _in_unit(_FURTHEST, "metres", "millimetres")
Metres = Annotated[float, Field(ge=-_FURTHEST, le=_FURTHEST), _IN_METRES]
Length = Annotated[float, Field(gt=0, le=_FURTHEST), _IN_METRES]
Radians = Annotated[float, Field(ge=-_MOST_TURN, le=_MOST_TURN), _in_unit(_MOST_TURN, "radians", "degrees")]
Probability = Annotated[float, Field(ge=0, le=1)]
Position = tuple[Metres, Metres, Metres]
Pose = tuple[Metres, Metres, Metres, Radians, Radians, Radians]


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
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))  # Windows also saves UTF-16, and adds a BOM
        return model.model_validate(tomli.loads(text))
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}{_guesses(error, model)}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8: save the file as UTF-8") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error


def _guesses(error: ValidationError, model: type[Settings]) -> str:
    """For keys that are misspelt, or under the wrong table."""
    known = list(_keys(model))
    guesses = []
    for *table, name in (each["loc"] for each in error.errors() if each["type"] == "extra_forbidden"):
        beside = {key[-1]: key for key in known if list(key[:-1]) == table}
        close = [beside[match] for match in get_close_matches(str(name).lower(), beside, 1, 0.7)]
        elsewhere = [key for key in known if key[-1] == name]
        guesses += [".".join(key) for key in elsewhere or close]
    return f" (did you mean {', '.join(guesses)}?)" if guesses else ""


def _keys(model: type[Settings]) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        yield (name,)
        if isinstance(field.annotation, type(Settings)) and issubclass(field.annotation, Settings):
            yield from ((name, *key) for key in _keys(field.annotation))
