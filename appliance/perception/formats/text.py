"""The text that PLY and PCD files have in common: a header, and perhaps a row of numbers for each point."""

import io
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from appliance.geometry import Array

_LONGEST_HEADER = 1_000_000


def read_header(stream: BinaryIO, last_keyword: str) -> list[list[str]]:
    """The words of each line. The stream is left at the first byte of the data."""
    lines: list[list[str]] = []
    while line := stream.readline(_LONGEST_HEADER - stream.tell()):
        if words := line.decode("utf-8-sig", errors="replace").split():  # comments come in any encoding
            lines.append(words)
            if words[0] == last_keyword:
                return lines
    raise ValueError(f"the header has no {last_keyword} line")


def remaining_lines(stream: BinaryIO) -> Iterable[bytes]:
    return io.BytesIO(stream.read().replace(b"nan(ind)", b"nan"))  # as programs built on Windows print it


def read_columns(lines: Iterable[bytes], columns: Sequence[int], count: int) -> Array:
    """Of exactly `count` rows."""
    rows = np.loadtxt(lines, np.float32, comments=None, usecols=columns, max_rows=count + 1, ndmin=2)
    if len(rows) != count:
        found = len(rows) if len(rows) < count else "more"
        raise ValueError(f"the header promises {count} points, and {found} follow")
    return rows
