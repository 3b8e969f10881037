"""The vertices of a PLY file.

General readers parse every face in Python, allocate whatever the header claims, and reject the repeated
names of PCL's padding and the split rows of the RealSense Viewer. Here numpy reads the vertices alone.
"""

from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from appliance.geometry import Array
from appliance.perception.formats.limits import UnusableError, check_points
from appliance.perception.formats.text import read_columns, read_header, remaining_lines

_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    **dict(char="i1", uchar="u1", short="i2", ushort="u2", int="i4", uint="u4", float="f4", double="f8"),
    **dict(int8="i1", uint8="u1", int16="i2", uint16="u2", int32="i4", uint32="u4", int64="i8", uint64="u8"),
    **dict(float32="f4", float64="f8"),
}


class _Property(NamedTuple):
    name: str
    type: str
    length_type: str | None  # of a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


def read_ply(path: Path) -> Array:
    with path.open("rb") as stream:
        encoding, earlier, vertices = _up_to_vertices(read_header(stream, "end_header"))
        check_points(vertices.count)
        names = [each.name for each in vertices.properties]
        if not {*"xyz"} <= {*names}:
            raise UnusableError(f"the vertices need x, y and z, and have {' '.join(names) or 'nothing'}")
        columns = [names.index(axis) for axis in "xyz"]
        if encoding == "ascii":
            return _from_text(stream, sum(element.count for element in earlier), vertices, columns)
        body = np.asarray(np.memmap(path, mode="r")[stream.tell() :])
    for element in earlier:  # such as MeshLab's camera
        body = body[_binary_rows(body, element, _BYTE_ORDERS[encoding]).nbytes :]
    rows = _binary_rows(body, vertices, _BYTE_ORDERS[encoding])
    return np.column_stack([rows[f"value{column}"] for column in columns])


def _up_to_vertices(header: list[list[str]]) -> tuple[str, list[_Element], _Element]:
    """The encoding, the elements whose rows come before the vertices, and the vertices."""
    encoding, elements = "", []
    for words in header:
        match words:
            case ["format", name, _] if name == "ascii" or name in _BYTE_ORDERS:
                encoding = name
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", kind, name] if elements and kind in _TYPES:
                elements[-1].properties.append(_Property(name, _TYPES[kind], None))
            case ["property", "list", length, kind, name] if elements and {length, kind} <= _TYPES.keys():
                elements[-1].properties.append(_Property(name, _TYPES[kind], _TYPES[length]))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"the header has the line {' '.join(words)[:80]!r}")
    names = [element.name for element in elements]
    if not encoding or "vertex" not in names:
        raise ValueError("the header needs a format and an element vertex")
    *earlier, vertices = elements[: names.index("vertex") + 1]
    return encoding, [element for element in earlier if element.count], vertices


def _from_text(stream: BinaryIO, earlier_rows: int, vertices: _Element, columns: list[int]) -> Array:
    if any(each.length_type for each in vertices.properties[: max(columns) + 1]):
        raise UnusableError("the vertices have a list before x, y and z: save the file as binary")
    lines = islice(filter(bytes.strip, remaining_lines(stream)), earlier_rows, None)
    first = next(lines, b"")
    # Some versions of the RealSense Viewer give the position, the normal and the colour a line each.
    is_split = len(first.split()) == 3 and len(vertices.properties) in (6, 9)
    step = len(vertices.properties) // 3 if is_split else 1
    rows = islice(chain([first], lines), 0, vertices.count * step, step)
    return read_columns(rows, columns, vertices.count)


def _binary_rows(body: Array, element: _Element, order: str) -> Array:
    """A view. Each list must be as long in every row as in the first, as PCL's descriptors are."""
    fields: list[tuple[str, str, tuple[int, ...]]] = []
    lengths, size = {}, 0
    for column, each in enumerate(element.properties):
        shape: tuple[int, ...] = ()
        if each.length_type and element.count:
            length = np.frombuffer(body, order + each.length_type, 1, size)
            fields.append((f"length{column}", order + each.length_type, ()))
            lengths[f"length{column}"], shape = length[0], (int(length[0]),)
            size += length.nbytes
        fields.append((f"value{column}", order + each.type, shape))
        size += np.dtype((each.type, shape)).itemsize
    if element.count * size > len(body):
        raise ValueError(
            f"the header promises {element.count} of {element.name}, and {len(body) // size} follow"
        )
    rows = np.frombuffer(body, np.dtype(fields), element.count)
    if any(np.any(rows[name] != length) for name, length in lengths.items()):
        raise UnusableError(f"the lists of each {element.name} differ in length: save the points alone")
    return rows
