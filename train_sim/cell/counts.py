"""What a soak counts. The physics and the records are asked, never the appliance's own opinion."""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from appliance.cycle.orders import Report
from appliance.cycle.records import FILE, Records
from train_sim.cell.trial import Outcome

_MOST_FALSE_SHARE = 1 / 200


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
    stranded: int = 0  # the arm could not withdraw, and was jogged
    memory_growth_mb: float | None = None  # the most, over the second half of any cell's cycles
    faults: Counter[str] = field(default_factory=Counter)  # that struck
    undisturbed: Counter[str] = field(default_factory=Counter)  # how the cycles without a fault ended
    robot_seconds: list[float] = field(default_factory=list)  # of those that placed with one pick
    placed_at_a_later_pick: int = 0

    def add(self, outcome: Outcome, disturbed: bool) -> None:
        placed = outcome.status == "placed"
        self.cycles += 1
        self.placed += placed
        self.false_placed += placed and not outcome.success
        self.collisions += outcome.contacts
        if not disturbed:
            self.undisturbed[outcome.reason or outcome.status] += 1
            self.robot_seconds += [outcome.robot_seconds] * (placed and not outcome.extra_picks)
            self.placed_at_a_later_pick += placed and outcome.extra_picks > 0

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
            not any((*never, self.misnamed_faults)) and self.false_placed <= _MOST_FALSE_SHARE * self.placed
        )

    def summary(self) -> dict[str, object]:
        times = self.robot_seconds
        spread = np.percentile(times, (50, 90, 100)).round(2).tolist() if times else [None] * 3
        seconds = dict(zip(("median", "p90", "most"), spread, strict=True))
        counters = {
            name: dict(each.most_common()) for name, each in vars(self).items() if isinstance(each, Counter)
        }
        return vars(self) | counters | {"robot_seconds": seconds, "passed": self.passed}
