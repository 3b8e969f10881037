"""PCL's own format."""

import io
from pathlib import Path

import numpy as np
import pypcd4

from appliance.geometry import Array
from appliance.perception.formats.limits import UnusableError, check_bytes, check_points
from appliance.perception.formats.text import read_columns, read_header, remaining_lines

_MOST_NUMBERS = 10_000  # of one point: PCL's longest descriptor has 1,980


def read_pcd(path: Path) -> Array:
    with path.open("rb") as stream:
        layout = _layout(read_header(stream, "DATA"))
        if layout.data == pypcd4.Encoding.ASCII:
            columns = [sum(layout.count[: layout.fields.index(axis)]) for axis in "xyz"]
            return read_columns(remaining_lines(stream), columns, layout.points)
        size = layout.points * layout.build_dtype().itemsize
        check_bytes(size)
        body = stream.read()
    # Compressed data begins with its own length and the length that it unpacks to.
    found = len(body) if layout.data == pypcd4.Encoding.BINARY else int.from_bytes(body[4:8], "little")
    check_bytes(found)
    if found < size:
        raise ValueError(f"the header promises {size} bytes of points, and {found} follow")
    cloud = pypcd4.PointCloud.from_fileobj(
        io.BufferedReader(io.BytesIO(layout.compose_header().encode() + body))
    )
    return np.column_stack([cloud.pc_data[axis] for axis in "xyz"])


def _layout(header: list[list[str]]) -> pypcd4.MetaData:
    entries = {words[0].lower(): words[1:] for words in header}
    if missing := {"fields", "size", "type", "points"} - entries.keys():
        raise ValueError(f"the header lacks {', '.join(sorted(missing)).upper()}")
    names = entries["fields"]
    if not {*"xyz"} <= {*names}:
        raise UnusableError(f"the points need x, y and z, and have {' '.join(names) or 'nothing'}")
    layout = pypcd4.MetaData.model_validate(
        {
            # The other fields are never used, and padding repeats the name _.
            "fields": [name if name in ("x", "y", "z") else f"f{n}" for n, name in enumerate(names)],
            "size": entries["size"],
            "type": entries["type"],
            "count": entries.get("count", [1] * len(names)),  # the format lets it be left out
            **dict.fromkeys(("points", "width"), " ".join(entries["points"])),
            "data": " ".join(entries["data"]),
        }
    )
    check_points(layout.points)
    if sum(layout.count) > _MOST_NUMBERS:
        raise UnusableError(
            f"{sum(layout.count):,} numbers a point are more than the limit of {_MOST_NUMBERS:,}"
        )
    return layout
