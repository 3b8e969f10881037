"""Compiled loops, and the threads that they run on.

The threads are Python's, not numba's: numba's spin after each loop, and so take the cores
from the inference that follows it.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from appliance.geometry import Array, Points, Transform

CORES = len(os.sched_getaffinity(0))

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")
_pool = ThreadPoolExecutor(CORES, thread_name_prefix="kernel")


def kernel(function: _Function) -> _Function:
    """Compiles on first use, caches the result on disk, and runs without the GIL."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_parallel(work: Callable[[slice], _Result], count: int, least_share: int) -> list[_Result]:
    """Shares `range(count)` among the cores. The caller does a share too."""
    shares = max(1, min(CORES, count // least_share))
    mine, *others = (slice(count * i // shares, count * (i + 1) // shares) for i in range(shares))
    running = [_pool.submit(work, share) for share in others]
    return [work(mine), *(share.result() for share in running)]


@kernel
def transformed(a_from_b: Transform, points_in_b: Points, index: int) -> tuple[float, float, float]:
    x, y, z = points_in_b[index, 0], points_in_b[index, 1], points_in_b[index, 2]
    return (
        a_from_b[0, 0] * x + a_from_b[0, 1] * y + a_from_b[0, 2] * z + a_from_b[0, 3],
        a_from_b[1, 0] * x + a_from_b[1, 1] * y + a_from_b[1, 2] * z + a_from_b[1, 3],
        a_from_b[2, 0] * x + a_from_b[2, 1] * y + a_from_b[2, 2] * z + a_from_b[2, 3],
    )


@kernel
def rotated(a_from_b: Transform, vectors_in_b: Points, index: int) -> tuple[float, float, float]:
    x, y, z = transformed(a_from_b, vectors_in_b, index)
    return x - a_from_b[0, 3], y - a_from_b[1, 3], z - a_from_b[2, 3]


@kernel
def transform_into(a_from_b: Array, coordinates: Array, xs: Array, ys: Array, zs: Array) -> None:
    """From a flat run of x, y, z, x, y, z... in float32. Laid out so, the loop runs in SIMD."""
    (xx, xy, xz, x0), (yx, yy, yz, y0), (zx, zy, zz, z0) = a_from_b[0], a_from_b[1], a_from_b[2]
    for index in range(len(coordinates) // 3):
        a, b, c = coordinates[3 * index], coordinates[3 * index + 1], coordinates[3 * index + 2]
        xs[index] = xx * a + xy * b + xz * c + x0
        ys[index] = yx * a + yy * b + yz * c + y0
        zs[index] = zx * a + zy * b + zz * c + z0
