"""The board as a page to print."""

from typing import IO

import numpy as np
from matplotlib.figure import Figure

from appliance.calibration import board

_PAGE_MM = (297, 210)  # A4. What is drawn fits on Letter too.
_RULE_MM = 200
_MM_PER_INCH = 25.4


def write_sheet(out: IO[bytes]) -> None:
    figure = Figure(figsize=(_PAGE_MM[0] / _MM_PER_INCH, _PAGE_MM[1] / _MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1))  # in millimetres from the middle
    right, top = 1000 * board.SIZE / 2
    page.imshow(board.pattern(48), cmap="gray", interpolation="none", extent=(-right, right, -top, top))

    ticks, level = np.arange(0, _RULE_MM + 1, 10) - _RULE_MM / 2, -top - 9
    page.hlines(level, ticks[0], ticks[-1], "black", linewidth=0.5)
    page.vlines(ticks, level, level + np.where(ticks % 50, 1.5, 3), "black", linewidth=0.5)
    advice = (
        f"gazepick calibration board. Print at actual size: the rule below is {_RULE_MM} mm long, "
        f"and a square {1000 * board.SQUARE:.0f} mm. Tape it flat."
    )
    page.text(0, top + 7, advice, ha="center", fontsize=9)

    page.set(xlim=(-_PAGE_MM[0] / 2, _PAGE_MM[0] / 2), ylim=(-_PAGE_MM[1] / 2, _PAGE_MM[1] / 2))
    page.set_axis_off()
    figure.savefig(out, format="pdf")
