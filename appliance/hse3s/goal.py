"""What is to become of an object."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from appliance.geometry import Transform, invert, rigid, turn_about_z
from appliance.settings import Length, Metres, Position, Settings


class Site(Settings):
    """Where a fixture stands on the table: the middle of the seated part's base, in the base frame."""

    position: tuple[Metres, Metres]
    yaw_degrees: float = Field(default=0.0, ge=-360, le=360)


class Seat(Site):
    height: Metres  # of the seated part's base, above the table
    radius: Length  # of the whole fixture, with a part in it
    top: Length | None = None  # of the empty fixture, above the table
    turns: PositiveInt = 1  # in how many ways the part fits, about its up axis
    leeway: Metres = 0.0  # how much higher than usual it may be let go, so that the hand clears the fixture
    part: tuple[tuple[Position, Position, Position], ...] = Field(default=(), repr=False)  # its triangles

    def frame(self, world_from_table: Transform) -> Transform:
        """table_from_seat."""
        x, y, _, _ = invert(world_from_table) @ (*self.position, world_from_table[2, 3], 1.0)
        return rigid(position=(x, y, self.height)) @ turn_about_z(np.radians(self.yaw_degrees))


class Goal(Settings):
    # With none, the object is let go at the cell's drop pose.
    support: Literal["table", "object", "fixture", "none"]
    support_height: tuple[float, float] = (0.0, 1.0)  # of the top of an object that may serve
    fallen_first: bool = False
    seat: Seat | None = None

    @model_validator(mode="after")
    def _seat_is_a_fixtures(self) -> "Goal":
        if self.seat and self.support != "fixture":
            raise ValueError('only the support "fixture" has a seat')
        return self

    def at(self, site: Site | None) -> "Goal":
        """With its fixture somewhere else."""
        if site is None or self.seat is None:
            return self
        return self.model_copy(
            update={"seat": self.seat.model_copy(update=site.model_dump(include=set(Site.model_fields)))}
        )
