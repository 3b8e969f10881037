"""Procedural bottles: pill jars, round bottles, and flasks that are flat or square."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from appliance.geometry import Array, Points
from train_sim.shapes.solids import Solid, box, ring, stack

_BODY_RINGS = 6
_ROUGH = 0.0003


def bottle(rng: Generator, style: str | None = None) -> Solid:
    style = style or str(rng.choice(["jar", "round", "flask"], p=(0.25, 0.33, 0.42)))
    jar, squareness = style == "jar", 2.0
    if jar:
        height = rng.uniform(0.06, 0.135)
        width = depth = np.clip(height * rng.uniform(0.45, 0.75), 0.035, 0.08)
    elif style == "round":
        height = rng.uniform(0.11, 0.28)
        width = depth = np.clip(height * rng.uniform(0.2, 0.45), 0.035, rng.uniform(0.06, 0.08))
    else:
        height = rng.uniform(0.12, 0.275)
        width = min(height * rng.uniform(0.33, 0.62), rng.uniform(0.085, 0.125))
        depth, squareness = min(width * rng.uniform(0.5, 1.0), rng.uniform(0.06, 0.078)), rng.uniform(2, 4.5)
    neck = depth / 2 * (rng.uniform(0.55, 0.88) if jar else rng.uniform(0.28, 0.65))
    shoulder = height * (rng.uniform(0.6, 0.82) if jar else rng.uniform(0.45, 0.82))
    throat = shoulder + (height - shoulder) * (rng.uniform(0.2, 0.45) if jar else rng.uniform(0.3, 0.8))

    straight = jar or rng.random() < (0.55 if style == "round" else 0.25)
    rings = _body(np.array([width, depth]) / 2, shoulder, squareness, straight, rng)
    lean = rng.uniform(0, width / 2 - neck) * (style == "flask" and rng.random() < 0.3)  # as a detergent's
    aside = np.array([lean, 0.0, 0.0])
    rings += _shoulder(rings[-1], ring(neck, throat) + aside, rng)
    pump = not jar and rng.random() < 0.1
    top = max(height - 0.02, throat + 0.006) if pump else height
    rings += [each + aside for each in _cap(neck, 0.98 * depth / 2, throat, top, jar, rng)]
    solid = stack(rings) + _pump((lean, 0.0, top), rng) if pump else stack(rings)
    # A pad lies along the whole of a perfect prism, and holds it far better than it holds a real bottle.
    return replace(
        solid,
        parts=tuple(part + rng.uniform(-_ROUGH, _ROUGH, part.shape) * (1, 1, 0) for part in solid.parts),
    )


def _body(half: Array, height: float, squareness: float, straight: bool, rng: Generator) -> list[Points]:
    """Any waist or belly is its own across the width and across the depth."""
    heel, chamfer = rng.uniform(0.002, 0.012), rng.uniform(0.001, 0.007)
    if straight:
        heights, scales = np.array([heel, height]), np.ones((2, 2))
    else:
        heights = np.linspace(heel, height, _BODY_RINGS)
        knots = (heel, *np.sort(rng.choice([0.25, 0.4, 0.55, 0.7, 0.85], 2, replace=False)) * height, height)
        dents = rng.uniform(0, rng.uniform(0.08, 0.35), (len(knots), 1))
        dents = dents * (1, rng.uniform()) + rng.uniform(0, 0.1, (len(knots), 2)) * (half[0] != half[1])
        scales = PchipInterpolator(knots, 1 - dents if half[0] != half[1] else 1 - dents[:, [0, 0]])(heights)
    halves = half * scales / scales.max(axis=0)
    outlines = zip((halves[0] - chamfer, *halves), (0.0, *heights), strict=True)
    return [ring(x, z, y / x, squareness) for (x, y), z in outlines]


def _shoulder(body: Points, throat: Points, rng: Generator) -> list[Points]:
    """From a hollow cone to a dome."""
    bulge = np.exp(rng.uniform(-0.2, 0.9))
    return [body + (throat - body) * share ** np.array([bulge, bulge, 1]) for share in (0.4, 0.75, 1.0)]


def _cap(neck: float, widest: float, throat: float, top: float, jar: bool, rng: Generator) -> list[Points]:
    radius = min(neck * rng.uniform(1.0, 1.22), widest)
    skirt = throat + (top - throat) * rng.uniform(0.05, 0.4 if jar else 0.7)
    outline = [(neck, skirt), (radius, skirt + 0.0005)]
    if not jar and rng.random() < 0.3:  # a nozzle
        step, nozzle = skirt + (top - skirt) * rng.uniform(0.3, 0.7), radius * rng.uniform(0.4, 0.9)
        outline += [(radius, step), (nozzle, step + 0.0005), (nozzle * rng.uniform(0.5, 1.0), top)]
    else:
        bevel = min(rng.uniform(0.0002, 0.004), (top - skirt) / 3)
        outline += [(radius * rng.uniform(0.93, 1.0), top - bevel), (0.9 * radius - bevel, top)]
    return [ring(*each) for each in outline]


def _pump(base: tuple[float, float, float], rng: Generator) -> Solid:
    spout = rng.uniform(0.025, 0.05)
    head = box((spout, rng.uniform(0.012, 0.022), 0.008), np.add(base, (0.25 * spout, 0.0, 0.012)))
    return box((0.009, 0.009, 0.012), base) + head
