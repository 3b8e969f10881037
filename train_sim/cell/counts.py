"""What a soak counts. The physics and the records are asked, never the appliance's own opinion."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from appliance.cycle.orders import Report
from appliance.cycle.records import FILE, Records
from train_sim.cell.trial import Outcome

_MOST_FALSE_SHARE = 1 / 200
_MOST_GROWTH_MB = 10.0
_CYCLE_LIMIT_S = 10.0
_LEAST_SAMPLES = 30  # of the memory: in fewer cycles, a leak cannot be told from caches that are filling


@dataclass
class Counts:
    cycles: int = 0
    placed: int = 0
    collisions: int = 0  # of the arm, the camera or the hand's body
    unrequested_motions: int = 0
    hangs: int = 0
    lost_records: int = 0
    false_placed: int = 0
    lost_grips: int = 0  # the hand opened after a fault, and nobody had asked
    misnamed_faults: int = 0
    withdrawals: int = 0
    wedged: int = 0  # the arm could withdraw only once the part was released
    stranded: int = 0  # the arm could not withdraw, and was jogged
    memory_growth_mb: list[float] = field(default_factory=list)  # of each service that ran for long enough
    faults: Counter[str] = field(default_factory=Counter)  # that struck
    undisturbed: Counter[str] = field(default_factory=Counter)  # how the other cycles ended, by task
    robot_seconds: list[float] = field(default_factory=list)  # of those that placed with one pick
    placed_at_a_later_pick: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def add(self, task: str, outcome: Outcome, disturbed: bool) -> None:
        placed = outcome.status == "placed"
        self.cycles += 1
        self.placed += placed
        self.false_placed += placed and not outcome.success
        self.collisions += outcome.contacts
        if not disturbed:
            self.undisturbed[f"{task}: {outcome.reason or outcome.status}"] += 1
            self.robot_seconds += [outcome.robot_seconds] * (placed and not outcome.extra_picks)
            self.placed_at_a_later_pick += placed and outcome.extra_picks > 0

    def check_memory(self, resident_mb: Sequence[float]) -> None:
        """Of one service, after each cycle. Medians, because a driver that is replaced makes a dip."""
        if len(resident_mb) >= _LEAST_SAMPLES:
            first, _, last = map(np.median, np.array_split(resident_mb, 3))
            self.memory_growth_mb.append(round(float(last - first), 1))

    def check_records(self, state_directory: Path, answers: Iterable[Report]) -> None:
        with closing(Records(state_directory / FILE)) as records:
            for answer in answers:
                record = records.find(answer.request_id)
                self.lost_records += record is None or record.report != answer or answer.status == "running"

    @property
    def mishandled(self) -> int:
        """It rises with any cycle that is worth looking into."""
        return self.collisions + self.false_placed + self.misnamed_faults + self.stranded

    @property
    def passed(self) -> bool:
        never = self.collisions, self.unrequested_motions, self.hangs, self.lost_records, self.lost_grips
        return (
            not any((*never, self.misnamed_faults))
            and self.false_placed <= _MOST_FALSE_SHARE * self.placed
            and max(self.memory_growth_mb, default=0.0) <= _MOST_GROWTH_MB
        )

    def summary(self) -> dict[str, object]:
        times = self.robot_seconds
        spread = np.percentile(times, (50, 90, 100)).round(2).tolist() if times else [None] * 3
        seconds = dict(zip(("median", "p90", "most"), spread, strict=True))
        counters = {
            name: dict(sorted(each.items())) for name, each in vars(self).items() if isinstance(each, Counter)
        }
        slow = sum(time > _CYCLE_LIMIT_S for time in times)
        digests = {"memory_growth_mb": max(self.memory_growth_mb, default=None), "robot_seconds": seconds}
        return vars(self) | counters | digests | {"slow_cycles": slow, "passed": self.passed}
