"""A task: what is on the table, what should become of it, and the gazes that decide how."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from appliance.geometry import Transform
from appliance.hand import ROBOTIQ_2F85, Hand
from appliance.hse3s.goal import Goal
from appliance.hse3s.schedule import Schedule
from appliance.settings import Settings
from train_sim.fixture import Fixture
from train_sim.physics import HAND, TABLE, World
from train_sim.shapes.families import FAMILIES, make
from train_sim.shapes.parts import Parts
from train_sim.shapes.shape import Shape, Thing

TILT_TOLERANCE = np.radians(10)
_KIN = {"can": ("jar", "tin"), "carton": ("packet",)}

Verdict = Literal["success", "upside_down", "fell_over", "missed_support", "dropped"]


class Stock(Settings):
    """Procedural things."""

    kinds: tuple[str, ...] = Field(min_length=1)
    count: tuple[int, int]

    def one(self, rng: Generator) -> Shape:
        return make(str(rng.choice(self.kinds)), rng)


def _source(table: Any) -> str:
    return (
        "procedural"
        if isinstance(table, Stock) or (isinstance(table, dict) and "kinds" in table)
        else "meshes"
    )


Things = Annotated[
    Annotated[Stock, Tag("procedural")] | Annotated[Parts, Tag("meshes")], Discriminator(_source)
]


class Brief(Settings):
    """All of a task but its gazes."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")
    objects: Things
    supports: Things | None = None  # stood on the table before the objects are dumped
    fixture: Fixture | None = None
    strangers: tuple[str, ...] = ("carton", "can", "bowl", "tool", "fruit", "wall")  # to be left alone
    hand: Hand = ROBOTIQ_2F85
    goal: Goal

    @field_validator("objects", "supports", "strangers")
    @classmethod
    def _can_be_made(cls, things: Any) -> Any:
        kinds = things if isinstance(things, tuple) else things.kinds if isinstance(things, Stock) else ()
        if unknown := set(kinds) - set(FAMILIES):
            raise ValueError(
                f"no family of shapes is called {min(unknown)!r}: choose from {', '.join(FAMILIES)}"
            )
        if isinstance(things, Stock | Parts) and not 1 <= things.count[0] <= things.count[1]:
            raise ValueError("count is the fewest and the most, from 1")
        return things

    @model_validator(mode="after")
    def _has_what_the_goal_needs(self) -> "Brief":
        if (self.goal.support == "fixture") != (self.fixture is not None):
            raise ValueError('goal.support = "fixture" and a [fixture] table go together')
        if self.fixture and not isinstance(self.objects, Parts):
            raise ValueError("a fixture is for a part from objects.meshes")
        if self.supports and self.goal.support != "object":
            raise ValueError('[supports] needs goal.support = "object"')
        if self.goal.support == "object" and not self.supports and self.objects.count[0] < 2:
            raise ValueError("to be stacked on each other, objects.count must be at least 2")
        return self


class Task(Brief):
    schedule: Schedule

    @property
    def support_kinds(self) -> tuple[str, ...]:
        return (self.supports or self.objects).kinds if self.goal.support == "object" else ()

    @property
    def strangers_and_kin(self) -> list[str]:
        """With the families that look like them. A jar can pass for a pill jar, which is a bottle."""
        own = {*self.objects.kinds, *self.support_kinds}
        own |= {"jar"} if "bottle" in own else set()
        kin = (each for kind in dict.fromkeys(self.strangers) for each in _KIN.get(kind, ()))
        return [*self.strangers, *(kind for kind in kin if kind not in own)]

    @property
    def stacks(self) -> bool:
        return self.goal.support == "object" and not self.supports

    @property
    def base_from_seat(self) -> Transform:
        assert self.goal.seat
        return self.goal.seat.frame(np.eye(4))

    def furniture(self) -> list[Thing]:
        """The fixture, if there is one."""
        if not (self.fixture and isinstance(self.objects, Parts)):
            return []
        pose = self.base_from_seat
        pose[2, 3] = 0.0
        return [Thing(self.fixture.shape(self.objects), pose)]

    def any_standing(self, things: Sequence[Thing]) -> bool:
        return any(
            thing.shape.kind in self.objects.kinds and thing.tilt <= TILT_TOLERANCE for thing in things
        )

    def judge(self, world: World, moved: int) -> Verdict:
        """What became of a thing once the hand has gone, or, without a support, while it is held."""
        things, touching = world.things, world.touching(moved)
        thing = things[moved]
        if self.goal.support == "none":
            return "success" if HAND in touching and TABLE not in touching else "dropped"
        if self.fixture and self.fixture.holds(thing, self.base_from_seat) and HAND not in touching:
            return "success"
        if thing.tilt > TILT_TOLERANCE:
            return "upside_down" if thing.tilt > np.radians(135) else "fell_over"
        if self.goal.support == "table":
            supported = TABLE in touching
        else:
            supported = TABLE not in touching and any(
                things[other].shape.kind in self.support_kinds
                and things[other].tilt <= TILT_TOLERANCE
                and things[other].top < thing.bottom + 0.005
                for other in touching
                if other >= 0
            )
        return "success" if supported and HAND not in touching else "missed_support"
