"""Sums up episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

_BINS = 10


@dataclass(frozen=True)
class Episode:
    number: int
    outcome: str  # "success", what went wrong, or why nothing was attempted
    value: float | None  # the planner's, if it made an attempt
    any_standing: bool
    swept: tuple["Episode", ...] = ()  # the same scene at other thresholds
    rival: "Episode | None" = None  # the same scene with another bundle

    @property
    def success(self) -> bool:
        return self.outcome == "success"


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    attempted = [episode for episode in episodes if episode.value is not None]
    return {
        "episodes": len(episodes),
        "success": _rate(episodes),
        "success_of_attempted": _rate(attempted),
        "success_with_none_standing": _rate([episode for episode in episodes if not episode.any_standing]),
        "calibration_error": calibration_error(attempted),
        "declined": dict(Counter(each.outcome for each in episodes if each.value is None).most_common()),
        "failed": dict(Counter(each.outcome for each in attempted if not each.success).most_common()),
    }


def summarise_sweep(episodes: Sequence[Episode], thresholds: Sequence[float]) -> list[dict[str, Any]]:
    rows = []
    for index, threshold in enumerate(thresholds):
        swept = [episode.swept[index] for episode in episodes]
        attempts, successes = (
            sum(each.value is not None for each in swept),
            sum(each.success for each in swept),
        )
        rows.append(
            {
                "threshold": threshold,
                "help_rate": round(1 - attempts / len(swept), 4),
                "success": round(successes / len(swept), 4),
                "success_of_attempted": round(successes / attempts, 4) if attempts else None,
            }
        )
    return rows


def as_text(summary: dict[str, Any]) -> str:
    lines = []
    for name, figure in summary.items():
        if isinstance(figure, dict) and "rate" in figure:
            figure = "{rate:.3f}  ({successes} of {of}; 95% interval {low:.3f} to {high:.3f})".format(
                **figure
            )
        elif isinstance(figure, dict):
            figure = ", ".join(f"{cause} {count}" for cause, count in figure.items())
        lines.append(f"{name.replace('_', ' '):28}{'-' if figure in (None, '') else figure}")
    return "\n".join(lines)


def calibration_error(attempted: Sequence[Episode]) -> float | None:
    """The expected gap between value and success, over ten equal ranges of the value."""
    if not attempted:
        return None
    values = np.array([episode.value for episode in attempted], dtype=float)
    surprises = np.array([episode.success for episode in attempted]) - values
    bins = np.minimum(values * _BINS, _BINS - 1).astype(int)
    return round(float(np.abs(np.bincount(bins, surprises)).sum() / len(values)), 4)


def _rate(episodes: Sequence[Episode]) -> dict[str, float] | None:
    if not episodes:
        return None
    successes = sum(episode.success for episode in episodes)
    low, high = binomtest(successes, len(episodes)).proportion_ci(method="wilson")
    rates = {"rate": successes / len(episodes), "low": low, "high": high}
    return {name: round(float(rate), 4) for name, rate in rates.items()} | {
        "successes": successes,
        "of": len(episodes),
    }
