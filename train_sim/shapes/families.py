"""Procedural objects. The families are wider than any shop's shelf, so that real ones fall inside them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from train_sim.shapes.bottles import bottle
from train_sim.shapes.shape import Shape
from train_sim.shapes.solids import Solid, box, ring, stack, tube, vessel

_EVERY_FACE = np.concatenate([np.eye(3), -np.eye(3)])
_HANDLE_POINTS = 11


def weigh(kind: str, solid: Solid, rng: Generator) -> Shape:
    """Gives a solid the mass, balance and friction that one of its kind might have."""
    size = np.ptp(solid.vertices, axis=0)
    density, balance = _MATTER.get(kind, ((100, 600), (0.5, 0.5)))
    mass, usual_mass = np.clip(
        np.prod(size) * np.array([rng.uniform(*density), np.mean(density)]), 0.005, 1.0
    )
    return Shape(
        kind,
        solid.vertices,
        solid.faces,
        solid.parts,
        mass=float(mass),
        usual_mass=float(usual_mass),
        centre_of_mass=np.array([0.004 * (kind == "mug"), 0.0, rng.uniform(*balance) * size[2]]),
        friction=rng.uniform(0.4, 0.9),
        ups=_EVERY_FACE if kind == "block" else _EVERY_FACE[2:3],
    )


# Mass over the volume of the bounding box, and the centre of mass as a share of the height.
_MATTER = {
    "mug": ((100, 350), (0.38, 0.5)),
    "bottle": ((80, 600), (0.35, 0.52)),
    "block": ((400, 1200), (0.5, 0.5)),
    "coaster": ((300, 1500), (0.5, 0.5)),
}


def make(kind: str, rng: Generator) -> Shape:
    return weigh(kind, FAMILIES[kind](rng), rng)


def mug(rng: Generator) -> Solid:
    radius, height = rng.triangular(0.03, 0.043, 0.07), rng.triangular(0.055, 0.095, 0.15)
    foot = radius * rng.choice([rng.uniform(0.9, 1.04), rng.uniform(0.55, 0.95), rng.uniform(0.8, 1.12)])
    belly = rng.uniform(0.15, 0.55)
    straight = foot + (radius - foot) * belly
    waist = rng.choice([straight, rng.uniform(0.93, 1.04) * radius, straight * rng.uniform(0.93, 1.15)])
    profile = np.array([(foot, 0.0), (waist, belly * height), (radius, height)])
    if waist == straight:
        profile = profile[::2]
    wall, floor = rng.uniform(0.0025, 0.008), rng.uniform(0.005, 0.012)
    squareness = rng.uniform(2, 3.5) if rng.random() < 0.08 else 2.0
    body = vessel(profile, wall, floor, rng.uniform(0, floor - 0.003), squareness)

    top = height * rng.uniform(0.72, 0.93)
    bottom = min(height * rng.uniform(0.1, 0.45), top - 0.03)
    sweep = np.linspace(0, np.pi, _HANDLE_POINTS)
    z = bottom + (top - bottom) * (1 - np.cos(sweep)) / 2
    ear = 1 + rng.uniform(-0.15, 0.35) * -np.cos(sweep)
    out = rng.uniform(0.02, 0.046) * np.abs(np.sin(sweep)) ** rng.uniform(0.45, 1.0) * ear
    path = np.column_stack([np.interp(z, *profile.T[::-1]) - wall / 2 + out, np.zeros_like(z), z])
    return body + tube(path, rng.uniform(0.008, 0.024), rng.uniform(0.005, 0.012), rng.uniform(2, 5))


def block(rng: Generator) -> Solid:
    return box(rng.uniform(0.02, 0.07, 3))


def coaster(rng: Generator) -> Solid:
    radius = rng.uniform(0.035, 0.06)
    return stack([ring(radius, 0.0), ring(radius, rng.uniform(0.005, 0.013))])


def carton(rng: Generator) -> Solid:
    return box((rng.uniform(0.06, 0.18), rng.uniform(0.025, 0.09), rng.uniform(0.09, 0.24)))


def can(rng: Generator) -> Solid:
    radius = rng.uniform(0.025, 0.052)
    return stack([ring(radius, 0.0), ring(radius, rng.uniform(0.03, 0.15))])


def jar(rng: Generator) -> Solid:
    """For jam or cream: squat, with a lid about as wide as itself. A pill jar has a neck, and is a bottle."""
    radius = rng.uniform(0.032, 0.055)
    height, lid, neck = radius * rng.uniform(1.2, 2.9), rng.uniform(0.008, 0.016), rng.uniform(0.003, 0.008)
    width, shoulder = radius * rng.uniform(0.87, 1.04), height - lid - neck
    outline = [(radius - 0.004, 0.0), (radius, 0.004), (radius, shoulder), (width - 0.003, height - lid)]
    return stack([ring(*each) for each in [*outline, (width, height - lid + 0.0005), (width, height)]])


def tin(rng: Generator) -> Solid:
    """With a rim around a sunken lid: round, or oblong with round corners."""
    is_round, radius = rng.random() < 0.65, rng.uniform(0.026, 0.055)
    height = rng.uniform(0.025, 0.24 if is_round and rng.random() < 0.2 else 0.145)
    section = (1.0, 2.0) if is_round else (rng.uniform(0.5, 0.9), rng.uniform(3, 7))
    taper, sunk = rng.choice([0.0, rng.uniform(0.002, 0.007)]), rng.uniform(0.002, 0.006)
    outline = [
        (radius - taper, 0.0),
        (radius, 0.1 * height),
        (radius, 0.9 * height),
        (radius - taper, height),
    ]
    outer = [ring(*each, *section) for each in outline]
    lid = [ring(radius - taper - 0.003, z, *section) for z in (height, height - sunk)]
    return replace(stack(outer + lid), parts=(np.concatenate(outer),))


def packet(rng: Generator) -> Solid:
    """A box that is only just too large for a block, or a milk carton with its gable."""
    if rng.random() < 0.7:
        return box((rng.uniform(0.04, 0.1), rng.uniform(0.02, 0.06), rng.uniform(0.084, 0.13)))
    side, height = rng.uniform(0.055, 0.1), rng.uniform(0.09, 0.21)
    outline = [(side, 0.0), (side, height), (0.004, height + 0.35 * side), (0.004, height + 0.5 * side)]
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) / 2
    return stack([np.column_stack([corners * (width, side), np.full(4, z)]) for width, z in outline])


def bowl(rng: Generator) -> Solid:
    radius = rng.uniform(0.06, 0.1)
    height = radius * rng.uniform(0.4, 0.8)
    profile = np.array([(rng.uniform(0.4, 0.6), 0.0), (rng.uniform(0.78, 0.92), 0.45), (1.0, 1.0)])
    return vessel(profile * (radius, height), rng.uniform(0.003, 0.006), 0.006, 0.002)


def tool(rng: Generator) -> Solid:
    """A hammer or a screwdriver, roughly."""
    grip, shaft, length = rng.uniform(0.01, 0.018), rng.uniform(0.004, 0.01), rng.uniform(0.12, 0.24)
    outline = [(grip, 0.0), (grip, 0.45 * length), (shaft, 0.5 * length), (shaft, length)]
    handle = stack([ring(radius, z, sides=10) for radius, z in outline])
    head = box((rng.uniform(0.04, 0.1), *rng.uniform(0.015, 0.03, 2)), base=(0.0, 0.0, length))
    return handle + head if rng.random() < 0.6 else handle


def fruit(rng: Generator) -> Solid:
    radius, stretch = rng.uniform(0.02, 0.04), rng.uniform(0.8, 1.6)
    latitudes = np.linspace(0.35, np.pi - 0.2, 7)
    heights = radius * stretch * (np.cos(latitudes[0]) - np.cos(latitudes))
    return stack([ring(radius * np.sin(a), z, sides=16) for a, z in zip(latitudes, heights, strict=True)])


def wall(rng: Generator) -> Solid:
    """One side of a bin, on a foot that keeps it standing."""
    length = rng.uniform(0.2, 0.5)
    return box((length, rng.uniform(0.004, 0.02), rng.uniform(0.05, 0.16))) + box((length, 0.06, 0.002))


FAMILIES: dict[str, Callable[[Generator], Solid]] = {
    family.__name__: family
    for family in (mug, bottle, block, coaster, carton, can, jar, tin, packet, bowl, tool, fruit, wall)
}
