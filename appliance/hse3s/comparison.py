"""The report of an adapted bundle: how it and its parent did on the same cases."""

from collections.abc import Sequence
from math import sqrt

from pydantic import NonNegativeInt

from appliance.settings import Settings

_HARMLESS = 0.01  # a loss of this share of the cases
_SURE = 1.64  # standard deviations of a sign test: chance does worse 1 time in 20


class Tally(Settings):
    cases: NonNegativeInt
    before: NonNegativeInt  # that went well with the parent
    after: NonNegativeInt
    differing: NonNegativeInt  # that went well with only one of them

    @classmethod
    def of(cls, before: Sequence[bool], after: Sequence[bool]) -> "Tally":
        differing = sum(old != new for old, new in zip(before, after, strict=True))
        return cls(cases=len(before), before=sum(before), after=sum(after), differing=differing)

    @property
    def is_worse(self) -> bool:
        return self.before - self.after > max(_HARMLESS * self.cases, _SURE * sqrt(self.differing))

    def __str__(self) -> str:
        return f"{self.before} of {self.cases} before, {self.after} after"


class Comparison(Settings):
    parent: str  # its fingerprint
    standard_scenes: Tally  # succeeded in physics
    held_back_corrections: Tally  # picked what was shown, and left what was forbidden
    held_back_attempts: Tally  # foretold whether the object was placed

    @property
    def tallies(self) -> dict[str, Tally]:
        return {name.replace("_", " "): value for name, value in self if isinstance(value, Tally)}

    @property
    def setbacks(self) -> list[str]:
        return [f"{name}: {tally}" for name, tally in self.tallies.items() if tally.is_worse]
