"""What a threshold trades: calls for help against attempts that fail."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from appliance.errors import InputError, describe

THRESHOLDS = (0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)


def save_sweeps(sweeps: Mapping[str, tuple[list[dict[str, Any]], float]], path: Path) -> None:
    """A panel for each task, from its summaries at rising thresholds, and the threshold that is in use."""
    figure = Figure(figsize=(4.6 * len(sweeps), 4), layout="constrained")
    for axes, (task, (rows, used)) in zip(
        figure.subplots(1, len(sweeps), squeeze=False)[0], sweeps.items(), strict=True
    ):
        rows = [row for row in rows if row["success_of_attempted"] is not None and row["help_rate"] <= 0.4]
        helps = [row["help_rate"] for row in rows]
        for key, label in (("success_of_attempted", "of the attempts"), ("success", "of all scenes")):
            axes.plot(helps, [row[key] for row in rows], ".-", label=label)
        labelled: list[float] = []
        for row in sorted(rows, key=lambda row: row["threshold"] != used):  # the one in use always has room
            if all(abs(row["help_rate"] - other) > 0.08 * np.ptp(helps) for other in labelled):
                at = row["help_rate"], row["success_of_attempted"]
                style: dict[str, Any] = {
                    "size": 8,
                    "ha": "center",
                    "weight": "bold" if row["threshold"] == used else "normal",
                }
                axes.annotate(f"{row['threshold']:g}", at, (0, 5), textcoords="offset points", **style)
                labelled.append(row["help_rate"])
        axes.set(title=task, xlabel="help rate, as the threshold rises", ylabel="success", ylim=(None, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
    try:
        figure.savefig(path, dpi=90)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {describe(error)}") from error
