"""How long a run lasts, and how far it has come. The learning rate and the exploration follow that."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from appliance.errors import InputError
from train_sim.learning.run import Run, Slot


@dataclass(frozen=True)
class Budget:
    """With a timetable, the minutes can only cut a run short. Without one, the clock makes it."""

    minutes: float = inf
    timetable: Sequence[Slot] = ()

    @classmethod
    def of_rounds(cls, rounds: int, minutes: float = inf) -> "Budget":
        return cls(minutes, [(number / rounds, False) for number in range(rounds)])

    @classmethod
    def repeating(cls, folder: Path, run: Run, minutes: float = inf) -> "Budget":
        """The timetable of the run in that folder."""
        other = Run.load(folder)
        if len(other.timetable) != len(other.curves):
            raise InputError(f"{folder}: an earlier release began this run, and kept no timetable")
        if other.recipe != run.recipe:
            raise InputError(f"{folder} holds a run with another task or seed, learner or preset")
        return cls(minutes, other.timetable)

    def next_slot(self, run: Run) -> Slot | None:
        if run.seconds >= 60 * self.minutes:
            return None
        if not self.timetable:
            return run.seconds / (60 * self.minutes), False
        return self.timetable[len(run.curves)] if len(run.curves) < len(self.timetable) else None
