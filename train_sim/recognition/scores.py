"""The figures of a recogniser, from what became of each mask and each thing."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from appliance.objects.found import OTHER

MISSED = "missed"


class Mask(NamedTuple):
    kind: str
    confidence: float
    is_hit: bool  # it overlaps a true silhouette of its kind by over half of their union


class Outcome(NamedTuple):
    """Of one thing. Its errors are infinite if it was missed, or taken for another kind."""

    family: str  # of shapes: it tells the strangers apart
    kind: str
    at_goal: bool | None  # None if it is not the task's to move
    said_kind: str = MISSED
    said_at_goal: bool = False
    shift: float = inf  # of its base
    turn: float = inf
    tilt: float = inf  # of its way up alone
    stretch: float = inf  # the largest error of its size


class Score(NamedTuple):
    """Of one table."""

    masks: list[Mask]
    shown: list[str]  # the kind of each true silhouette, in every view
    outcomes: list[Outcome]
    seconds: float
    cpu_seconds: float


def average_precision(masks: Sequence[Mask], silhouettes: int) -> float:
    """The area under the envelope of precision over recall."""
    hits = np.array([mask.is_hit for mask in sorted(masks, key=lambda mask: -mask.confidence)], bool)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / silhouettes)


def summarise(scores: Sequence[Score]) -> dict[str, Any]:
    masks = [mask for score in scores for mask in score.masks]
    outcomes = [outcome for score in scores for outcome in score.outcomes]
    kinds: dict[str, dict[str, Any]] = {
        kind: {"mask_ap50": round(average_precision([each for each in masks if each.kind == kind], count), 3)}
        | _poses([each for each in outcomes if each.kind == kind != OTHER])
        for kind, count in sorted(Counter(kind for score in scores for kind in score.shown).items())
    }
    there, elsewhere = (
        [each for each in outcomes if each.at_goal],
        [each for each in outcomes if not each.at_goal],
    )
    return {
        "scenes": len(scores),
        "mask_ap50": round(fmean(each["mask_ap50"] for each in kinds.values()), 3),
        "kinds": kinds,
        "taken_for": {
            family: dict(Counter(each.said_kind for each in outcomes if each.family == family).most_common())
            for family in sorted({each.family for each in outcomes})
        },
        "at_goal": {
            "there": len(there),
            "denied": sum(not each.said_at_goal for each in there),
            "elsewhere": sum(each.at_goal is False for each in elsewhere),
            "claimed": sum(each.said_at_goal for each in elsewhere if each.at_goal is False),
            "strangers_claimed": sum(each.said_at_goal for each in elsewhere if each.at_goal is None),
        },
        "median_ms": round(1000 * float(np.median([score.seconds for score in scores])), 1),
        "slowest_ms": round(1000 * max(score.seconds for score in scores), 1),
        "median_cpu_ms": round(1000 * float(np.median([score.cpu_seconds for score in scores])), 1),
    }


def _poses(outcomes: Sequence[Outcome]) -> dict[str, float | None]:
    """A median is None if most were missed."""
    if not outcomes:
        return {}
    errors = np.array([(each.shift, each.turn, each.tilt, each.stretch) for each in outcomes])
    medians = (np.median(errors, axis=0) * np.array([1000, 180 / np.pi, 180 / np.pi, 1000])).tolist()
    names = ("base_mm", "turn_degrees", "up_degrees", "size_mm")
    return (
        {"objects": len(outcomes)}
        | {name: round(x, 2) if x < inf else None for name, x in zip(names, medians, strict=True)}
        | {"flipped": sum(np.pi / 2 < each.tilt < inf for each in outcomes)}
    )


def as_text(summary: dict[str, Any]) -> str:
    def listed(figures: dict[str, Any]) -> str:
        return ", ".join(f"{name} {figure}" for name, figure in figures.items())

    return "\n".join(
        [
            listed(
                {
                    name: summary[name]
                    for name in ("scenes", "mask_ap50", "median_ms", "slowest_ms", "median_cpu_ms")
                }
            ),
            *(f"{kind}: {listed(figures)}" for kind, figures in summary["kinds"].items()),
            *(f"{family} taken for: {listed(counts)}" for family, counts in summary["taken_for"].items()),
            f"at_goal: {listed(summary['at_goal'])}",
        ]
    )
