"""Learning curves, for TensorBoard and as one picture. A row is a round, and a name is `panel/line`."""

from pathlib import Path

from matplotlib.figure import Figure
from torch.utils.tensorboard import SummaryWriter

PICTURE, EVENTS = "curves.png", "tensorboard"


def save_curves(curves: list[dict[str, float]], new_from: int, folder: Path) -> None:
    with SummaryWriter(folder / EVENTS) as writer:
        for number, row in enumerate(curves[new_from:], new_from):
            for name, value in row.items():
                writer.add_scalar(name, value, number)
    _plot(curves).savefig(folder / PICTURE, dpi=90)


def _plot(curves: list[dict[str, float]]) -> Figure:
    names = list(dict.fromkeys(name for row in curves for name in row if "/" in name))
    panels = list(dict.fromkeys(name.split("/")[0] for name in names))
    rows = max(1, -(-len(panels) // 4))
    figure = Figure(figsize=(14, 3 * rows), layout="constrained")
    axes = {panel: figure.add_subplot(rows, 4, i + 1, title=panel) for i, panel in enumerate(panels)}
    for name in names:
        panel, line = name.split("/")
        minutes, values = zip(*((row["minutes"], row[name]) for row in curves if name in row), strict=True)
        axes[panel].plot(minutes, values, label=line, linewidth=1)
    for panel_axes in axes.values():
        panel_axes.set(xlabel="minutes")
        panel_axes.legend()
    return figure
